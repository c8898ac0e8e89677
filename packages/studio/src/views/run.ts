// All that the page shows of one run.
import { ATTR } from '../../../sdk/src/internal.js';
import {
  type Dimension,
  diagnose,
  groupBy,
  Ledger,
  namedService,
  type Run,
  sequenceOf,
  stripContent,
  sum,
  tokensOf,
  UNSEEN,
} from '../../../traces/src/internal.js';
import type { Arrow, CostBar, RunView, StepView, TextAt } from '../shapes.js';
import { answerOf, gistOf, itemOf, questionOf } from './item.js';
import { editableOf, sectionsOf } from './reading.js';
import { itemLabel, rowId, rowsOf } from './rows.js';

/** Past this, the last lane is shared. */
const MAX_LANES = 16;

function costsBy({ steps }: Run, dimension: Dimension): CostBar[] {
  const { groups: parts } = new Ledger([dimension, 'purpose']).add(steps);
  const partsOf = groupBy(parts, ({ key }) => key[0]);
  return new Ledger([dimension]).add(steps).groups.map((group) => {
    const { key, calls, usd, pricedUsd, estimatedCalls } = group;
    return {
      ...{ name: key[0] ?? `(no ${dimension})`, calls, usd, pricedUsd },
      tokens: tokensOf(group),
      estimated: estimatedCalls > 0,
      parts: [...groupBy(partsOf.get(key[0]) ?? [], (part) => part.key[1] ?? 'work')].map(([purpose, same]) => ({
        purpose,
        tokens: sum(same, tokensOf),
        pricedUsd: sum(same, (part) => part.pricedUsd),
      })),
    };
  });
}

function diagramOf(run: Run): Pick<RunView, 'lanes' | 'arrows'> {
  const exchanges = sequenceOf(run);
  const names = [...new Set(exchanges.flatMap(({ from, to }) => [from, to]))];
  const places = new Map(names.map((name, at) => [name, Math.min(at, MAX_LANES - 1)]));
  const arrows = exchanges.map(({ step, type, from, to, label, tone, text = '' }): Arrow => {
    const item = itemLabel(step);
    return {
      ...{ stepId: rowId(step), type, tone, from: places.get(from) as number, to: places.get(to) as number },
      label: item ? `${item} ${type === 'call' ? '' : label}`.trim() : label,
      text: gistOf(text, ['id', 'name', 'task']),
    };
  });
  const shared = `${names.length - MAX_LANES + 1} others`;
  return { lanes: names.length > MAX_LANES ? [...names.slice(0, MAX_LANES - 1), shared] : names, arrows };
}

function stepsOf(run: Run): Pick<RunView, 'steps' | 'texts'> {
  const places = new Map<string, TextAt>();
  function place(text: string): TextAt {
    if (!places.has(text)) places.set(text, places.size);
    return places.get(text) as TextAt;
  }
  // An error stands at the step that had it.
  const answer = run.summary.outcome === 'failed' ? undefined : answerOf(run);
  const steps = rowsOf(run).map(([row, shown]): StepView => {
    const { step, message } = row;
    const editable = editableOf(step);
    const attributes = stripContent({ ...message?.span.attributes, ...step.span.attributes });
    return {
      ...shown,
      sections: sectionsOf(row, ...(step === run.steps[0] ? [questionOf(run), answer] : [])).map((section) => ({
        ...section,
        passages: section.passages.map(([label, text]) => [label, place(text)]),
      })),
      attributes: Object.entries(attributes).flatMap(([key, value]) => [place(key), place(String(value))]),
      editable: editable && {
        name: editable.name,
        instructions: editable.instructions === undefined ? undefined : place(editable.instructions),
        output: place(editable.output),
      },
    };
  });
  return { steps, texts: [...places.keys()] };
}

function whyUnrecorded({ steps, summary }: Run): string | undefined {
  const has = (key: string): boolean => steps.some(({ span }) => key in span.attributes);
  if (has(ATTR.recordingId) || summary.outcome === 'unfinished') return undefined;
  return has(ATTR.runId)
    ? "Fork and Keep as case need a run's content. Read it from the local store, or export it with content: 'all'."
    : 'Fork and Keep as case need a run, and this trace has none. Put the model calls in run() or a role.';
}

export function runView(run: Run): RunView {
  const { summary } = run;
  const item = itemOf(summary, run);
  const { suspects, advice, retention, hasContent } = diagnose(run);
  const byId = new Map(run.steps.map((step) => [step.id, step]));
  const atRow = <Found extends { spanId: string }>(found: Found): Found => {
    const step = byId.get(found.spanId);
    return step ? { ...found, spanId: rowId(step) } : found;
  };
  const { [ATTR.recordingTraceId]: originId, [ATTR.recordingMode]: mode } = summary.attributes;
  return {
    run: item,
    service: namedService(summary.service),
    unrecorded: whyUnrecorded(run),
    origin: originId === undefined ? undefined : { id: String(originId), mode: String(mode) },
    remarks: [...(hasContent ? [] : [UNSEEN]), ...run.warnings],
    scores: run.scores.flatMap(({ name, value, comment, verdict }) => (verdict ? [] : { name, value, comment })),
    ...stepsOf(run),
    ...diagramOf(run),
    suspects: suspects.filter(({ kind }) => kind !== 'unfinished' || item.outcome !== 'running').map(atRow),
    advice: advice.map(({ message }) => message),
    retention: retention.map(atRow),
    costs: { role: costsBy(run, 'role'), agent: costsBy(run, 'agent'), model: costsBy(run, 'model') },
  };
}
