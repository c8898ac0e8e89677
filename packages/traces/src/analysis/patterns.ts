// What the bad runs among many share, and the good ones lack.
import { beyondChance, fisher } from '../query/chance.js';
import { fitsFacts } from '../query/filter.js';
import { findRuns, type Query } from '../query/find.js';
import type { TraceSource, TraceSummary, Work } from '../read/model.js';
import { isLow } from '../read/scores.js';
import { groupBy } from './lists.js';

export interface Trait {
  readonly kind:
    | 'tool_error'
    | 'version'
    | 'model'
    | 'model_error'
    | 'attribute'
    | 'tenant'
    | 'tool'
    | 'no_tool'
    | 'route'
    | 'role';
  /** In words, as in `writer has version v2`. */
  readonly text: string;
}

export interface Pattern extends Trait {
  /** How many of all the bad runs have it, and of all the good ones. */
  readonly bad: number;
  readonly good: number;
  /** False where the runs are too few to rule chance out. */
  readonly isSure: boolean;
  /** Traits of just the same runs, which the data cannot tell from this one. */
  readonly alike: readonly Trait[];
  /** The latest bad run that has it. */
  readonly traceId: string;
}

export interface Patterns {
  readonly bad: number;
  readonly good: number;
  /** Each is found among the runs that those before it leave unexplained. */
  readonly patterns: readonly Pattern[];
}

/** Of traits that the same runs have, the one that says most about a cause comes first. */
const KINDS: readonly Trait['kind'][] = [
  'tool_error',
  'model_error',
  'version',
  'model',
  'attribute',
  'tenant',
  'no_tool',
  'tool',
  'role',
  'route',
];
const MAX_PATTERNS = 5;
/** The chance of a false pattern that is accepted, over all traits. */
const LEVEL = 0.05;
/** A pattern that may be chance is given only if it is this much commoner among the bad runs. */
const MIN_GAP = 0.6;
const OWN_ATTRIBUTE = /^(?:spancast|gen_ai|error|exception|otel)\./;

const trait = (kind: Trait['kind'], text: string): Trait[] => [{ kind, text }];

function traitsOfWork(work: Work): Trait[] {
  const { kind, role = 'the run', name, version, failed } = work;
  if (kind === 'agent') {
    return [
      ...trait('role', `${role} took part`),
      ...(version ? trait('version', `${role} has version ${version}`) : []),
    ];
  }
  if (kind === 'tool') {
    return [
      ...trait('tool', `tool ${name} was called`),
      ...(failed > 0 ? trait('tool_error', `tool ${name} failed`) : []),
    ];
  }
  return [
    ...(version && work.role === undefined ? trait('version', `a prompt has version ${version}`) : []),
    ...trait('model', `${name} was asked`),
    ...trait('model', `${role} asked ${name}`),
    ...(failed > 0 ? trait('model_error', `a call of ${name} failed`) : []),
  ];
}

const toolsOf = ({ work }: TraceSummary): (string | undefined)[] =>
  work.flatMap(({ kind, name }) => (kind === 'tool' ? [name] : []));

function traitsOf(run: TraceSummary, allTools: readonly (string | undefined)[]): Trait[] {
  const route = new Set(run.work.flatMap(({ kind, role }) => (kind === 'agent' ? [role] : [])));
  const called = toolsOf(run);
  // What a failed run never came to is an effect of its failure.
  const omissions = [
    ...(route.size > 1 ? trait('route', `the route is ${[...route].join(' → ')}`) : []),
    ...allTools.flatMap((name) => (called.includes(name) ? [] : trait('no_tool', `tool ${name} was not called`))),
  ];
  return [
    ...run.work.flatMap(traitsOfWork),
    ...(run.tenant === undefined ? [] : trait('tenant', `the tenant is ${run.tenant}`)),
    ...Object.entries(run.attributes).flatMap(([key, value]) =>
      OWN_ATTRIBUTE.test(key) ? [] : trait('attribute', `${key} is ${value}`),
    ),
    ...(run.outcome === 'failed' ? [] : omissions),
  ];
}

export function patternsAmong(bad: readonly TraceSummary[], good: readonly TraceSummary[]): Patterns {
  const all = [...bad, ...good];
  const isBad = new Set(bad);
  const allTools = [...new Set(good.flatMap(toolsOf))];
  const held = all.flatMap((run) => traitsOf(run, allTools).map((one) => ({ trait: one, run })));
  const holders = [...groupBy(held, ({ trait }) => `${trait.kind} ${trait.text}`).values()]
    .map((same) => ({ trait: same[0]?.trait as Trait, runs: [...new Set(same.map(({ run }) => run))] }))
    .filter(({ runs }) => runs.filter((run) => isBad.has(run)).length > 1)
    .sort((a, b) => KINDS.indexOf(a.trait.kind) - KINDS.indexOf(b.trait.kind));
  const candidates = [...groupBy(holders, ({ runs }) => runs.map(({ traceId }) => traceId).join()).values()];

  const left = new Set(all);
  const count = (runs: readonly TraceSummary[]): [bad: number, good: number] => {
    const bad = runs.filter((run) => isBad.has(run)).length;
    return [bad, runs.length - bad];
  };
  const patterns: Pattern[] = [];
  while (patterns.length < MAX_PATTERNS) {
    const [badLeft, goodLeft] = count([...left]);
    const tests = candidates.map(([first, ...others]) => {
      const { trait, runs } = first as (typeof holders)[number];
      const [inBad, inGood] = count(runs.filter((run) => left.has(run)));
      const gap = inBad / badLeft - inGood / goodLeft;
      return { trait, runs, others, gap, p: inBad > 1 && gap > 0 ? fisher(inBad, badLeft, inGood, goodLeft) : 1 };
    });
    const [sure] = beyondChance(tests, LEVEL);
    const best = sure ?? tests.filter(({ gap, p }) => gap >= MIN_GAP && p < 1).sort((a, b) => a.p - b.p)[0];
    if (!best) break;
    const [inBad, inGood] = count(best.runs);
    const { traceId } = best.runs.find((run) => left.has(run)) as TraceSummary;
    const alike = best.others.map(({ trait }) => trait);
    patterns.push({ ...best.trait, bad: inBad, good: inGood, isSure: sure !== undefined, alike, traceId });
    for (const run of best.runs) left.delete(run);
  }
  return { bad: bad.length, good: good.length, patterns };
}

const hasGoneWrong = ({ outcome, scores }: TraceSummary): boolean =>
  outcome === 'failed' || outcome === 'degraded' || scores.some((score) => !score.verdict && isLow(score));

/**
 * Among the runs that `query` admits. Its `outcome` and `score` say which are bad: by default those that failed, are
 * degraded or have a low score. The good ones ended well and are not bad.
 */
export async function patternsIn(
  source: TraceSource,
  { outcome, score, ...query }: Query = {},
): Promise<Patterns & { caveats: string[] }> {
  const { runs, caveats } = await findRuns(source, query);
  const isBad = (run: TraceSummary): boolean =>
    outcome || score ? fitsFacts(run, { outcome, score, forks: true }) : hasGoneWrong(run);
  const good = runs.filter((run) => run.outcome === 'ok' && !isBad(run) && !hasGoneWrong(run));
  return { ...patternsAmong(runs.filter(isBad), good), caveats };
}
