// What a supervisor's model is told.

import { messageOf } from '../errors/message.js';
import type { Deed } from '../model/feature.js';
import { instructing, own, said, words } from '../model/wording.js';
import { shorten, toJson, toText } from '../values/text.js';

const SHOWN_ARGUMENTS_LENGTH = 300;

export interface Assignment {
  readonly worker: string;
  readonly task: string;
}

/** How the model has repeated itself so far. */
export interface Repeats {
  /** Tasks that gave the same answer twice. They are not run again. */
  readonly tasks: readonly Assignment[];
  /** Workers that were given such a task even after the model was told. They are no longer offered. */
  readonly withdrawn: readonly string[];
}

// Without an example, a small model drops parts of the request, and writes labels such as "price_check" for tasks.
const EXAMPLE = `For example, with the workers "travel" and "weather":
Request: I need a hotel in Oslo under $90 and a train to Bergen. Will it rain there?
{"action":"delegate","tasks":[{"task":"Find a hotel in Oslo under $90.","worker":"travel"},{"task":"Find a train to Bergen.","worker":"travel"},{"task":"Will it rain in Bergen?","worker":"weather"}]}
Request: How cold is Rome in May?
{"action":"delegate","tasks":[{"task":"How cold is Rome in May?","worker":"weather"}]}`;

export function supervisorInstructions(mayAskUser: boolean, added: string | undefined): () => string {
  const lines = [
    'You supervise a team of workers. You do none of the work yourself. Choose the next action:',
    '- "delegate": list the tasks to do now, each with the worker that suits it. They run at the same time, so list ' +
      "only tasks that do not need each other's results. Write each task as one full sentence, with the names " +
      'and numbers that it needs. Never repeat a task that already has a result.',
    '- "finish", with no tasks: the results so far cover the whole request.',
    ...(mayAskUser
      ? ['- "ask_user", with a question and no tasks: only the user can supply something that is needed.']
      : []),
    '',
    EXAMPLE,
  ];
  return instructing(lines.join('\n'), added);
}

// A small model does what the last words say. Were they about delegating, it would never finish.
function questionFor(hasResults: boolean, { tasks, withdrawn }: Repeats): string {
  if (!hasResults) {
    return 'Write one task for each thing that the request asks for, and no other. Give each to the worker that suits it.';
  }
  return [
    ...tasks.map(
      ({ worker, task }) =>
        `You gave "${worker}" the task ${JSON.stringify(task)} twice, and got the same answer. Do not give it again.`,
    ),
    ...withdrawn.map((worker) => `"${worker}" takes no more tasks.`),
    'Unless a part of the request has no result yet, the action is now "finish", with no tasks.',
  ].join('\n');
}

/**
 * `input` is undefined where the briefing holds it. Left with only the request, a small model hands it to every
 * worker, round after round, so a question always follows.
 */
export function supervisorPrompt(input: unknown, hasResults: boolean, repeats: Repeats): string {
  const question = own(questionFor(hasResults, repeats));
  return said(input === undefined ? question : words`The team's input:\n${toText(input)}\n\n${question}`);
}

export const NO_TASKS = 'To delegate, list at least one task.';
export const NO_QUESTION = 'To ask the user, give the question.';

/** Stands for the result of a worker that has thrown. */
export function workerFailed(error: unknown, done: readonly Deed[]): string {
  const calls = done.map(({ name, args }) => `\n- ${name}(${shorten(toJson(args), SHOWN_ARGUMENTS_LENGTH)})`).join('');
  const effects =
    calls && `\nIt had made these calls by then. Their effects stand, so have nobody repeat them:${calls}`;
  return said(own(`Failed: ${messageOf(error)}${effects}`, '(failed)'));
}
