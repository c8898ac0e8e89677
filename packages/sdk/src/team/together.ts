// The one scheduler: of parallel members, of the items of a list, and of the steps of a graph or a plan.

import { setImmediate } from 'node:timers';
import { ConfigError, isPause } from '../errors/errors.js';
import { expectKnown, expectNumber } from '../errors/expect.js';
import { bounded } from '../model/bounds.js';
import { memory } from '../model/feature.js';
import { branch, type Inputs, join } from '../scope/inputs.js';
import { currentScope, inScope } from '../scope/scope.js';
import { isFatal, throwIfAborted } from '../scope/signals.js';
import { entryOf } from '../values/collections.js';

/** Items started before the event loop gets a turn. Ten thousand in one go would stall the process for a second. */
const STARTS_PER_TURN = 250;

export interface TogetherOptions<Item> {
  /** Items at work at once. Default: all. */
  readonly concurrency?: number;
  /** For each item, the indexes of those that must succeed first. It is skipped if one does not. */
  readonly needs?: readonly (readonly number[])[];
  /** Hears of a failure that is not fatal. If it returns, the others go on. If it throws, they are aborted. */
  readonly onError?: (error: unknown, item: Item, index: number) => void;
}

type Work<Item, Result> = (item: Item, index: number) => Result | PromiseLike<Result>;

/** Gives how many items were started, once none is at work. `attempt` tells whether its item succeeded. */
function schedule(
  count: number,
  { concurrency = count, needs = [] }: Pick<TogetherOptions<unknown>, 'concurrency' | 'needs'>,
  attempt: (index: number) => Promise<boolean>,
): Promise<number> {
  const { signal } = currentScope();
  const dependants = new Map<number, number[]>();
  for (const [index, own] of needs.entries()) for (const need of own) entryOf(dependants, need, () => []).push(index);
  const unmet = needs.map((own) => own.length);
  const ready = Array.from({ length: count }, (_, index) => index).filter((index) => !unmet[index]);
  let started = 0;
  let ended = 0;
  let resting = false;
  return new Promise((resolve) => {
    function wake(): void {
      resting = false;
      fill();
    }
    function fill(): void {
      if (resting) return;
      const restAt = started + STARTS_PER_TURN;
      while (started < ready.length && started - ended < concurrency && !signal?.aborted) {
        if (started === restAt) {
          resting = true;
          setImmediate(wake);
          return;
        }
        const index = ready[started++] as number;
        attempt(index).then((succeeded) => {
          ended++;
          for (const next of (succeeded && dependants.get(index)) || []) {
            unmet[next] = (unmet[next] as number) - 1;
            if (unmet[next] === 0) ready.push(next);
          }
          fill();
        });
      }
      if (started === ended) resolve(started);
    }
    fill();
  });
}

/**
 * Does `work` for all items at once, and gives the results in the items' order. The first failure aborts the others,
 * and is thrown once they have stopped. A request for approval lets them finish, so that one resume covers them all. A
 * long list starts 250 items for each turn of the event loop, so that the process goes on serving.
 */
export function together<Item, Result>(
  items: readonly Item[],
  work: Work<Item, Result>,
  options?: TogetherOptions<Item> & { readonly onError?: undefined },
): Promise<Result[]>;
export function together<Item, Result>(
  items: readonly Item[],
  work: Work<Item, Result>,
  options: TogetherOptions<Item>,
): Promise<(Result | undefined)[]>;
export async function together<Item, Result>(
  items: readonly Item[],
  work: Work<Item, Result>,
  options: TogetherOptions<Item> = {},
): Promise<(Result | undefined)[]> {
  expectKnown('together()', options, ['concurrency', 'needs', 'onError']);
  expectNumber('together()', 'concurrency', options.concurrency, { min: 1, whole: true });
  const controller = new AbortController();
  const results = Array.from<Result | undefined>({ length: items.length });
  let failure: { readonly error: unknown } | undefined;
  let pause: { readonly error: unknown; readonly index: number } | undefined;
  const errors: unknown[] = [];
  const { inputs: around } = currentScope();
  const before = branch(around);
  const finished: Inputs[] = [];

  function hear(error: unknown, index: number): void {
    if (isPause(error)) pause = pause && pause.index < index ? pause : { error, index };
    else if (!options.onError || isFatal(error)) throw error;
    else options.onError(error, items[index] as Item, index);
  }

  async function attempt(index: number): Promise<boolean> {
    try {
      // An item follows only its needs, even where `concurrency` happens to start it after others.
      const inputs = branch(before);
      for (const need of options.needs?.[index] ?? []) join(inputs, finished[need] ?? []);
      results[index] = await inScope({ ...currentScope(), inputs }, () => work(items[index] as Item, index));
      finished[index] = inputs;
      return true;
    } catch (error) {
      errors.push(error);
      try {
        hear(error, index);
      } catch (stopping) {
        failure ??= { error: stopping };
        controller.abort();
      }
      return false;
    }
  }

  // One signal and one race serve the whole group, however large it is.
  const started = await bounded({ signal: controller.signal }, 'together()', () =>
    schedule(items.length, options, attempt),
  ).catch((abandoned: unknown) => {
    failure ??= { error: abandoned };
    return 0;
  });
  if (failure) throw failure.error;
  if (pause) {
    for (const error of errors) if (!isPause(error)) memory()?.unhandled(currentScope(), error);
    throw pause.error;
  }
  if (started < items.length) {
    throwIfAborted(currentScope().signal);
    if (errors.length === 0) {
      throw new ConfigError('CYCLE', 'together(): some items could never start. Look for a cycle in `needs`.');
    }
  }
  for (const inputs of finished) join(around, inputs ?? []);
  return results;
}
