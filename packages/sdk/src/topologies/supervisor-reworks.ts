// Which of a supervisor's new tasks are earlier ones again. Those are reworks, and repeat no effect.
import type { Assignment } from '../prompts/supervisor.js';
import { WORD } from '../values/text.js';

/** A task that was handed out. All the rounds of one piece of work have one `key`. */
export interface Given extends Assignment {
  readonly key: string;
  readonly failure?: { readonly error: unknown };
}

export const sameTask = (a: Assignment, b: Assignment): boolean =>
  a.worker === b.worker && a.task.trim() === b.task.trim();

/** `tasks`, with each piece of work once, in whichever of its earlier wordings. */
export function distinct(tasks: readonly Assignment[], earlier: readonly Given[]): Assignment[] {
  const firstOf = (task: Assignment): Assignment => {
    const key = earlier.find((one) => sameTask(one, task))?.key;
    return earlier.find((one) => one.key === key) ?? task;
  };
  return tasks.filter((task, index) => index === tasks.findIndex((one) => sameTask(firstOf(one), firstOf(task))));
}

const isNumber = (word: string): boolean => /\p{N}/u.test(word);

const wordsOf = ({ task }: Assignment): Set<string> => new Set(task.toLowerCase().match(WORD));

/**
 * Above 0 where one task may be the other in new words: it only adds or drops some, or it has the same numbers, which are
 * most often the ids of what it is about, and half of the words.
 */
function likeness(a: Assignment, b: Assignment): number {
  if (sameTask(a, b)) return Number.MAX_SAFE_INTEGER;
  const [ours, theirs] = [wordsOf(a), wordsOf(b)];
  const shared = [...ours].filter((word) => theirs.has(word));
  const differing = [...ours, ...theirs].filter((word) => !shared.includes(word));
  const part = shared.length / Math.min(ours.size, theirs.size);
  const hasSameNumbers = shared.some(isNumber) && !differing.some(isNumber);
  return part === 1 || (hasSameNumbers && part >= 0.5) ? shared.length : 0;
}

/**
 * The key of the earlier work that each task goes on with, if any: one in the same words, or the likest of those that its
 * worker has left undone. A model seldom asks twice in the same words.
 */
export function reworkKeys(tasks: readonly Assignment[], earlier: readonly Given[]): (string | undefined)[] {
  const isUndone = ({ key }: Given): boolean => earlier.findLast((one) => one.key === key)?.failure !== undefined;
  const pairs = tasks.flatMap((task, index) =>
    earlier
      .filter((one) => sameTask(one, task) || (one.worker === task.worker && isUndone(one)))
      .map((one) => ({ index, key: one.key, likeness: likeness(task, one) }))
      .filter((pair) => pair.likeness > 0),
  );
  const keys = tasks.map((): string | undefined => undefined);
  for (const { index, key } of pairs.sort((a, b) => b.likeness - a.likeness)) {
    if (!keys.includes(key)) keys[index] ??= key;
  }
  return keys;
}
