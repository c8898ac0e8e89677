// What the default planner is told, and what any planner is told of a plan that cannot run.
import { own, said } from '../model/wording.js';

export function plannerInstructions(maxTasks: number): string {
  return [
    `You plan work for a team. You do none of it yourself. Split the request into as few tasks as will do it, at most ${maxTasks}.`,
    '- id: t1, t2 and so on, in order.',
    '- worker: the one that suits the task.',
    '- instruction: one full instruction, with the names and numbers that it needs.',
    '- needs: the ids of earlier tasks whose results the worker must see. For t1 it is empty. Tasks that do not ' +
      'need each other run at the same time.',
  ].join('\n');
}

/** For a planner that has no input. */
export const planQuestion = (): string => said(own('Write the plan.'));

/** A task's `place` counts from 1. `graph` words its errors with the last two as well. */
export const PLAN_PROBLEM = {
  noList: 'The plan must be a list of { id, worker, instruction, needs }.',
  size: (tasks: number, maxTasks: number): string => `The plan has ${tasks} tasks. It must have from 1 to ${maxTasks}.`,
  noId: (place: number): string => `Task ${place} needs an id, such as "t${place}".`,
  noWorker: (place: number, worker: unknown, workers: readonly string[]): string =>
    `Task ${place} is for "${worker}", which is no worker. Choose from: ${workers.join(', ')}.`,
  noInstruction: (place: number): string => `Task ${place} has no instruction.`,
  needsNoList: (place: number): string => `Task ${place}: needs must be a list of ids.`,
  sameId: (id: string): string => `Two tasks have the id "${id}". Number them t1, t2 and so on.`,
  unknownNeed: (id: string, need: string, known: string): string =>
    `"${id}" needs "${need}", which does not exist. Choose from: ${known}.`,
  cycle: (path: string): string =>
    `The needs form a cycle: ${path}. Each needs the next, so none can start. Drop one need.`,
};

/** The feedback on a plan that is sent back. */
export const planFeedback = (problems: readonly string[]): string => said(own(problems.join('\n')));
