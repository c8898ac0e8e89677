// Work in parts, some of which may fail: what `parallel`, `each`, `graph` and `planned` share.
import { ConfigError, type NamedOutput } from '../errors/errors.js';
import { type Failure, IncompleteError } from '../team/errors.js';
import type { Team } from '../team/team.js';
import { together } from '../team/together.js';

const NAMES_LISTED = 10;

/** Names for a message, however many there are. */
export function listed(names: readonly string[], separator = ', '): string {
  const more = names.length - NAMES_LISTED;
  return names.slice(0, NAMES_LISTED).join(separator) + (more > 0 ? ` and ${more} more` : '');
}

export function byName(results: readonly (NamedOutput | undefined)[]): Record<string, unknown> {
  return Object.fromEntries(present(results).map(({ name, output }) => [name, output]));
}

/** `'best'` is the parts that were finished, which cannot stand for what `joiner` would have made of them. */
export function refuseBest(owner: string, joiner: string, onExhausted: unknown): void {
  if (onExhausted !== 'best') return;
  throw new ConfigError(
    'INVALID_OPTION',
    `${owner}: with ${joiner}, onExhausted cannot be 'best'. Give (error) => output: the finished parts are error.best.`,
  );
}

/** Each part's result or failure, at its declared place. */
interface Books {
  readonly finished: (NamedOutput | undefined)[];
  readonly failed: (Failure | undefined)[];
}

interface PartsOptions {
  readonly concurrency: number | undefined;
  /** Makes the topology's `best` of the parts that are finished. */
  readonly best: (finished: readonly (NamedOutput | undefined)[]) => unknown;
}

interface Part {
  readonly name: string;
}

/** `needed` holds the results of the part's needs, in the order in which it lists them. */
type Work<P> = (part: P, index: number, needed: readonly NamedOutput[]) => Promise<unknown>;

export function present<T>(list: readonly (T | undefined)[]): T[] {
  return list.filter((item) => item !== undefined);
}

function openBooks(team: Team, count: number, best: PartsOptions['best']): Books {
  const finished: Books['finished'] = Array.from({ length: count });
  team.setBest(() => (finished.some(Boolean) ? best(finished) : undefined));
  return { finished, failed: Array.from({ length: count }) };
}

/** Runs parts that do not need each other. It stops them all as soon as `minSuccess` is out of reach. */
export async function runIndependent<P extends Part>(
  team: Team,
  parts: readonly P[],
  work: (part: P, index: number) => Promise<unknown>,
  { concurrency, minSuccess, best }: PartsOptions & { readonly minSuccess: number | undefined },
): Promise<Books['finished']> {
  const { finished, failed } = openBooks(team, parts.length, best);
  let failures = 0;
  const run = async (part: P, index: number): Promise<void> => {
    finished[index] = { name: part.name, output: await work(part, index) };
  };
  const onError = (error: unknown, { name }: P, index: number): void => {
    if (minSuccess === undefined) throw error;
    failed[index] = { name, error };
    if (parts.length - ++failures >= minSuccess) return;
    throw new IncompleteError(
      `In "${team.name}", ${failures} of ${parts.length} failed, so fewer than minSuccess (${minSuccess}) can ` +
        'succeed. Fix the cause, lower minSuccess, or set onExhausted.',
      { reason: 'min_success', results: present(finished), failures: present(failed) },
    );
  };
  await together(parts, run, { concurrency, onError });
  if (failures > 0) team.degrade();
  return finished;
}

/** Starts each step the moment its needs are done. After a failure its dependants are skipped and the others finish. */
export async function runSteps<P extends Part>(
  team: Team,
  steps: readonly P[],
  work: Work<P>,
  { concurrency, needs, best }: PartsOptions & { readonly needs: readonly (readonly number[])[] },
): Promise<Books['finished']> {
  const { finished, failed } = openBooks(team, steps.length, best);
  const run = async (step: P, index: number): Promise<void> => {
    const needed = (needs[index] ?? []).map((need) => finished[need] as NamedOutput);
    finished[index] = { name: step.name, output: await work(step, index, needed) };
  };
  const onError = (error: unknown, { name }: P, index: number): void => {
    failed[index] = { name, error };
  };
  await together(steps, run, { concurrency, needs, onError });
  const failures = present(failed);
  if (failures.length === 0) return finished;
  const skipped = steps.filter((_, index) => !finished[index] && !failed[index]).map(({ name }) => name);
  throw new IncompleteError(
    `In "${team.name}", ${failures.length} of ${steps.length} steps failed and ${skipped.length} could not start. ` +
      'This error holds the results of the others. Fix the cause, or set onExhausted.',
    { reason: 'step_failed', results: present(finished), failures, skipped },
  );
}
