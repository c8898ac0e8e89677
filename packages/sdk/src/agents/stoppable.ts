import { isPromise } from 'node:util/types';
import { giveUpOnAbort } from '../model/bounds.js';
import { isGenerator } from '../scope/follow.js';
import type { Scope } from '../scope/scope.js';
import { throwIfAborted } from '../scope/signals.js';

const ENDED = Object.freeze({ done: true, value: undefined });

/** `result`, so that a generator ends at the scope's timeout or abort even if its code ignores them. */
export function stoppable(result: unknown, scope: Scope): unknown {
  const { signal, deadline } = scope;
  if (!signal || !isGenerator(result)) return result;
  let done = false;
  const stop = (error: unknown): never => {
    done = true;
    // Runs its `finally`. Not awaited: that would wait behind a step that is stuck.
    Promise.resolve(result.return()).catch(() => {});
    throw error;
  };
  const stepped = (step: unknown): unknown => {
    done = (step as IteratorResult<unknown>).done === true;
    return step;
  };
  const stopping: typeof result = Object.create(result);
  stopping.throw = (error) => result.throw(error);
  stopping.return = (value) => {
    done = true;
    return result.return(value);
  };
  stopping.next = (value) => {
    if (done) return Symbol.asyncIterator in result ? Promise.resolve(ENDED) : ENDED;
    try {
      // A loop that never awaits gives the timer no turn.
      if (deadline && Date.now() >= deadline.at) deadline.expire?.();
      throwIfAborted(signal);
    } catch (error) {
      return Symbol.asyncIterator in result ? Promise.reject(error).catch(stop) : stop(error);
    }
    const step = result.next(value);
    return isPromise(step) ? giveUpOnAbort(step, signal, scope).then(stepped, stop) : stepped(step);
  };
  return stopping;
}
