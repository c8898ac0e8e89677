import { SETTLED } from './follow.js';

/** What `ask.stream` gives. */
interface Streamed<Output> extends AsyncIterable<unknown> {
  readonly result: Promise<Output>;
}

type Answer<Output> = Output | PromiseLike<Output | Streamed<Output>> | Streamed<Output>;

/** What is left of a return value once its promise and its stream have ended. */
export type Finished<T> =
  Awaited<T> extends infer Value ? (Value extends Streamed<infer Output> ? Output : Value) : never;

/** Anything that takes part in a team: a function, or an object with a `run` function. */
export type Member<Input, Output> =
  | ((input: Input) => Answer<Output>)
  // A property, not a method: method syntax would accept a member whose input does not fit.
  | { run: (input: Input) => Answer<Output> };

export type AnyMember = Member<never, unknown>;
export type Members = Readonly<Record<string, AnyMember>>;

/** For several members, the input that fits them all. */
export type InputOf<M> = [M] extends [Member<infer Input, unknown>] ? Input : never;

export type OutputOf<M> = M extends (input: never) => infer Output
  ? Finished<Output>
  : M extends { run: (input: never) => infer Output }
    ? Finished<Output>
    : never;

/** `T`, as inferred elsewhere. Unlike `NoInfer`, it leaves no trace in the types that users see. */
export type Inferred<T> = [T][T extends unknown ? 0 : never];

type Literal = '' | 0 | boolean | readonly Literal[] | { readonly [key: string]: Literal };

/**
 * `T`, as what a callback returns. The compiler types `() => 'a'` before it has inferred `T`, and would widen it to
 * `string`. Until then the conditional makes it keep literals, and afterwards it is `never`.
 */
export type Returned<T> = T | (T & (T extends never ? Literal : never));

export function isMember(value: unknown): value is AnyMember {
  return typeof value === 'function' || typeof (value as { run?: unknown } | null | undefined)?.run === 'function';
}

export const functionOf = (member: AnyMember): ((input: never) => unknown) =>
  typeof member === 'function' ? member : member.run.bind(member);

function wholeAnswer(value: unknown): unknown {
  const isStream = typeof value === 'object' && value !== null && SETTLED in value && 'result' in value;
  return isStream ? value.result : value;
}

/** A stream's whole answer, for those who take a value: the next stage, a reviewer, a model that called a tool. */
export function finished<T>(returned: T): Promise<Finished<T>> {
  return Promise.resolve(returned).then(wholeAnswer) as Promise<Finished<T>>;
}

export function callMember<Input, Output>(member: Member<Input, Output>, input: Input): Promise<Output> {
  return finished(typeof member === 'function' ? member(input) : member.run(input)) as Promise<Output>;
}
