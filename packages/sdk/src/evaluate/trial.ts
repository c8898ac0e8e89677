// What `compare`, `fork` and `evaluate` share: runs that are only tried out, under one budget.

import { type Bounds, bounded } from '../model/bounds.js';
import { optionsIn } from '../model/options.js';
import { type RunOptions, startRun } from '../run/run.js';
import { currentScope, EMPTY_SCOPE, inScope, type Layer, type RunState } from '../scope/scope.js';
import { summarize, type TrialKind, type Usage } from '../scope/usage.js';
import { ATTR } from '../telemetry/names.js';

/** On a trial's spans, so that statistics and the metrics of runs leave them out. */
export const TRIED_OUT = { [ATTR.fork]: true };

/** How a run that was tried out has ended. */
export interface Attempt<Output = unknown> {
  readonly traceId: string;
  /** A run that failed has an `error` and no `output`. */
  readonly outcome: 'ok' | 'degraded' | 'failed';
  readonly output?: Output;
  readonly error?: unknown;
  readonly usage: Usage;
  readonly latencyMs: number;
}

/** Runs `body` under `bounds` and at no customer's cost, where only the tools in `live` have their effect. */
export function inTrial<T>(
  kind: TrialKind,
  bounds: Bounds,
  live: readonly string[],
  body: () => Promise<T>,
): Promise<T> {
  const outer = currentScope();
  const trial = { kind, live };
  const around = outer.trial ? outer.budgets : outer.budgets.filter((one) => !one.perTenant);
  // Beside a tenant, its budget would be taken for that one's plan.
  const limits = { ...bounds, tenant: undefined };
  // Its own budget is taken up outside the trial, where any kind holds.
  return inScope({ ...outer, trial: undefined, budgets: around }, () =>
    bounded(limits, `${kind}()`, () => {
      const { budgets, signal, lastingSignals, deadline } = currentScope();
      const layer: Layer = (scope) => ({
        ...scope,
        trial,
        budgets,
        // Work for another tenant than the caller's would else leave the trial's limits behind.
        beforeTenant: { ...(scope.beforeTenant ?? EMPTY_SCOPE), budgets, signal, lastingSignals, deadline },
        // And a run that starts after the caller's has ended would leave the trial.
        layers: scope.step ? [...scope.layers, layer] : scope.layers,
      });
      return inScope(layer(currentScope()), body);
    }),
  );
}

/** One run, which is not answered from the cache unless `options` or a role say so. */
export async function attempt(
  call: () => unknown,
  options: RunOptions,
): Promise<Attempt & Pick<RunState, 'runId' | 'charges'>> {
  const startedAt = performance.now();
  const attributes = { ...options.attributes, ...TRIED_OUT };
  const { state, result } = startRun(call, { ...optionsIn({ cache: false }, 'setting'), ...options, attributes });
  const ending = await result.then(
    ({ output, degraded }) => ({ output, outcome: degraded ? ('degraded' as const) : ('ok' as const) }),
    (error: unknown) => ({ error, outcome: 'failed' as const }),
  );
  const { traceId, runId, charges } = state;
  return { ...ending, traceId, runId, charges, usage: summarize(charges), latencyMs: performance.now() - startedAt };
}
