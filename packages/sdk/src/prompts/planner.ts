// What the default planner is told.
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
