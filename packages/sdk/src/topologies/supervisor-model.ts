// The supervisor's model: what it is told, and the form of its answer.
import { ask } from '../ask/ask.js';
import type { Schema } from '../core/schema.js';
import { role } from '../decorators/functions.js';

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
  readonly name: string;
  readonly workers: readonly string[];
  readonly mayAskUser: boolean;
  readonly instructions: string | undefined;
}

function instructionsFor({ mayAskUser, instructions }: SupervisorModel): string {
  return [
    'You supervise a team of workers. You do none of the work yourself. Choose the next action:',
    '- "delegate": list the tasks to do now, each with the worker that suits it. They run at the same time, so list ' +
      "only tasks that do not need each other's results. Write each task as one full instruction, with the names " +
      'and numbers that it needs. Never repeat a task that already has a result.',
    '- "finish", with no tasks: the results so far cover the whole request.',
    ...(mayAskUser
      ? ['- "ask_user", with a question and no tasks: only the user can supply something that is needed.']
      : []),
    ...(instructions ? ['', instructions] : []),
  ].join('\n');
}

function problemsOf({ action, tasks, question }: Move): string[] {
  if (action === 'delegate' && tasks.length === 0) return ['To delegate, list at least one task.'];
  if (action === 'ask_user' && !question?.trim()) return ['To ask the user, give the question.'];
  return [];
}

/** The role that picks the next move. Until there is a result, `finish` is not in its schema. */
export function supervisorModel(model: SupervisorModel): (input: unknown, mayFinish: boolean) => Promise<Move> {
  const schemas = new Map<boolean, Schema<Move>>();

  async function schemaFor(mayFinish: boolean): Promise<Schema<Move>> {
    const { z } = await import('zod');
    const actions: Move['action'][] = ['delegate'];
    if (mayFinish) actions.push('finish');
    if (model.mayAskUser) actions.push('ask_user');
    const tasks = z.array(z.object({ worker: z.enum(model.workers), task: z.string().min(1) }));
    const schema = z.object({
      action: z.enum(actions),
      tasks: tasks
        .min(actions.length === 1 ? 1 : 0)
        .max(Math.max(MAX_TASKS_A_ROUND, model.workers.length))
        .default([]),
      ...(model.mayAskUser ? { question: z.string().nullish() } : {}),
    }) as Schema<Move>;
    schemas.set(mayFinish, schema);
    return schema;
  }

  return role({ name: model.name, instructions: instructionsFor(model) }, async (input: unknown, mayFinish: boolean) =>
    ask((input ?? 'Choose the next action.') as object, {
      output: schemas.get(mayFinish) ?? (await schemaFor(mayFinish)),
      check: problemsOf,
    }),
  );
}
