// `@Retry` for a method that gives an Observable, which fails only once it has a subscriber.
import { AsyncLocalStorage } from 'node:async_hooks';
import { isObservable, type ObservableLike, observableClassOf } from '../scope/follow.js';

/** Waits, and gives the method's next result. It rejects when there is to be none. `left` is aborted by unsubscribing. */
export type Again = (error: unknown, left: AbortSignal) => Promise<unknown>;

/** `result`, but an Observable is made again if it fails before its first value. Each subscription has a retrier. */
export function resubscribing(result: unknown, retrier: () => Again): unknown {
  // `in` first: a Proxy may throw on reading a property that it lacks.
  if (typeof result !== 'object' || result === null || !('subscribe' in result) || !isObservable(result)) return result;
  const Observable = observableClassOf(result);
  if (!Observable) return result;
  const retried = new Observable((subscriber) => {
    const [again, left, outside] = [retrier(), new AbortController(), AsyncLocalStorage.snapshot()];
    let started = false;
    const next = (value: unknown): void => {
      started = true;
      subscriber.next(value);
    };
    function error(cause: unknown): void {
      if (started) subscriber.error(cause);
      else
        outside(() =>
          again(cause, left.signal)
            .then(subscribe)
            .catch((last) => subscriber.error(last)),
        );
    }
    const subscribe = (source: unknown): void => {
      if (left.signal.aborted) return;
      const linked = new Observable((inner) => {
        // Before subscribing, so that a source that emits at once learns when its subscriber has had enough.
        subscriber.add(inner);
        return (source as ObservableLike).subscribe(inner);
      });
      linked.subscribe({ next, error, complete: () => subscriber.complete() });
    };
    subscriber.add(() => left.abort());
    subscribe(result);
  });
  return Object.assign(Object.create(result), { subscribe: (...args: unknown[]) => retried.subscribe(...args) });
}
