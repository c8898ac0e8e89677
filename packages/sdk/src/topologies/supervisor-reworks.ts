// Which of a supervisor's new tasks are earlier ones again. Those are reworks, and repeat no effect.
import type { Assignment } from '../prompts/supervisor.js';

/** A task that was handed out. All the rounds of one piece of work have one `key`. */
export interface Given extends Assignment {
  readonly key: string;
  readonly failure?: { readonly error: unknown };
}

/** A number is most often the id of what the task is about. */
const NUMBER_WEIGHT = 10;

export const sameTask = (a: Assignment, b: Assignment): boolean =>
  a.worker === b.worker && a.task.trim() === b.task.trim();

const wordsOf = ({ task }: Assignment): Set<string> => new Set(task.toLowerCase().match(/\p{N}+|[\p{L}\p{M}]+/gu));

function likeness(a: Assignment, b: Assignment): number {
  if (sameTask(a, b)) return Number.MAX_SAFE_INTEGER;
  const others = wordsOf(b);
  const shared = [...wordsOf(a)].filter((word) => others.has(word));
  return shared.reduce((sum, word) => sum + (/\p{N}/u.test(word) ? NUMBER_WEIGHT : 1), 0);
}

/**
 * The key of the earlier work that each task goes on with, if any: one in the same words, or one that its worker has
 * left undone. A model seldom asks twice in the same words, so the likest task takes that over.
 */
export function reworkKeys(tasks: readonly Assignment[], earlier: readonly Given[]): (string | undefined)[] {
  const isUndone = ({ key }: Given): boolean => earlier.findLast((one) => one.key === key)?.failure !== undefined;
  const pairs = tasks.flatMap((task, index) =>
    earlier
      .filter((one) => sameTask(one, task) || (one.worker === task.worker && isUndone(one)))
      .map((one) => ({ index, key: one.key, likeness: likeness(task, one) })),
  );
  const keys = tasks.map((): string | undefined => undefined);
  for (const { index, key } of pairs.sort((a, b) => b.likeness - a.likeness)) {
    if (!keys.includes(key)) keys[index] ??= key;
  }
  return keys;
}
