import { ConfigError, type NamedOutput } from '../core/errors.js';
import { toJson } from '../core/text.js';

/** Those who gave one answer. */
export interface Position<Output> {
  readonly supporters: readonly NamedOutput<Output>[];
}

/** Picks among the different answers, or gives undefined when it cannot. */
export type Arbiter<Output = unknown> = <P extends Position<Output>>(
  positions: readonly P[],
) => P | undefined | PromiseLike<P | undefined>;

export interface Arbitration<Output> {
  /** Undefined when unresolved. */
  readonly winner: NamedOutput<Output> | undefined;
  readonly supporters: readonly string[];
  readonly dissenters: readonly string[];
  readonly unresolved: boolean;
}

/** Text is compared without regard to case, spacing or a last full stop, and objects whatever their keys' order. */
function canonical(value: unknown): string {
  if (typeof value === 'string')
    return value
      .normalize('NFKC')
      .trim()
      .replace(/\s+/g, ' ')
      .replace(/[.。]$/, '')
      .toLowerCase();
  return JSON.stringify(JSON.parse(toJson(value)), (_key, item: unknown) =>
    typeof item === 'object' && item !== null && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );
}

/** Groups equal answers, in the order in which they first stand. */
export function positionsOf<Output>(
  answers: readonly NamedOutput<Output>[],
  key: (output: Output) => unknown = (output) => output,
): Position<Output>[] {
  const groups = new Map<string, NamedOutput<Output>[]>();
  for (const answer of answers) {
    const id = canonical(key(answer.output));
    groups.set(id, [...(groups.get(id) ?? []), answer]);
  }
  return [...groups.values()].map((supporters) => ({ supporters }));
}

/** Settles answers that may differ. The arbiter is asked only when they do. */
export async function arbitrate<Output>(
  answers: readonly NamedOutput<Output>[],
  arbiter: Arbiter<Output>,
  key?: (output: Output) => unknown,
): Promise<Arbitration<Output>> {
  if (answers.length === 0) throw new ConfigError('INVALID_OPTION', 'arbitrate() needs at least one { name, output }.');
  const positions = positionsOf(answers, key);
  const backers = (positions.length === 1 ? positions[0] : await arbiter(positions))?.supporters ?? [];
  return {
    winner: backers[0],
    supporters: backers.map(({ name }) => name),
    dissenters: answers.filter((answer) => !backers.includes(answer)).map(({ name }) => name),
    unresolved: backers.length === 0,
  };
}

/** The answer with the most supporters. A tie is unresolved. */
export function vote(): Arbiter {
  return (positions) => {
    const [first, second] = [...positions].sort((a, b) => b.supporters.length - a.supporters.length);
    return first?.supporters.length === second?.supporters.length ? undefined : first;
  };
}
