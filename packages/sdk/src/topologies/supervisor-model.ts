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

function instructionsFor({ mayAskUser }: SupervisorModel): string {
  return [
    'You supervise a team of workers. You do none of the work yourself. Choose the next action:',
    '- "delegate": list the tasks to do now, each with the worker that suits it. They run at the same time, so list ' +
      "only tasks that do not need each other's results. Write each task as one full instruction, with the names " +
      'and numbers that it needs. Never repeat a task that already has a result.',
    '- "finish", with no tasks: the results so far cover the whole request.',
    ...(mayAskUser
      ? ['- "ask_user", with a question and no tasks: only the user can supply something that is needed.']
      : []),
  ].join('\n');
}

// Left with only the request, a small model hands it to every worker, round after round.
function promptFor(input: unknown, hasResults: boolean): string {
  const question = hasResults
    ? 'Do the results above answer the request? If they do, the action is "finish". If not, delegate only what is missing.'
    : 'Which worker suits this request best? Give it the task. Add another task only if the request has another part.';
  return input === undefined || input === briefing().goal
    ? said(own(question))
    : said(words`The team's input:\n${toText(input)}\n\n${own(question)}`);
}

async function moveSchema({ workers, mayAskUser }: SupervisorModel, hasResults: boolean): Promise<Schema<Move>> {
  const { z } = await import('zod');
  const actions: Move['action'][] = hasResults ? ['finish', 'delegate'] : ['delegate'];
  if (mayAskUser) actions.push('ask_user');
  const tasks = z
    .array(z.object({ worker: z.enum(workers), task: z.string().min(1) }))
    .min(actions.length === 1 ? 1 : 0)
    .max(Math.max(MAX_TASKS_A_ROUND, workers.length));
  return z
    .object({
      action: z.enum(actions),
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
export function supervisorRole(model: SupervisorModel, hasResults: boolean): (input: unknown) => Promise<Move> {
  let schema: Promise<Schema<Move>> | undefined;
  return role(
    { name: 'supervisor', instructions: instructing(instructionsFor(model), model.instructions) },
    async (input: unknown) => {
      schema ??= moveSchema(model, hasResults);
      return ask(promptFor(input, hasResults), { output: await schema });
    },
  );
}
