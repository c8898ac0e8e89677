// What is known of a request whose history or approvals a browser has sent.
import type { Part } from '../values/message.js';
import { declareFields, type Scope } from './scope.js';
import { shared } from './shared.js';

/** Where a sealed turn belongs. */
export interface SealedPlace extends Partial<Pick<Scope, 'tenant' | 'conversationId'>> {
  /** A random id that all turns of one conversation have. */
  readonly chat: string;
  readonly turn: number;
}

export interface FromBrowser {
  readonly input: string | Part[];
  readonly secrets: readonly string[];
  /** Of its latest seal. */
  readonly place: SealedPlace | undefined;
  /** The approvals that it answers, each with the id of its tool part. */
  readonly answers: ReadonlyMap<string, string>;
}

declare module './scope.js' {
  interface Scope {
    readonly browser: FromBrowser | undefined;
  }
}

declareFields('request', { browser: undefined });

/** By the objects that a request was read into, so that it is known whichever of them an application passes on. */
export const fromBrowser = shared('from browser', () => new WeakMap<object, FromBrowser>());

export function browserBehind({
  history,
  approvals,
}: {
  history?: readonly object[];
  approvals?: object;
}): FromBrowser | undefined {
  if (!history && !approvals) return undefined;
  const given = [approvals, ...Object.values(approvals ?? {}), history, ...(history ?? [])];
  return fromBrowser.get(given.find((one) => fromBrowser.has(one)));
}
