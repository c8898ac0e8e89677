// What guards have taken out of inputs. The steps around a guard hold its input too, and learn of it here.
import { asAttachment, nameOf } from '../values/attachments.js';
import { entryOf, mapValues } from '../values/collections.js';
import { isFields, parseJson } from '../values/json.js';
import { toJson, toText, WORD } from '../values/text.js';
import { currentScope, declareFields, type Scope } from './scope.js';
import { shared } from './shared.js';

/** Stands for an input that its guard has not passed. */
export const WITHHELD = '[withheld]';
const MASKED = '[masked]';
/** A shorter text stands inside other texts by chance. */
const MIN_QUOTE_LENGTH = 8;
const MIN_WORD_LENGTH = 3;

export interface Mask {
  /** The input as JSON, as it was before the guard could change it. */
  readonly from: string;
  /** What stands for it. */
  to: unknown;
  /** Whether the guard has given its verdict. */
  isSettled: boolean;
  /** All that the guarded step was given: for a role, its other arguments too. */
  readonly of?: unknown;
}

/** A step or a message whose input may hold that of a guard inside it. */
export interface Holder {
  readonly outer: Holder | undefined;
  readonly input: unknown;
  masks: Mask[] | undefined;
}

declare module './scope.js' {
  interface Scope {
    readonly holder: Holder | undefined;
    /** Set inside a guard, whose spans and calls keep no content. */
    readonly inGuard: boolean;
  }
  interface RunState {
    /** That of its outermost step. */
    holder?: Holder | undefined;
  }
}

declareFields('place', { holder: undefined });
declareFields('guard', { inGuard: false });

/** JSON with the names of files in their place. */
export const namedJson = (value: unknown): string => toJson(value, undefined, nameOf);

export const changes = ({ from, to }: Mask): boolean => namedJson(to) !== from;

export const newHolder = ({ holder }: Scope, input: unknown): Holder => ({ outer: holder, input, masks: undefined });

/** The masks of the innermost work around `holder` that has met a guard. */
export const masksAround = (holder: Holder | undefined): readonly Mask[] | undefined =>
  holder && (holder.masks ?? masksAround(holder.outer));

/** Whether the work that `holder` is part of has met a guard, whatever that made of its input. */
export const isGuarded = (holder: Holder | undefined): boolean => masksAround(holder) !== undefined;

export const withholding = (input: unknown): Mask => ({ from: namedJson(input), to: WITHHELD, isSettled: false });

/** Withholds `input` from all that is open around `scope`, until the mask is given something to stand for it. */
export function newMask(scope: Scope, input: unknown): Mask {
  const mask = { ...withholding(input), of: scope.holder?.input };
  for (let holder = scope.holder; holder; holder = holder.outer) {
    holder.masks ??= [];
    holder.masks.push(mask);
  }
  return mask;
}

/** It keeps a copy, since the guarded member may change its input. */
export function settle(mask: Mask, to: unknown): void {
  Object.assign(mask, { to: parseJson(toJson(to)), isSettled: true });
}

/** The texts and numbers in `json`, in lower case. */
function textsIn(json: unknown): string[] {
  if (typeof json === 'object' && json !== null) return Object.values(json).flatMap(textsIn);
  return typeof json === 'string' || typeof json === 'number' ? [String(json).toLowerCase()] : [];
}

const wordsIn = (json: unknown): string[] => textsIn(json).flatMap((text) => text.match(WORD) ?? []);

/** The JSON text `from`, with stars for the words that `to` lacks. */
export function outline(from: string, to: unknown): string {
  const kept = new Set(namedJson(to).match(WORD));
  return from.replace(WORD, (word) => (kept.has(word) ? word : '*'.repeat(word.length)));
}

/** Whether `text` quotes the input of `mask`, or is quoted in it. */
export function overlaps(text: string, { from }: Mask): boolean {
  const own = text.toLowerCase();
  const holds = (outer: string, inner: string): boolean => inner.length >= MIN_QUOTE_LENGTH && outer.includes(inner);
  return textsIn(parseJson(from)).some((one) => one === own || holds(one, own) || holds(own, one));
}

function removedWords({ from, to }: Mask): string[] {
  const kept = new Set(wordsIn(parseJson(namedJson(to))));
  return wordsIn(parseJson(from)).filter((word) => word.length >= MIN_WORD_LENGTH && !kept.has(word));
}

/** `json` with each value that `change` gives something for in its place. */
function replacing(json: unknown, change: (value: unknown) => unknown): unknown {
  const changed = change(json);
  if (changed !== undefined) return changed;
  if (Array.isArray(json)) return json.map((item) => replacing(item, change));
  return isFields(json) ? mapValues(json, (item) => replacing(item, change)) : json;
}

/** `value` without the words that `masks` took out. */
export function withoutWords<T>(value: T, masks: readonly Mask[]): T {
  const removed = new Set(masks.flatMap(removedWords));
  if (removed.size === 0) return value;
  return replacing(value, (item) => {
    if (asAttachment(item)) return wordsIn(nameOf(item)).some((word) => removed.has(word)) ? MASKED : item;
    if (typeof item !== 'string' && typeof item !== 'number') return undefined;
    const text = String(item).replace(WORD, (word) => (removed.has(word.toLowerCase()) ? MASKED : word));
    return text === String(item) ? item : text;
  }) as T;
}

function withoutQuotes(json: unknown, mask: Mask): { json: unknown; found: boolean } {
  const quote = parseJson(mask.from);
  let found = false;
  if (typeof quote !== 'string' || quote.length < MIN_QUOTE_LENGTH) return { json, found };
  const to = toText(mask.to);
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
  // A guard that failed has no say where another try has judged the same input.
  const judged = new Set(masks?.flatMap(({ from, isSettled }) => (isSettled ? from : [])));
  const changing = masks?.filter((mask) => changes(mask) && (mask.isSettled || !judged.has(mask.from))) ?? [];
  if (value === undefined || changing.length === 0) return value;
  const byInput = new Map(changing.map((mask) => [mask.from, mask]));
  const unseen = new Map(byInput);
  let json = replacing(parseJson(toJson(value)), (item) => {
    const text = namedJson(item);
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

/** Whether guards have judged all of `input`: it is a guarded step's, or has no word left that they did not pass. */
export function isJudged(input: unknown, masks: readonly Mask[] = []): boolean {
  if (masks.some(({ of }) => of === input)) return true;
  const wordsOf = (value: unknown): string[] => wordsIn(parseJson(namedJson(value)));
  const passed = new Set(wordsOf([MASKED, masks.map(({ to }) => to)]));
  return wordsOf(masked(input, masks)).every((word) => passed.has(word));
}

/** `input` as the guards that were given just that have left it, one after another. */
export const passedOn = (input: unknown, masks: readonly Mask[] = []): unknown =>
  masks.reduce(
    (left, mask) => (mask.isSettled && changes(mask) && mask.from === namedJson(left) ? mask.to : left),
    input,
  );

// A run's list of secrets is the one thing that all the runs inside it share.
const rewritings = shared('rewritings', () => new WeakMap<object, Map<string, { text: string; value: unknown }>>());

/** From now on, the run's prompts have `value` where they would have had `from` as the goal or a task. */
export function rewrite({ run }: Scope, from: string, value: unknown): void {
  const text = toText(value);
  if (!run || from === text) return;
  const texts = entryOf(rewritings, run.secrets, () => new Map());
  texts.set(from, { text, value });
  texts.delete(text);
}

/** What the guards of the run have made of a goal or a task, if anything. */
export function rewritingOf(
  text: unknown,
  { run }: Pick<Scope, 'run'> = currentScope(),
): { text: string; value: unknown } | undefined {
  const next = typeof text === 'string' && run ? rewritings.get(run.secrets)?.get(text) : undefined;
  return next && (rewritingOf(next.text, { run }) ?? next);
}

export const rewritten = <Text>(text: Text, scope?: Pick<Scope, 'run'>): Text | string =>
  rewritingOf(text, scope)?.text ?? text;

/** `scope` with its goal and its task `rewritten`. */
export function withRewritten(scope: Scope): Scope {
  if (!scope.run || !rewritings.has(scope.run.secrets)) return scope;
  const { goal, brief } = scope;
  const texts = (['task', 'input'] as const).flatMap((key) =>
    brief?.[key] ? [[key, rewritten(brief[key], scope)]] : [],
  );
  return { ...scope, goal: rewritten(goal, scope), brief: brief && { ...brief, ...Object.fromEntries(texts) } };
}

/** A goal as it may be kept: not while it quotes an input that a guard has yet to judge. */
export function keptGoal<Goal>(given: Goal, scope: Scope): Goal | string | undefined {
  const goal = rewritten(given, scope);
  const isOpen = (mask: Mask): boolean => !mask.isSettled && typeof goal === 'string' && overlaps(goal, mask);
  return scope.holder?.masks?.some(isOpen) ? undefined : goal;
}
