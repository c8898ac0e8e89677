// Where each value of a run first appeared.
import { CONTENT } from '../../../../../sdk/src/internal.js';
import { errorOf, exchangeOf, goalOf, inputOf, outputOf } from '../../content.js';
import { sourceOf } from '../../retention.js';
import type { Run } from '../../run.js';
import { type Step, textAt } from '../../step.js';
import { keysIn } from './values.js';

export interface Origin {
  readonly step: Step;
  /** `model`: a model wrote it, in a reply or in a tool's arguments. `prompt`: code put it before a model. */
  readonly from: 'request' | 'prompt' | 'model' | 'tool' | 'code';
  readonly text: string;
}

/**
 * Each step after all that it could have seen. Start times decide, since they never run backwards, while an end may
 * pass the next start by a fraction of a millisecond.
 */
export function inCausalOrder({ steps }: Run): Step[] {
  const lastStarts = steps.map(({ span }) => span.startMs);
  const lastStartOf = ({ index }: Step): number => lastStarts[index] as number;
  for (const step of steps.toReversed()) {
    if (step.parent) lastStarts[step.parent.index] = Math.max(lastStartOf(step.parent), lastStartOf(step));
  }
  return steps.toSorted(
    (a, b) => lastStartOf(a) - lastStartOf(b) || a.index + a.size - (b.index + b.size) || b.depth - a.depth,
  );
}

function textsOf(step: Step): [Origin['from'], string | undefined][] {
  if (step.kind === 'llm') {
    return exchangeOf(step).map(({ label, text }) => [label === 'reply' ? 'model' : 'prompt', text]);
  }
  const isTool = step.kind === 'tool';
  return [
    [isTool ? 'model' : 'prompt', inputOf(step)],
    [isTool ? 'tool' : 'code', outputOf(step) ?? errorOf(step)],
    ['code', textAt(step, CONTENT.comment)],
  ];
}

/** What the run was asked: its goal, and the input of its first step that has one. */
export function requestOf(run: Run): string {
  const first = run.steps.find((step) => step.kind === 'llm' || inputOf(step) !== undefined);
  const input =
    first &&
    (first.kind === 'llm' ? exchangeOf(first).findLast(({ label }) => label === 'user')?.text : sourceOf(first));
  return goalOf(run) ?? input ?? '';
}

/** By each value's key. */
export function originsIn(run: Run): Map<string, Origin> {
  const origins = new Map<string, Origin>();
  // Each prompt of a conversation repeats the one before it.
  const read = new Set<string>();
  const note = (step: Step, from: Origin['from'], text: string | undefined): void => {
    if (text === undefined || read.size === read.add(text).size) return;
    const origin = { step, from, text };
    for (const key of keysIn(text)) if (!origins.has(key)) origins.set(key, origin);
  };
  for (const root of run.roots) for (const text of [requestOf(run), inputOf(root)]) note(root, 'request', text);
  for (const step of run.steps) note(step, 'request', step.actor?.label);
  for (const step of inCausalOrder(run)) for (const [from, text] of textsOf(step)) note(step, from, text);
  return origins;
}
