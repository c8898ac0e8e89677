// What guards have taken out of inputs. The steps around a guard hold its input too, and learn of it here.
import { isFields, parseJson } from '../values/json.js';
import { toJson } from '../values/text.js';
import { currentScope, declareFields, type Scope } from './scope.js';
import { shared } from './shared.js';

/** Stands for an input that its guard has not passed. */
export const WITHHELD = '[withheld]';
const MASKED = '[masked]';
/** A shorter text stands inside other texts by chance. */
const MIN_QUOTE_LENGTH = 8;
const MIN_WORD_LENGTH = 3;
const WORD = /\p{N}+|[\p{L}\p{M}]+/gu;

export interface Mask {
  /** The input as JSON, as it was before the guard could change it. */
  readonly from: string;
  /** What stands for it. */
  to: unknown;
  passed: boolean;
}

/** A step or a message whose input may hold that of a guard inside it. */
export interface Holder {
  readonly outer: Holder | undefined;
  masks: Mask[] | undefined;
}

declare module './scope.js' {
  interface Scope {
    readonly holder: Holder | undefined;
    /** Set inside a guard, whose spans and calls keep no content. */
    readonly inGuard: boolean;
  }
}

declareFields('place', { holder: undefined });
declareFields('guard', { inGuard: false });

export const newHolder = ({ holder }: Scope): Holder => ({ outer: holder, masks: undefined });

/** Withholds `input` from all that is open around `scope`, until the mask is given something to stand for it. */
export function newMask(scope: Scope, input: unknown): Mask {
  const mask = { from: toJson(input), to: WITHHELD, passed: false };
  for (let holder = scope.holder; holder; holder = holder.outer) {
    holder.masks ??= [];
    holder.masks.push(mask);
  }
  return mask;
}

/** The words and numbers in the values of `json`. */
export function wordsIn(json: unknown): string[] {
  if (typeof json === 'object' && json !== null) return Object.values(json).flatMap(wordsIn);
  return typeof json === 'string' || typeof json === 'number' ? (String(json).toLowerCase().match(WORD) ?? []) : [];
}

function removedWords({ from, to }: Mask): string[] {
  const kept = new Set(wordsIn(parseJson(toJson(to))));
  return wordsIn(parseJson(from)).filter((word) => word.length >= MIN_WORD_LENGTH && !kept.has(word));
}

/** `json` with each value that `change` gives something for in its place. */
function replacing(json: unknown, change: (value: unknown) => unknown): unknown {
  const changed = change(json);
  if (changed !== undefined) return changed;
  if (Array.isArray(json)) return json.map((item) => replacing(item, change));
  if (!isFields(json)) return json;
  return Object.fromEntries(Object.entries(json).map(([key, item]) => [key, replacing(item, change)]));
}

/** `value` without the words that `masks` took out. */
export function withoutWords<T>(value: T, masks: readonly Mask[]): T {
  const removed = new Set(masks.flatMap(removedWords));
  if (removed.size === 0) return value;
  return replacing(value, (item) => {
    if (typeof item !== 'string' && typeof item !== 'number') return undefined;
    const text = String(item).replace(WORD, (word) => (removed.has(word.toLowerCase()) ? MASKED : word));
    return text === String(item) ? item : text;
  }) as T;
}

function withoutQuotes(json: unknown, mask: Mask): { json: unknown; found: boolean } {
  const quote = parseJson(mask.from);
  let found = false;
  if (typeof quote !== 'string' || quote.length < MIN_QUOTE_LENGTH) return { json, found };
  const to = typeof mask.to === 'string' ? mask.to : toJson(mask.to);
  const clean = replacing(json, (item) => {
    if (typeof item !== 'string' || !item.includes(quote)) return undefined;
    found = true;
    return item.replaceAll(quote, () => to);
  });
  return { json: clean, found };
}

/**
 * `value` with each guarded input in it replaced. Where code has made the guard's input of it in some other way, it
 * loses the words that the guard took out.
 */
export function masked(value: unknown, masks: readonly Mask[] | undefined): unknown {
  const changing = masks?.filter(({ from, to }) => toJson(to) !== from) ?? [];
  if (value === undefined || changing.length === 0) return value;
  const byInput = new Map(changing.map((mask) => [mask.from, mask]));
  const unseen = new Map(byInput);
  let json = replacing(parseJson(toJson(value)), (item) => {
    const text = JSON.stringify(item);
    unseen.delete(text);
    return byInput.get(text)?.to;
  });
  for (const mask of unseen.values()) {
    const quoted = withoutQuotes(json, mask);
    json = quoted.json;
    if (quoted.found) unseen.delete(mask.from);
  }
  return withoutWords(json, [...unseen.values()]);
}

// A run's list of secrets is the one thing that all the runs inside it share.
const rewritings = shared('rewritings', () => new WeakMap<object, Map<string, string>>());

/** From now on, the run's prompts have `to` where they would have had `from` as the goal or a task. */
export function rewrite({ run }: Scope, from: string, to: string): void {
  if (!run || from === to) return;
  const texts = rewritings.get(run.secrets) ?? new Map<string, string>();
  rewritings.set(run.secrets, texts.set(from, to));
  texts.delete(to);
}

/** A goal or a task as the guards of the run have left it. */
export function rewritten<Text>(text: Text, { run }: Pick<Scope, 'run'> = currentScope()): Text | string {
  const next = typeof text === 'string' && run ? rewritings.get(run.secrets)?.get(text) : undefined;
  return next === undefined ? text : rewritten(next, { run });
}

/** The goal of `scope` as it may be kept: not while it has an input that a guard has not passed. */
export function keptGoal<Goal>(given: Goal, scope: Scope): Goal | string | undefined {
  const goal = rewritten(given, scope);
  if (typeof goal !== 'string') return goal;
  const quoted = JSON.stringify(goal).slice(1, -1);
  const overlaps = ({ from }: Mask): boolean => from.includes(quoted) || quoted.includes(from.slice(1, -1));
  return scope.holder?.masks?.some((mask) => !mask.passed && overlaps(mask)) ? undefined : goal;
}
