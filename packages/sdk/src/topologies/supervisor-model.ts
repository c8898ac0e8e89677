// The supervisor's model: what it is told, and the form of its answer.
import { ask } from '../ask/ask.js';
import type { Schema } from '../core/schema.js';
import { toText } from '../core/text.js';
import { role } from '../decorators/functions.js';
import { briefing } from '../prompts/revealed.js';
import { instructing, own, said, words } from '../prompts/wording.js';

const MAX_TASKS_A_ROUND = 8;

export interface Assignment {
  readonly worker: string;
  readonly task: string;
}

export interface Move {
  readonly action: 'delegate' | 'finish' | 'ask_user';
  readonly tasks: readonly Assignment[];
  readonly question?: string | null | undefined;
}

export interface SupervisorModel {
  readonly workers: readonly string[];
  readonly mayAskUser: boolean;
  readonly instructions: string | undefined;
}

/** How the model has repeated itself so far. */
export interface Repeats {
  /** Tasks that gave the same answer twice. They are not run again. */
  readonly tasks: readonly Assignment[];
  /** Workers that were given such a task even after the model was told. They are no longer offered. */
  readonly withdrawn: readonly string[];
}

export const NO_REPEATS: Repeats = { tasks: [], withdrawn: [] };

// Without an example, a small model drops parts of the request, and writes labels such as "price_check" for tasks.
const EXAMPLE = `For example, with the workers "travel" and "weather":
Request: I need a hotel in Oslo under $90 and a train to Bergen. Will it rain there?
{"action":"delegate","tasks":[{"task":"Find a hotel in Oslo under $90.","worker":"travel"},{"task":"Find a train to Bergen.","worker":"travel"},{"task":"Will it rain in Bergen?","worker":"weather"}]}
Request: How cold is Rome in May?
{"action":"delegate","tasks":[{"task":"How cold is Rome in May?","worker":"weather"}]}`;

function instructionsFor({ mayAskUser }: SupervisorModel): string {
  return [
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
  ].join('\n');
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

// Left with only the request, a small model hands it to every worker, round after round.
function promptFor(input: unknown, question: string): string {
  return input === undefined || input === briefing().goal
    ? said(own(question))
    : said(words`The team's input:\n${toText(input)}\n\n${own(question)}`);
}

/**
 * `meta` narrows what is offered, and not what is read: a model that picks a withdrawn worker all the same is stuck,
 * and the supervisor stops rather than ask it again.
 */
async function moveSchema(
  { workers, mayAskUser }: SupervisorModel,
  hasResults: boolean,
  { withdrawn }: Repeats,
): Promise<Schema<Move>> {
  const { z } = await import('zod');
  const actions: Move['action'][] = hasResults ? ['finish', 'delegate'] : ['delegate'];
  if (mayAskUser) actions.push('ask_user');
  const offered = workers.filter((worker) => !withdrawn.includes(worker));
  const mayDelegate = offered.length > 0;
  // The task comes first, so that the model picks a worker for a task, and does not invent a task for a worker.
  const assignment = z.object({
    task: z.string().min(1),
    worker: z.enum(workers).meta(mayDelegate ? { enum: offered } : {}),
  });
  const tasks = z
    .array(assignment)
    .min(actions.length === 1 ? 1 : 0)
    .max(Math.max(MAX_TASKS_A_ROUND, workers.length));
  return z
    .object({
      action: z.enum(actions).meta({ enum: actions.filter((action) => mayDelegate || action !== 'delegate') }),
      tasks: tasks.default([]),
      ...(mayAskUser ? { question: z.string().nullish() } : {}),
    })
    .refine((move) => move.action !== 'delegate' || move.tasks.length > 0, 'To delegate, list at least one task.')
    .refine(
      (move) => move.action !== 'ask_user' || Boolean(move.question),
      'To ask the user, give the question.',
    ) as Schema<Move>;
}

/** The role that picks the next move. Until there is a result, `finish` is not in its schema. */
export function supervisorRole(
  model: SupervisorModel,
  hasResults: boolean,
  repeats: Repeats = NO_REPEATS,
): (input: unknown) => Promise<Move> {
  let schema: Promise<Schema<Move>> | undefined;
  return role(
    { name: 'supervisor', instructions: instructing(instructionsFor(model), model.instructions) },
    async (input: unknown) => {
      schema ??= moveSchema(model, hasResults, repeats);
      return ask(promptFor(input, questionFor(hasResults, repeats)), { output: await schema });
    },
  );
}
