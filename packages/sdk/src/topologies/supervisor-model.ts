// The supervisor's model: the form of its answer, and the role that asks for it.

import { role } from '../agents/functions.js';
import { ask } from '../ask/ask.js';
import { briefing } from '../prompts/revealed.js';
import type { Assignment, Repeats } from '../prompts/supervisor.js';
import { NO_QUESTION, NO_TASKS, supervisorInstructions, supervisorPrompt } from '../prompts/supervisor.js';
import type { Schema } from '../values/schema.js';

const MAX_TASKS_A_ROUND = 8;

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

export const NO_REPEATS: Repeats = { tasks: [], withdrawn: [] };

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
    .refine((move) => move.action !== 'delegate' || move.tasks.length > 0, NO_TASKS)
    .refine((move) => move.action !== 'ask_user' || Boolean(move.question), NO_QUESTION) as Schema<Move>;
}

/** The role that picks the next move. Until there is a result, `finish` is not in its schema. */
export function supervisorRole(
  model: SupervisorModel,
  hasResults: boolean,
  repeats: Repeats = NO_REPEATS,
): (input: unknown) => Promise<Move> {
  let schema: Promise<Schema<Move>> | undefined;
  return role(
    { name: 'supervisor', instructions: supervisorInstructions(model.mayAskUser, model.instructions) },
    async (input: unknown) => {
      schema ??= moveSchema(model, hasResults, repeats);
      return ask(supervisorPrompt(input === briefing().goal ? undefined : input, hasResults, repeats), {
        output: await schema,
      });
    },
  );
}
