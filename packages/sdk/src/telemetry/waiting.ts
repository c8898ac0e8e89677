// A step that has asked no model may only have prepared the input of a guard that is yet to run. Its span waits for that.
import { isPause } from '../errors/errors.js';
import { changes, type Holder, isJudged, type Mask, namedJson, withholding } from '../scope/masks.js';
import { shared } from '../scope/shared.js';
import { entryOf } from '../values/collections.js';

/** Ends a span, without what `masks` took out of its content. */
type Release = (masks: readonly Mask[] | undefined) => void;

declare module '../scope/masks.js' {
  interface Holder {
    /** The span of its step or message, if that will release those that wait here. */
    owner?: object;
    /** Whether a model has been asked inside it. */
    hasAsked?: boolean;
    /** Whether guards had judged only a part of its input by then, as of a list. What waits here then waits for its end. */
    awaitsGuards?: boolean;
    hasEnded?: boolean;
    /** Whether work inside it has stopped with an input that no guard had judged. */
    isCutShort?: boolean;
    /** The mask over its whole input, where that is withheld. */
    withheld?: Mask;
    waiting?: Release[];
  }
}

/** More would reach an exporter's queue all at once. */
const MAX_WAITING = 256;

/** No span waits in a program that has no guard. */
export const guards = shared('guards', () => ({ exist: false }));

/** For work that ends after the steps around it have stopped. */
const withheldAround = ({ outer }: Holder): Mask[] =>
  outer ? (outer.withheld ? [outer.withheld] : withheldAround(outer)) : [];

function releaseAll(holder: Holder): void {
  const { waiting, masks = [] } = holder;
  if (!waiting?.length) return;
  const all = [...masks, ...withheldAround(holder)];
  for (const release of waiting.splice(0)) release(all.length > 0 ? all : undefined);
}

function waitIn(holder: Holder, releases: readonly Release[]): void {
  holder.waiting ??= [];
  const excess = holder.waiting.push(...releases) - MAX_WAITING;
  for (const release of holder.waiting.splice(0, excess)) release(holder.masks);
}

function isPartlyJudged({ input, masks }: Holder): boolean {
  try {
    // A run is given no input, so nothing tells when its guards are through.
    return masks !== undefined && (input === undefined || !isJudged(input, masks));
  } catch {
    return true;
  }
}

/** A guard that stands before this model has run by now. */
export function modelAsked(innermost: Holder | undefined): void {
  for (let holder = innermost; holder; holder = holder.outer) {
    holder.awaitsGuards ??= isPartlyJudged(holder);
    holder.hasAsked = true;
    if (!holder.awaitsGuards) releaseAll(holder);
  }
}

const handedOn = new WeakMap<Mask, ReadonlySet<string>>();

/** As JSON: the input as the guard left it, each item of that, and the arguments of the guard's role. */
function handedOnBy(mask: Mask): ReadonlySet<string> {
  const { to, of } = mask;
  return entryOf(handedOn, mask, () => {
    const values = [to, ...(Array.isArray(to) ? to : []), ...(Array.isArray(of) ? [[to, ...of.slice(1)]] : [])];
    return new Set(values.map(namedJson));
  });
}

/** Whether `input` is just what a guard of the run has handed on, and no other has changed. */
function wasHandedOn(input: unknown, { outer, masks = [] }: Holder): boolean {
  if (outer) return wasHandedOn(input, outer);
  const json = namedJson(input);
  const isChanged = masks.some((mask) => mask.from === json && changes(mask));
  return !isChanged && masks.some((mask) => mask.isSettled && handedOnBy(mask).has(json));
}

/**
 * Call it as the step or message of `holder` ends. Work that stops early may not have reached a guard, and nothing tells
 * which. So its input is withheld, unless guards have judged all of it, or it has met a model and no guard. Work
 * that waits for a person is resumed with its input, so it keeps that, unless it is a list with items yet to be judged.
 */
export function withholdUnjudged(holder: Holder, input: unknown, stop: { readonly error: unknown } | undefined): void {
  const hasStopped = stop && (!isPause(stop.error) || Array.isArray(input));
  const { outer, masks, hasAsked, isCutShort } = holder;
  if (!guards.exist || input === undefined || !(hasStopped || isCutShort) || (hasAsked && !masks)) return;
  try {
    if (isJudged(input, masks) || wasHandedOn(input, holder)) return;
    // The step around knows whether this input is a model's work. The items of a list cannot wait for it to end.
    const isOutermost = outer?.input === undefined;
    if (!masks && !isOutermost && !(Array.isArray(outer.input) && outer.input.includes(input))) return;
    for (let around = outer; around; around = around.outer) around.isCutShort = true;
    holder.withheld = withholding(input);
    holder.masks = [...(masks ?? []), holder.withheld];
  } catch {
    // An input that cannot be written as JSON is kept nowhere, and its step must still end.
  }
}

/** Calls `release` for `span`, which has ended: now, or once a model is asked or the steps around it are over. */
export function afterGuards(span: object, holder: Holder, isRun: boolean, release: Release): void {
  const { owner, outer, masks, hasAsked, hasEnded } = holder;
  if (owner === span) holder.hasEnded = true;
  if (owner !== span && !hasAsked && !hasEnded) waitIn(holder, [release]);
  else if (owner === span && outer?.owner && !(outer.hasEnded || isRun || hasAsked || masks?.some(changes))) {
    waitIn(outer, [...(holder.waiting?.splice(0) ?? []), release]);
  } else {
    if (owner === span) releaseAll(holder);
    const late = hasAsked ? [] : withheldAround(holder);
    release(late.length > 0 ? late : undefined);
  }
}
