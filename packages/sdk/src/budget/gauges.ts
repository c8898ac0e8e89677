// The metrics of budgets. A per-tenant budget shows its worst tenant, so tenants never become labels.
import type { Attributes } from '@opentelemetry/api';
import { shared } from '../scope/shared.js';
import { type Instruments, withInstruments } from '../telemetry/instruments.js';
import { LABEL, METRIC, type MetricSpec } from '../telemetry/metric-names.js';
import type { Line } from './terms.js';

/** All literal budgets are counted under this name. */
const LITERAL = '(literal)';

/** What this process has seen of a budget in its current period. */
interface Reading {
  readonly resetsAt: number | undefined;
  worst: { readonly key: string; readonly share: number } | undefined;
  /** The account that was last found exhausted, with the limit that it had. */
  exhausted: Line['account'] | undefined;
}

const allReadings = shared('budget readings', () => new WeakMap<Instruments, Map<string, Reading>>());

function labelsOf(to: Instruments, { terms }: Line): Attributes {
  return { [LABEL.budget]: terms.shared ? to.bound(LABEL.budget, terms.name) : LITERAL };
}

function observeAll(to: Instruments): Map<string, Reading> {
  const readings = new Map<string, Reading>();
  const gauge = (spec: MetricSpec, value: (reading: Reading, now: number) => number | undefined): void =>
    to.observe(spec, (result) => {
      const now = Date.now();
      for (const [name, reading] of readings) {
        // A period that is over leaves nothing spent, though no call has come to show it.
        const over = (reading.resetsAt ?? Infinity) <= now;
        const seen = value(over ? { resetsAt: now, worst: undefined, exhausted: undefined } : reading, now);
        if (seen !== undefined) result.observe(seen, { [LABEL.budget]: name });
      }
    });
  gauge(METRIC.budgetUsed, ({ worst }) => worst?.share ?? 0);
  gauge(METRIC.budgetExhausted, ({ exhausted }) => (exhausted ? 1 : 0));
  gauge(METRIC.budgetResets, ({ resetsAt }, now) => resetsAt && Math.round((resetsAt - now) / 1000));
  allReadings.set(to, readings);
  return readings;
}

function update(to: Instruments, line: Line, share: number, exhausted: boolean): void {
  const { account, resetsAt } = line;
  const readings = allReadings.get(to) ?? observeAll(to);
  const name = to.bound(LABEL.budget, line.terms.name);
  let reading = readings.get(name);
  // A call that began in the period before says nothing of this one.
  if (resetsAt !== undefined && resetsAt <= Date.now()) return;
  if (!reading || (reading.resetsAt ?? Infinity) <= Date.now()) {
    reading = { resetsAt, worst: undefined, exhausted: undefined };
    readings.set(name, reading);
  }
  const { worst, exhausted: before } = reading;
  if (!worst || worst.key === account.key || share > worst.share) reading.worst = { key: account.key, share };
  const raised = before?.limit.tokens !== account.limit.tokens || before?.limit.nanoUsd !== account.limit.nanoUsd;
  if (exhausted) reading.exhausted = account;
  else if (before?.key === account.key && raised) reading.exhausted = undefined;
}

export function measureBalance(line: Line, share: number, exhausted: boolean): void {
  if (line.terms.shared) withInstruments((to) => update(to, line, share, exhausted));
}

export function measureAlert(line: Line, threshold: number): void {
  withInstruments((to) => {
    const labels = to.pick({ [LABEL.threshold]: threshold }, [LABEL.threshold], labelsOf(to, line));
    to.record(METRIC.budgetAlerts, 1, labels);
  });
}

export function measureRefusal(line: Line): void {
  withInstruments((to) => to.record(METRIC.budgetRefusals, 1, labelsOf(to, line)));
}
