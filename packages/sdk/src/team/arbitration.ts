// Settles answers that differ, and records how.

import { ConfigError, type NamedOutput } from '../errors/errors.js';
import { expectFunction, expectKnown, invalid } from '../errors/expect.js';
import { currentScope } from '../scope/scope.js';
import { decide } from '../telemetry/decision.js';
import { entryOf } from '../values/collections.js';
import { canonical } from '../values/json.js';
import { shorten, toJson, toText } from '../values/text.js';
import { reviewerBrief } from './team-call.js';

const MAX_POINT_LENGTH = 300;

/** One answer, and all who gave it. */
export interface Position<Output> {
  /** As its first supporter gave it. */
  readonly output: Output;
  readonly supporters: readonly NamedOutput<Output>[];
}

export interface Ruling {
  /** The name of one who gave the winning answer. None leaves the matter unresolved. */
  readonly winner?: string | null | undefined;
  readonly reason?: string | null | undefined;
  /** What is still in dispute, whether or not there is a winner. */
  readonly unresolvedPoints?: readonly string[] | null | undefined;
}

/** Picks among two or more different answers. */
// A type literal: TypeScript then infers `weighted(…)` and `judge(…)` after the debaters beside them.
export type Arbiter<Output = unknown> = {
  (positions: readonly Position<Output>[]): Ruling | PromiseLike<Ruling>;
  /** Recorded on the decision span. Default `rule`. */
  readonly by?: string;
  /** The members that it refers to, so that a topology can refuse a misspelt one when it is built. */
  readonly members?: readonly string[];
};

export interface Arbitration<Output> {
  /** Undefined when unresolved. */
  readonly winner: NamedOutput<Output> | undefined;
  readonly supporters: readonly string[];
  readonly dissenters: readonly string[];
  readonly unresolved: boolean;
  /** The arbiter's own or, with no winner, who holds what, in up to 300 characters for each position. */
  readonly unresolvedPoints: readonly string[];
  readonly reason: string | undefined;
}

export interface ArbitrateOptions<Output> {
  /** The part of an answer that must match. Default: all of it. */
  readonly key?: (output: Output) => unknown;
  /** The question that was answered, for a judge, where it is not the goal. */
  readonly task?: string;
  /** The topology's input, as the question. A model sees it only if the answers' work has sent it to that server. */
  readonly input?: unknown;
}

function plainText(text: string): string {
  return text
    .normalize('NFKC')
    .trim()
    .replace(/\s+/g, ' ')
    .replace(/[.。]$/, '')
    .toLowerCase();
}

/** Text is compared without regard to case, spacing or a last full stop, and objects whatever their keys' order. */
function comparable(value: unknown): string {
  if (typeof value === 'string') return plainText(value);
  return canonical(JSON.parse(toJson(value, plainText)));
}

/**
 * Groups equal answers, in the order in which they first stand. Text is compared without regard to case, spacing or a
 * last full stop, and objects whatever their keys' order.
 */
export function positionsOf<Output>(
  answers: readonly NamedOutput<Output>[],
  key?: (output: Output) => unknown,
): Position<Output>[] {
  const keys = answers.map(({ output }) => (key ? key(output) : output));
  // A key that reads a misspelt field would make every debate unanimous.
  if (key && keys.length > 0 && keys.every((part) => part === undefined)) {
    throw new ConfigError('INVALID_OPTION', '`key` gave undefined for every answer. Return the part to compare.');
  }
  const groups = new Map<string, { output: Output; supporters: NamedOutput<Output>[] }>();
  for (const [index, answer] of answers.entries()) {
    entryOf(groups, comparable(keys[index]), () => ({ output: answer.output, supporters: [] })).supporters.push(answer);
  }
  return [...groups.values()];
}

function listOf<Output>(answers: unknown): readonly NamedOutput<Output>[] {
  const wanted = 'a list of at least one { name, output }, or outputs by name';
  if (typeof answers !== 'object' || answers === null) throw invalid('arbitrate()', 'the answers', wanted, answers);
  const list: NamedOutput<Output>[] = Array.isArray(answers)
    ? answers
    : Object.entries(answers).map(([name, output]) => ({ name, output }));
  if (list.length === 0 || list.some((answer) => typeof answer?.name !== 'string')) {
    throw invalid('arbitrate()', 'the answers', wanted, answers);
  }
  if (new Set(list.map(({ name }) => name)).size < list.length) {
    throw new ConfigError('INVALID_OPTION', 'arbitrate(): two answers have one name. Give each its own.');
  }
  return list;
}

const namesOf = (answers: readonly NamedOutput[]): string[] => answers.map(({ name }) => name);

async function settle<Output>(
  answers: readonly NamedOutput<Output>[],
  positions: readonly Position<Output>[],
  arbiter: Arbiter<Output>,
  key: (output: Output) => unknown = (output) => output,
): Promise<Arbitration<Output>> {
  const ruling = positions.length === 1 ? { winner: answers[0]?.name } : await arbiter(positions);
  if (typeof ruling !== 'object' || ruling === null) {
    throw invalid('arbitrate()', "the arbiter's ruling", '{ winner?, reason?, unresolvedPoints? }', ruling);
  }
  const winner = answers.find(({ name }) => name === ruling.winner);
  if (!winner && (ruling.winner ?? undefined) !== undefined) {
    throw new ConfigError(
      'UNKNOWN_MEMBER',
      `The arbiter's winner must be one of: ${namesOf(answers).join(', ')}. If it asks a model, make that an enum.`,
      { detail: `It chose ${shorten(toJson(ruling.winner), MAX_POINT_LENGTH)}.` },
    );
  }
  const backers = new Set(winner && positions.find(({ supporters }) => supporters.includes(winner))?.supporters);
  const standing = ({ output, supporters }: Position<Output>): string =>
    shorten(`${namesOf(supporters).join(', ')}: ${toText(key(output))}`, MAX_POINT_LENGTH);
  const points = ruling.unresolvedPoints ?? [];
  return {
    winner,
    supporters: namesOf([...backers]),
    dissenters: namesOf(answers.filter((answer) => !backers.has(answer))),
    unresolved: !winner,
    unresolvedPoints: winner || points.length > 0 ? points : positions.map(standing),
    reason: ruling.reason ?? undefined,
  };
}

/**
 * Settles answers that may differ, such as those of `parallel`. The arbiter is asked only when they do. A tie is
 * unresolved, never the first in the list.
 *
 * The span `decide winner` holds the winner, supporters and dissenters and, as content, the reason and the unresolved
 * points.
 */
export function arbitrate<Output>(
  answers: readonly NamedOutput<Output>[],
  arbiter: Arbiter<NoInfer<Output>>,
  options?: ArbitrateOptions<Output>,
): Promise<Arbitration<Output>>;
export function arbitrate<Output>(
  answers: Readonly<Partial<Record<string, Output>>>,
  arbiter: Arbiter<NoInfer<Output>>,
  options?: ArbitrateOptions<Output>,
): Promise<Arbitration<Output>>;
export async function arbitrate<Output>(
  given: unknown,
  arbiter: Arbiter<Output>,
  options: ArbitrateOptions<Output> = {},
): Promise<Arbitration<Output>> {
  const answers = listOf<Output>(given);
  if (typeof arbiter !== 'function') throw invalid('arbitrate()', 'the arbiter', 'vote() or the like', arbiter);
  expectKnown('arbitrate()', options, ['key', 'task', 'input']);
  expectFunction('arbitrate()', 'key', options.key);
  const outer = currentScope();
  const task = options.task ?? outer.brief?.task;
  const scope = { ...outer, role: undefined, brief: reviewerBrief(task, options.input) };
  const { result } = await decide(scope, 'winner', async () => {
    const positions = positionsOf(answers, options.key);
    const result = await settle(answers, positions, arbiter, options.key);
    const by = positions.length > 1 ? arbiter.by : undefined;
    return { ...result, result, by, choice: result.winner?.name ?? 'unresolved' };
  });
  return result;
}
