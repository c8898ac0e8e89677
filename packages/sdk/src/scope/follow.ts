// Knows when a call has really ended, whatever it returns, and keeps lazy results in the call's context.
import { AsyncLocalStorage } from 'node:async_hooks';
import { isPromise } from 'node:util/types';
import { inScope, type Scope } from './scope.js';
import { excuseOrphan } from './signals.js';

/** An object that goes on working after it is returned, such as a text stream, has a promise under this key. */
export const SETTLED: unique symbol = Symbol.for('spancast.settled');

/** Marks `target` as going on until `work` settles. The mark is hidden from copies and comparisons. */
export function settlesWith<T extends object>(target: T, work: Promise<unknown>): T {
  return Object.defineProperty(target, SETTLED, { value: work, configurable: true });
}

export interface Follower {
  /** Runs `fn` in the context of the call. */
  enter<T>(fn: () => T): T;
  /** Called once, with the result or the error. */
  end(failed: boolean, value: unknown): void;
}

type Resume = (value?: unknown) => unknown;
type GeneratorLike = Record<'next' | 'return' | 'throw', Resume>;

interface Subscriber {
  next(value: unknown): void;
  error(error: unknown): void;
  complete(): void;
  add(teardown: unknown): void;
}

export interface ObservableLike {
  subscribe(...args: unknown[]): unknown;
  pipe(...operators: unknown[]): unknown;
}

type ObservableClass = new (subscribe: (subscriber: Subscriber) => unknown) => ObservableLike;

/** A subclass, such as the `openai` client's `APIPromise`, is not: calling its `then` may start work. */
export function isNativePromise(value: unknown): value is Promise<unknown> {
  // The name, since a test sandbox has a `Promise` of its own.
  return isPromise(value) && (value.constructor === Promise || value.constructor?.name === 'Promise');
}

export function isGenerator(value: unknown): value is GeneratorLike {
  if (typeof value !== 'object' || value === null) return false;
  const tag = (value as Record<symbol, unknown>)[Symbol.toStringTag];
  if (tag === 'Generator' || tag === 'AsyncGenerator') return true;
  // A generator compiled for an older target is a plain object.
  const { next, return: finish, throw: raise } = value as Partial<GeneratorLike>;
  return value.constructor === Object && [next, finish, raise].every((method) => typeof method === 'function');
}

// A Subject has `next`. It is no lazy work, and must keep its identity.
export function isObservable(value: object): value is ObservableLike {
  const { subscribe, pipe, next } = value as Record<string, unknown>;
  return typeof subscribe === 'function' && typeof pipe === 'function' && next === undefined;
}

function endOnce(follower: Follower): Follower['end'] {
  let ended = false;
  return (failed, value) => {
    if (ended) return;
    ended = true;
    follower.end(failed, value);
  };
}

function followPromise(promise: Promise<unknown>, follower: Follower): Promise<unknown> {
  const chained: Promise<unknown> = promise.then(
    (value) => followResult(value, follower),
    (error) => {
      follower.end(true, error);
      excuseOrphan(chained, error);
      throw error;
    },
  );
  // Some libraries hang `cancel` or the like on their promises.
  for (const key in promise) Reflect.set(chained, key, Reflect.get(promise, key));
  return chained;
}

function followGenerator(generator: GeneratorLike, follower: Follower): GeneratorLike {
  const end = endOnce(follower);
  const stepped = (step: unknown): unknown => {
    const { done, value } = step as IteratorResult<unknown>;
    if (done) end(false, value);
    return step;
  };
  const failed = (error: unknown): never => {
    end(true, error);
    throw error;
  };
  const followed: GeneratorLike = Object.create(generator);
  for (const method of ['next', 'return', 'throw'] as const) {
    followed[method] = (value) => {
      try {
        const step = follower.enter(() => generator[method](value));
        return isPromise(step) ? step.then(stepped, failed) : stepped(step);
      } catch (error) {
        return failed(error);
      }
    };
  }
  return followed;
}

/** RxJS's base class, found without importing it: subclasses have constructors of their own. */
export function observableClassOf(source: ObservableLike): ObservableClass | undefined {
  let base = Object.getPrototypeOf(source);
  while (base && !Object.hasOwn(base, 'pipe')) base = Object.getPrototypeOf(base);
  return typeof base?.lift === 'function' ? base.constructor : undefined;
}

// Every subscription runs in the call's context, and its subscriber in its own. The call ends with the first one.
function followObservable(source: ObservableLike, Observable: ObservableClass, follower: Follower): ObservableLike {
  const end = endOnce(follower);
  const watched = new Observable((subscriber) => {
    const outside = AsyncLocalStorage.snapshot();
    const linked = new Observable((inner) => {
      // Before subscribing, so that a source that emits at once learns when its subscriber has had enough.
      subscriber.add(inner);
      return follower.enter(() => source.subscribe(inner));
    });
    linked.subscribe({
      next: (value: unknown) => outside(() => subscriber.next(value)),
      complete: () => {
        end(false, undefined);
        outside(() => subscriber.complete());
      },
      error: (error: unknown) => {
        end(true, error);
        outside(() => subscriber.error(error));
      },
    });
    return () => end(false, undefined);
  });
  const followed: ObservableLike = Object.create(source);
  followed.subscribe = (...args) => watched.subscribe(...args);
  return followed;
}

/** What to wait for where a client gives its result before it has sent the request. A stream then holds its step open. */
function requestOf(result: object): Promise<unknown> | undefined {
  if ('responsePromise' in result && isPromise(result.responsePromise)) return result.responsePromise;
  const isStream = 'fullStream' in result || ('done' in result && 'controller' in result);
  return isStream ? new Promise((resolve) => setTimeout(resolve)) : undefined;
}

function followResult(result: unknown, follower: Follower): unknown {
  if (typeof result === 'object' && result !== null) {
    if (isNativePromise(result)) return followPromise(result, follower);
    if (SETTLED in result && isPromise(result[SETTLED])) {
      result[SETTLED].then(
        (value) => follower.end(false, value),
        (error) => follower.end(true, error),
      );
      return result;
    }
    const started = requestOf(result);
    if (started) {
      const end = (): void => follower.end(false, result);
      started.then(end, (error) => follower.end(true, error));
      return result;
    }
    // `in` first: a Proxy may throw on reading a property that it lacks.
    if ('next' in result && isGenerator(result)) return followGenerator(result, follower);
    if ('subscribe' in result && isObservable(result)) {
      const Observable = observableClassOf(result);
      if (Observable) return followObservable(result, Observable, follower);
    }
  }
  follower.end(false, result);
  return result;
}

/** Calls `body` and gives what it gives: a throw stays synchronous, and a foreign thenable is left untouched. */
export function follow<T>(body: () => T, follower: Follower): T {
  let result: T;
  try {
    result = follower.enter(body);
  } catch (error) {
    follower.end(true, error);
    throw error;
  }
  return followResult(result, follower) as T;
}

/** Such an output holds no answer yet, and its JSON would be its inner workings. */
export function isUnread(output: unknown): boolean {
  if (typeof output !== 'object' || output === null) return false;
  return Symbol.asyncIterator in output || isGenerator(output) || isObservable(output);
}

/** Calls `body` in `scope`, which a generator or an Observable that it gives keeps, whoever reads that. */
export const keepingScope = <T>(scope: Scope, body: () => T, end: () => void = () => {}): T =>
  follow(body, { enter: (fn) => inScope(scope, fn), end });

export const isThenable = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as PromiseLike<unknown> | undefined)?.then === 'function';

/** What `start` gives, or a rejection with what it throws. An `async` function would add a promise to every call. */
export function rejecting<T>(start: () => Promise<T>): Promise<T> {
  try {
    return start();
  } catch (error) {
    return Promise.reject(error);
  }
}
