// Work that is written once, for a caller that waits and for one that cannot.

/** It yields what it would wait for, and is given that one's value. */
export type Work<T> = Generator<unknown, T, unknown>;

/** Does the rest of `work`, which has come as far as `step`. */
export async function waitingFor<T>(work: Work<T>, step = work.next()): Promise<T> {
  while (!step.done) {
    let value: unknown;
    try {
      value = await step.value;
    } catch (error) {
      step = work.throw(error);
      continue;
    }
    step = work.next(value);
  }
  return step.value;
}

export interface Begun<T> {
  /** Settles once the work is over, and all that it has not waited for. */
  readonly ended: Promise<unknown>;
  /** Set where the work is over already. It gives the result, or throws. */
  readonly now?: () => T;
}

/** Does `work` without waiting, until it is over or `mustWait`. */
export function withoutWaiting<T>(work: Work<T>, mustWait: () => boolean): Begun<T> {
  const left: unknown[] = [];
  let now: () => T;
  try {
    let step = work.next();
    for (; !step.done && !mustWait(); step = work.next()) left.push(step.value);
    if (!step.done) {
      const rest = waitingFor(work, step);
      return { ended: Promise.allSettled([rest, ...left]).then(() => rest) };
    }
    const { value } = step;
    now = () => value;
  } catch (error) {
    now = () => {
      throw error;
    };
  }
  return { now, ended: Promise.all(left) };
}
