/** Anything that takes part in a team: a function, or an object with a `run` function. */
export type Member<Input, Output> =
  | ((input: Input) => Output | PromiseLike<Output>)
  // A property, not a method: method syntax would accept a member whose input does not fit.
  | { run: (input: Input) => Output | PromiseLike<Output> };

export type AnyMember = Member<never, unknown>;
export type Members = Readonly<Record<string, AnyMember>>;

/** For several members, the input that fits them all. */
export type InputOf<M> = [M] extends [Member<infer Input, unknown>] ? Input : never;

export type OutputOf<M> = M extends (input: never) => infer Output
  ? Awaited<Output>
  : M extends { run: (input: never) => infer Output }
    ? Awaited<Output>
    : never;

/** `T`, as inferred elsewhere. Unlike `NoInfer`, it leaves no trace in the types that users see. */
export type Inferred<T> = [T][T extends unknown ? 0 : never];

export function isMember(value: unknown): value is AnyMember {
  return typeof value === 'function' || typeof (value as { run?: unknown } | null | undefined)?.run === 'function';
}

export function callMember<Input, Output>(member: Member<Input, Output>, input: Input): Output | PromiseLike<Output> {
  return typeof member === 'function' ? member(input) : member.run(input);
}
