// A plan: the role that writes one, and the code that checks it.

import { role } from '../agents/functions.js';
import { ask } from '../ask/ask.js';
import { instructing } from '../model/wording.js';
import { PLAN_PROBLEM, plannerInstructions, planQuestion } from '../prompts/planner.js';
import type { Schema } from '../values/schema.js';
import { resolveNeeds } from './needs.js';

/** Beyond this, a list of every id would cost more tokens than it saves. */
const MAX_IDS_IN_SCHEMA = 30;
const ID = /^[\w-]{1,40}$/;

export interface PlannedTask<Worker extends string = string> {
  /** Up to 40 letters, digits, `_` or `-`. On spans a task is known by its place in the plan: `t1`, `t2`… */
  readonly id: string;
  readonly worker: Worker;
  /** All that the worker gets as its input. */
  readonly instruction: string;
  /** The ids of the tasks whose results it must see. */
  readonly needs?: readonly string[] | null | undefined;
}

export interface PlanRules {
  readonly workers: readonly string[];
  readonly maxTasks: number;
}

function taskProblems(task: Partial<PlannedTask> | undefined, place: number, workers: readonly string[]): string[] {
  const { id, worker, instruction, needs } = task ?? {};
  return [
    typeof id !== 'string' || !ID.test(id) ? PLAN_PROBLEM.noId(place) : '',
    workers.includes(worker as string) ? '' : PLAN_PROBLEM.noWorker(place, worker, workers),
    typeof instruction !== 'string' || !instruction.trim() ? PLAN_PROBLEM.noInstruction(place) : '',
    Array.isArray(needs ?? []) ? '' : PLAN_PROBLEM.needsNoList(place),
  ].filter(Boolean);
}

export function stepsOf(plan: readonly PlannedTask[]): (PlannedTask & { name: string; needs: readonly string[] })[] {
  return plan.map((task) => ({ ...task, name: task.id, needs: task.needs ?? [] }));
}

/** Why `plan` cannot run, in words for its writer. */
export function planProblems(plan: readonly PlannedTask[], { workers, maxTasks }: PlanRules): string[] {
  if (!Array.isArray(plan)) return [PLAN_PROBLEM.noList];
  if (plan.length < 1 || plan.length > maxTasks) return [PLAN_PROBLEM.size(plan.length, maxTasks)];
  const problems = Array.from(plan).flatMap((task, index) => taskProblems(task, index + 1, workers));
  if (problems.length > 0) return problems;
  const seen = new Set<string>();
  const twice = plan.find(({ id }) => seen.size === seen.add(id).size);
  if (twice) return [PLAN_PROBLEM.sameId(twice.id)];
  const resolved = resolveNeeds(stepsOf(plan));
  return resolved.fault ? [resolved.problem] : [];
}

async function schemaFor({ workers, maxTasks }: PlanRules): Promise<Schema<{ tasks: PlannedTask[] }>> {
  const { z } = await import('zod');
  const id =
    maxTasks > MAX_IDS_IN_SCHEMA ? z.string() : z.enum(Array.from({ length: maxTasks }, (_, n) => `t${n + 1}`));
  const needs = z.array(id).max(maxTasks - 1);
  const task = z.object({ id, worker: z.enum(workers), instruction: z.string().min(1), needs: needs.default([]) });
  return z.object({ tasks: z.array(task).min(1).max(maxTasks) });
}

/** Small models list a task among its own needs. Where it lists all earlier tasks too, it can have meant no other. */
function withoutIdleSelfNeed(task: PlannedTask, index: number, plan: readonly PlannedTask[]): PlannedTask {
  const needs = task.needs ?? [];
  const isIdle = plan.slice(0, index).every(({ id }) => needs.includes(id));
  return isIdle ? { ...task, needs: needs.filter((need) => need !== task.id) } : task;
}

/** The role that plans when the user gives none. */
export function modelPlanner(
  rules: PlanRules,
  instructions: string | undefined,
): (input: unknown) => Promise<PlannedTask[]> {
  let output: Schema<{ tasks: PlannedTask[] }> | undefined;
  return role(
    { name: 'planner', instructions: instructing(plannerInstructions(rules.maxTasks), instructions) },
    async (input) => {
      output ??= await schemaFor(rules);
      return (await ask((input ?? planQuestion()) as object, { output })).tasks.map(withoutIdleSelfNeed);
    },
  );
}
