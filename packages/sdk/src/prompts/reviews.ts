// What Spancast's reviewers, judge and summarizer are told, and what they tell a worker.
import { own, said, words } from '../model/wording.js';

export const MAX_DEVIATION = 10;
export const NO_WINNER = 'none';

export const noComment = (): string => said(own('The reviewer rejected it, with no comment.'));

export const stepOf = (task: string, request: string): string =>
  said(words`${task}\n\nIt is one step of this request:\n${request}`);

export const incomplete = (): string => said(own('The result leaves out parts of the request. Cover all of it.'));

export function leavesOut(parts: readonly string[], request: string): string {
  const text = `The result leaves out these parts of the request. Cover them: ${parts.join('; ')}`;
  return said({ ...own(text), quotes: request });
}

export const DEVIATION_INSTRUCTIONS =
  'You measure how far a result has strayed from what was asked. Where a task was set, the result need do only that ' +
  'part of the request. Style does not count. As the reason, say in one sentence what is missing or off the subject. ' +
  `Then give the deviation: 0 if it does what was asked, 5 if it drops or changes a requirement, ${MAX_DEVIATION} if it is ` +
  'about something else.';

export const deviates = (deviation: number, reason: string): string =>
  said(own(`Deviation ${deviation} of ${MAX_DEVIATION}. ${reason}`));

export const JUDGE_INSTRUCTIONS =
  'You judge between answers that disagree. Pick the one that is correct and best supported. Its length, its ' +
  'place in the list and how sure it sounds do not count.';

export const judgeQuestion = (labels: readonly string[]): string =>
  said(
    own(
      `Which of the results ${labels.join(', ')} is the best answer? Give your reason in one sentence, then the ` +
        `winner, or "${NO_WINNER}" if you cannot tell. Under unresolvedPoints, list only what is still in dispute.`,
    ),
  );

export const summarizerInstructions = (maxLength: number): string =>
  'You condense your input for a colleague who will not see it. Give its conclusion as a summary of at most ' +
  `${maxLength} characters. As data, give the names, numbers and decisions that later work needs, copied exactly. ` +
  'Add nothing of your own.';
