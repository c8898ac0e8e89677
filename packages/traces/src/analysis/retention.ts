// How much of the goal each step's output holds.

import { ATTR, CONTENT, parseJson, type Retention, retention } from '../../../sdk/src/internal.js';
import { inputOf, outputOf } from './content.js';
import type { Run } from './run.js';
import { flagAt, isChat, movesOf, type Step, textAt } from './step.js';

/** Words are looked for in this much of a text. */
export const MAX_MEASURED_LENGTH = 50_000;

/** A step that wrote something towards a goal. */
export interface Writing {
  readonly step: Step;
  /** The outermost workflow or run that has this goal. */
  readonly owner: Step;
  readonly goal: string;
  readonly output: string;
  readonly retention: Retention;
}

export const isData = (text: string): boolean => /^\s*[[{]/.test(text) && parseJson(text) !== undefined;

/** The words of recorded content: text as it is, and of JSON its values, without the keys in `skipped`. */
export function wordsOf(text: string, skipped: readonly string[] = [], length = MAX_MEASURED_LENGTH): string {
  const values: string[] = [];
  const pending: unknown[] = [isData(text) ? parseJson(text) : text];
  for (let item = pending.pop(); item !== undefined; item = pending.pop()) {
    if (typeof item === 'string' || typeof item === 'number') values.push(String(item));
    if (typeof item !== 'object' || item === null) continue;
    for (const [key, value] of Object.entries(item).reverse()) if (!skipped.includes(key)) pending.push(value);
  }
  return values.join('\n').slice(0, length);
}

/** An agent that streams, or one of another SDK, has its output only in its last reply. */
export function resultOf(step: Step): string | undefined {
  const reply = step.kind === 'agent' ? movesOf(step).findLast(isChat) : undefined;
  return outputOf(step) ?? (reply && outputOf(reply));
}

/** What a member was given to work on, likewise. */
export function sourceOf(step: Step): string | undefined {
  const call = movesOf(step).find(isChat);
  return inputOf(step) ?? (call && inputOf(call));
}

function isWriter(step: Step): boolean {
  const isCoordinating = step.children.some((child) => textAt(child, ATTR.purpose) === 'coordination');
  const isCode = step.kind === 'message' && step.size === 1 && textAt(step, ATTR.messageTo) !== 'handoff';
  // As one does that hands the conversation over.
  const endsInCall = outputOf(step) === undefined && movesOf(step).at(-1)?.kind === 'tool';
  return (
    step.status === 'ok' &&
    !endsInCall &&
    textAt(step, ATTR.taskId) !== 'plan' &&
    (isCode || (step.kind === 'agent' && !isCoordinating))
  );
}

interface Aim {
  readonly owner: Step;
  /** False where it was withheld, and undefined until something states it. */
  goal: string | false | undefined;
}

function aimOf(step: Step, above: Aim | undefined): Aim {
  const stated = textAt(step, CONTENT.goal);
  if (step.kind === 'review' || step.kind === 'decision') return { owner: step, goal: false };
  if (stated !== undefined) return above?.goal === stated ? above : { owner: step, goal: stated };
  if (!above || flagAt(step, ATTR.runRoot)) return { owner: step, goal: undefined };
  return step.kind === 'workflow' ? { owner: step, goal: false } : above;
}

const measured = new WeakMap<Run, Writing[]>();

/** In the order in which they ended. Where no goal is stated, it is the text that the first agent was given. */
export function writingsOf(run: Run): Writing[] {
  const known = measured.get(run);
  if (known) return known;
  const aims = new Map<Step | undefined, Aim>();
  const writings: Writing[] = [];
  for (const step of run.steps) {
    const aim = aimOf(step, aims.get(step.parent));
    aims.set(step, aim);
    const output = aim.goal !== false && isWriter(step) ? resultOf(step) : undefined;
    if (output === undefined) continue;
    const source = aim.goal === undefined ? sourceOf(step) : undefined;
    aim.goal ??= source !== undefined && !isData(source) && source;
    if (!aim.goal) continue;
    const goal = aim.goal.slice(0, MAX_MEASURED_LENGTH);
    writings.push({ step, owner: aim.owner, goal, output, retention: retention(goal, wordsOf(output)) });
  }
  writings.sort((a, b) => a.step.span.endMs - b.step.span.endMs);
  measured.set(run, writings);
  return writings;
}
