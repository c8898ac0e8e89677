// Keeps a person's answers from the moment that they are given. An attempt may end before the approval has one, as
// when the worker that asked is away, and the first answer must stand even so.

import { fromBrowser } from '../scope/browser.js';
import { mapValues } from '../values/collections.js';
import type { Recorder } from './recorder.js';
import type { Approval } from './store.js';
import { linesWith, type StoredRun } from './stored.js';

export type Answers = Readonly<Record<string, Approval>>;

/** Those that were given since the run last started afresh. */
export function answersKept({ texts }: StoredRun): Answers {
  const startsAfresh = (text: string): boolean =>
    linesWith({ texts: [text] }, 'start').some(({ start, resumed }) => start && !resumed);
  const lines = linesWith({ texts: texts.slice(texts.findLastIndex(startsAfresh) + 1) }, 'answers');
  return Object.fromEntries(lines.flatMap(({ answers }) => Object.entries(answers ?? {})));
}

/** A browser's reason is left out, since a guard that has yet to run may withhold it. */
export async function keepAnswers({ log }: Recorder, answers: Answers): Promise<void> {
  if (Object.keys(answers).length === 0) return;
  const storable = (answer: Approval): Approval => {
    if (typeof answer === 'boolean') return answer;
    return { approved: answer.approved, by: answer.by, reason: fromBrowser.has(answer) ? undefined : answer.reason };
  };
  await log?.write({ answers: mapValues(answers, storable) });
}
