// Checks what steps need of each other, in time linear in steps and needs.

import { PLAN_PROBLEM } from '../prompts/planner.js';
import { countIn } from '../values/collections.js';
import { listed } from './parts.js';

export interface Needing {
  readonly name: string;
  readonly needs: readonly string[];
}

export type Resolved =
  | { readonly needs: readonly (readonly number[])[]; readonly fault?: undefined }
  | { readonly fault: 'UNKNOWN_MEMBER' | 'CYCLE'; readonly problem: string };

/** A cycle as indexes, with the first at the end again. It keeps its own stack: a chain may be 10,000 long. */
function findCycle(needs: readonly (readonly number[])[]): number[] | undefined {
  const cleared = new Set<number>();
  const path: number[] = [];
  /** For each step on the path, how many of its needs have been followed. */
  const followed = new Map<number, number>();
  for (let root = 0; root < needs.length; root++) {
    if (!cleared.has(root)) path.push(root);
    for (let step = path.at(-1); step !== undefined; step = path.at(-1)) {
      const count = countIn(followed, step);
      const need = needs[step]?.[count];
      if (need === undefined) cleared.add(path.pop() as number);
      else if (cleared.has(need)) continue;
      else if (followed.has(need)) return [...path.slice(path.indexOf(need)), need];
      else path.push(need);
    }
  }
  return undefined;
}

/** Each step's needs as indexes, or why the steps cannot all run. */
export function resolveNeeds(steps: readonly Needing[]): Resolved {
  const places = new Map(steps.map(({ name }, index) => [name, index]));
  for (const { name, needs } of steps) {
    const missing = needs.find((need) => !places.has(need));
    if (missing === undefined) continue;
    return { fault: 'UNKNOWN_MEMBER', problem: PLAN_PROBLEM.unknownNeed(name, missing, listed([...places.keys()])) };
  }
  const needs = steps.map((step) => [...new Set(step.needs)].map((need) => places.get(need) as number));
  const cycle = findCycle(needs)?.map((index) => steps[index]?.name as string);
  if (!cycle) return { needs };
  return { fault: 'CYCLE', problem: PLAN_PROBLEM.cycle(listed(cycle, ' → ')) };
}
