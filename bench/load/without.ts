// Soaks a copy of Spancast that lacks a guard, and sees whether the checks notice.
import { CHECKS } from './checks.js';
import { GUARDS, type Guard } from './guards.js';
import { evenly } from './plan.js';
import { table } from './report.js';
import { soak } from './soak.js';

/** Most of such a soak's time is spent waiting, for a stalled reply or a lease. */
const SOAKS_AT_ONCE = 4;

export function guardsNamed(names: string): [name: string, guard: Guard][] {
  if (names === 'all') return Object.entries(GUARDS);
  return names.split(',').map((name) => {
    const guard = Object.hasOwn(GUARDS, name) && GUARDS[name];
    if (guard) return [name, guard];
    throw new Error(`--without: there is no guard "${name}". Give all, or some of ${Object.keys(GUARDS).join(', ')}.`);
  });
}

/** With `control` the guards stay in, and the same soaks must break nothing. */
export async function without(
  guards: readonly [string, Guard][],
  { seed, control }: { seed: number; control: boolean },
): Promise<{ markdown: string; failures: string[] }> {
  const [rows, failures] = [guards.map((): string[][] => []), [] as string[]];
  const waiting = guards.entries();
  const lane = async (): Promise<void> => {
    for (const [index, [name, guard]] of waiting) {
      const { what, breaks, kinds, jobs = 200, faults = [], seats = ['plain'] } = guard;
      const patches = control ? [] : guard.patches;
      const evidence = await soak({ jobs, atOnce: 40, seed, shares: evenly(kinds), faults, seats, patches });
      for (const check of breaks) {
        const { broken, found } = CHECKS[check].judge(evidence);
        console.error(`${name}: "${check}" found ${broken} broken, in ${Math.round(evidence.seconds)} s`);
        rows[index]?.push([`\`${name}\`: ${what}`, CHECKS[check].promise, broken > 0 ? 'broken' : 'held', found]);
        if (broken > 0 === control)
          failures.push(`${name}: the check "${check}" ${control ? 'failed' : 'did not fail'}.`);
      }
    }
  };
  await Promise.all(Array.from({ length: SOAKS_AT_ONCE }, lane));
  return {
    markdown: table([control ? 'guard left in' : 'guard taken out', 'promise', 'result', 'found'], rows.flat()),
    failures,
  };
}
