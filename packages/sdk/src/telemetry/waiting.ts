// A step that has asked no model may only have prepared the input of a guard that is yet to run. Its span waits for that.
import { changes, type Holder, type Mask } from '../scope/masks.js';
import { shared } from '../scope/shared.js';

/** Ends a span, without what `masks` took out of its content. */
type Release = (masks: readonly Mask[] | undefined) => void;

declare module '../scope/masks.js' {
  interface Holder {
    /** The span of its step or message, if that will release those that wait here. */
    owner?: object;
    /** Whether a model has been asked inside it. */
    hasAsked?: boolean;
    hasEnded?: boolean;
    waiting?: Release[];
  }
}

/** More would reach an exporter's queue all at once. */
const MAX_WAITING = 256;

/** No span waits in a program that has no guard. */
export const guards = shared('guards', () => ({ exist: false }));

function releaseAll({ waiting, masks }: Holder): void {
  for (const release of waiting?.splice(0) ?? []) release(masks);
}

function waitIn(holder: Holder, releases: readonly Release[]): void {
  holder.waiting ??= [];
  const excess = holder.waiting.push(...releases) - MAX_WAITING;
  for (const release of holder.waiting.splice(0, excess)) release(holder.masks);
}

/** A guard that stands before this model has run by now. */
export function modelAsked(innermost: Holder | undefined): void {
  for (let holder = innermost; holder; holder = holder.outer) {
    holder.hasAsked = true;
    releaseAll(holder);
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
    release(undefined);
  }
}
