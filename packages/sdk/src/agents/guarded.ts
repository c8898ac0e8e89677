// A role that has a guard starts later than it is called, and must still give what its method gives.
import { isAsyncFunction, isGeneratorFunction } from 'node:util/types';
import { type Guard, screen } from '../run/guard.js';
import { keepingScope } from '../scope/follow.js';
import { withRewritten } from '../scope/masks.js';
import { type AnyMember, finished } from '../scope/member.js';
import { currentScope, type RoleState } from '../scope/scope.js';
import { outline } from './describe.js';
import { type Fn, wrappedOf } from './metadata.js';
import type { RoleOptions } from './options.js';

export function guardName(guard: AnyMember): string {
  const declared = typeof guard === 'function' ? wrappedOf(guard)?.declaration.role : outline(guard);
  return declared?.name ?? ((typeof guard === 'function' && guard.name) || 'guard');
}

/** A promise of a stream, which can be read as the stream itself. */
export function asStream(call: unknown): unknown {
  if (!(call instanceof Promise)) return call;
  return Object.defineProperties(call, {
    result: { get: () => finished(call) },
    [Symbol.asyncIterator]: {
      async *value() {
        yield* await call;
      },
    },
  });
}

/** Calls `start` with the input that `guard` has passed. */
export function guarded(
  guard: NonNullable<RoleOptions['guard']>,
  method: Fn,
  start: (input: unknown) => unknown,
): unknown {
  const scope = currentScope();
  const role = scope.role as RoleState;
  const started = async (): Promise<unknown> => {
    const input = await screen(guard as Guard<unknown>, role.input, role.name, guardName(guard));
    const passed = { ...withRewritten(scope), role: { ...role, input } };
    return keepingScope(passed, () => start(input));
  };
  if (!isGeneratorFunction(method) || !isAsyncFunction(method)) return started();
  return (async function* () {
    return yield* (await started()) as AsyncGenerator;
  })();
}
