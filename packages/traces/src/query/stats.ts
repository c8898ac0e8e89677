// Failures, times, cost and scores over many runs. Grouped by day or hour, they are a trend.
import { ConfigError } from '../../../sdk/src/internal.js';
import { groupBy } from '../analysis/lists.js';
import { dateTime } from '../format.js';
import type { TraceSource, Work } from '../read/model.js';
import type { RunFacts } from './catalog.js';
import { beyondChance, differenceOf } from './chance.js';
import { type Filter, isByRole } from './filter.js';
import { findAll, type Query } from './find.js';
import { type Figures, meanOf, Tally } from './tally.js';

/** The chance that a table has any mark which is due to chance alone. */
const LEVEL = 0.05;
/** Every time zone is a whole number of these from UTC. */
const QUARTER_HOUR_MS = 900_000;

/** Runs come in order of time, and wording each one's time would take longer than all the rest. */
function localTime(word: (dateTime: string) => string): (run: RunFacts) => string {
  let [quarter, text] = [Number.NaN, ''];
  return ({ startMs }) => {
    const own = Math.floor(startMs / QUARTER_HOUR_MS);
    if (own !== quarter) [quarter, text] = [own, word(dateTime(startMs))];
    return text;
  };
}

const OF_RUN = {
  tenant: () => (run) => run.tenant,
  conversation: () => (run) => run.conversationId,
  day: () => localTime((time) => time.slice(0, 10)),
  hour: () => localTime((time) => `${time.slice(0, 13)}:00`),
} satisfies Record<string, () => (run: RunFacts) => string | undefined>;

const OF_WORK = { agent: 'agent', role: 'role', version: 'version', model: 'name', tool: 'name' } as const;

export type Grouping = keyof typeof OF_WORK | keyof typeof OF_RUN;
export const GROUPINGS = [...Object.keys(OF_WORK), ...Object.keys(OF_RUN)] as Grouping[];

/** A difference from the role's version before, which chance does not explain. */
export interface VersionChange {
  /** `failed` is a share, `durationMs` the mean time of a step, and `usd` the cost of a run. */
  readonly measure: 'failed' | 'durationMs' | 'usd' | 'score';
  readonly score: string | undefined;
  readonly fromVersion: string;
  /** The means over the runs. */
  readonly from: number;
  readonly to: number;
  readonly better: boolean;
  readonly p: number;
}

export interface StatsGroup extends Figures {
  /** One value for each of `by`. */
  readonly key: readonly (string | undefined)[];
  readonly changes: VersionChange[];
}

export interface Stats {
  /** A version is that of a role, so `role` is added where `version` stands without it. */
  readonly by: readonly Grouping[];
  /** What a group's `count`, failures and times are of. */
  readonly unit: 'run' | 'step' | 'call';
  /** Times and a role's versions in order, and otherwise by name. */
  readonly groups: StatsGroup[];
  /** Of the whole runs. */
  readonly total: Figures;
  /** What the source is known to lack. */
  readonly caveats: readonly string[];
}

/** The kind of work that is counted, or none for whole runs. */
function kindOf(by: readonly Grouping[]): Work['kind'] | undefined {
  if (by.includes('model') && by.includes('tool')) {
    throw new ConfigError('INVALID_OPTION', 'A call is of a model or of a tool. Group by one of the two.');
  }
  if (by.includes('model')) return 'llm';
  if (by.includes('tool')) return 'tool';
  return by.some((name) => name in OF_WORK) ? 'agent' : undefined;
}

type Branch = Map<string | undefined, Branch | Tally>;

/** Finds a group's tally through a tree of maps, which spares a key of text for each piece of work. */
function grouper(by: readonly Grouping[], tallies: Tally[]): (run: RunFacts, work?: Work) => Tally {
  const readers = by.map((name): ((run: RunFacts, work?: Work) => string | undefined) => {
    const field = OF_WORK[name as keyof typeof OF_WORK];
    return field ? (_run, work) => work?.[field] : OF_RUN[name as keyof typeof OF_RUN]();
  });
  const root: Branch = new Map();
  function grow(depth: number, run: RunFacts, work?: Work): Branch | Tally {
    if (depth < readers.length) return new Map();
    const tally = new Tally(readers.map((read) => read(run, work)));
    tallies.push(tally);
    return tally;
  }
  return (run, work) => {
    let found: Branch | Tally = root;
    for (let depth = 0; found instanceof Map; depth++) {
      const branch: Branch = found;
      const value = readers[depth]?.(run, work);
      found = branch.get(value) ?? (branch.set(value, grow(depth + 1, run, work)).get(value) as Branch | Tally);
    }
    return found;
  };
}

function addRun(tally: Tally, run: RunFacts, scores: RunFacts['scores'], work: RunFacts['work']): void {
  const { outcome, durationMs } = run;
  tally.enter(run, scores).time(1, outcome === 'unfinished' ? [] : [durationMs], Number(outcome === 'failed'), scores);
  for (const one of work) tally.charge(one);
}

function tally(runs: readonly RunFacts[], by: readonly Grouping[], filter: Filter): [total: Tally, ...groups: Tally[]] {
  const kind = kindOf(by);
  const total = new Tally([]);
  const tallies: [Tally, ...Tally[]] = [total];
  const tallyOf = grouper(by, tallies);
  const name = kind === 'llm' ? filter.model : kind === 'tool' ? filter.tool : undefined;
  // A role's cost and retries are those of its calls.
  const counts = (work: Work): boolean =>
    (kind === 'agent' || work.kind === kind) && isByRole(work, filter) && (name === undefined || work.name === name);
  // A model call of no role is a step by itself.
  const isCounted = (work: Work): boolean => work.kind === kind || (work.kind === 'llm' && work.role === undefined);
  for (const run of runs) {
    const { work: all, scores } = run;
    addRun(total, run, scores, all);
    if (!kind && by.length > 0) addRun(tallyOf(run), run, scores, all);
    for (const work of all) {
      if (!counts(work)) continue;
      const group = tallyOf(run, work).enter(run, scores);
      group.charge(work);
      if (isCounted(work)) group.time(work.durationsMs.length, work.durationsMs, work.failed, work.verdicts);
    }
  }
  return tallies;
}

type Tallied = { readonly tally: Tally; readonly group: StatsGroup };

function* comparisons(
  before: Tallied,
  after: Tallied,
  at: number,
): Generator<VersionChange & { group: StatsGroup; agrees: boolean }> {
  const [a, b] = [before.tally, after.tally];
  const pairs = [
    ...(['failed', 'durationMs', 'usd'] as const).map(
      (measure) => [measure, undefined, a.samples[measure], b.samples[measure]] as const,
    ),
    ...[...b.scores].map(([name, values]) => ['score', name, a.scores.get(name) ?? [], values] as const),
  ];
  for (const [measure, score, earlier, later] of pairs) {
    if (earlier.length === 0 || later.length === 0) continue;
    const { p, rises } = differenceOf(earlier, later);
    const [from, to] = [meanOf(earlier), meanOf(later)];
    const change = {
      measure,
      score,
      fromVersion: a.key[at] as string,
      from,
      to,
      better: rises === (measure === 'score'),
      p,
    };
    yield { ...change, group: after.group, agrees: rises === to > from };
  }
}

/** Two that work in one run are two prompts, as of roles with no name, and not a change of one. */
function versionBefore(line: readonly Tallied[], index: number): Tallied | undefined {
  const runs = new Set(line[index]?.tally.runs);
  for (let earlier = index - 1; earlier >= 0; earlier--) {
    if (!line[earlier]?.tally.runs.some((run) => runs.has(run))) return line[earlier];
  }
  return undefined;
}

/** Compares each version with the one that was first seen before it, among groups that are otherwise the same. */
function markChanges(sorted: readonly Tallied[], at: number): void {
  const versions = sorted.filter(({ group }) => group.key[at] !== undefined);
  const lines = groupBy(versions, ({ group }) => JSON.stringify(group.key.toSpliced(at, 1)));
  const tests = [...lines.values()].flatMap((line) =>
    line.flatMap((after, index) => {
      const before = index > 0 && versionBefore(line, index);
      return before ? [...comparisons(before, after, at)] : [];
    }),
  );
  // Where a few runs pull the mean the other way, the mark would contradict the figures beside it.
  for (const { group, agrees, ...change } of beyondChance(tests, LEVEL)) if (agrees) group.changes.push(change);
}

function inOrder(tallied: Tallied[], by: readonly Grouping[]): Tallied[] {
  const [role, version] = [by.indexOf('role'), by.indexOf('version')];
  const versionOf = ({ key }: StatsGroup): string => JSON.stringify([key[role], key[version]]);
  const firstSeen = new Map<string, number>();
  for (const { group } of version < 0 ? [] : tallied) {
    firstSeen.set(
      versionOf(group),
      Math.min(group.firstMs as number, firstSeen.get(versionOf(group)) ?? Number.POSITIVE_INFINITY),
    );
  }
  const { compare } = new Intl.Collator('en', { numeric: true });
  const ranked = tallied.map((one) => ({ ...one, sinceMs: firstSeen.get(versionOf(one.group)) ?? 0 }));
  return ranked.sort((a, b) => {
    for (const at of by.keys()) {
      const order =
        (at === version ? a.sinceMs - b.sinceMs : 0) || compare(a.group.key[at] ?? '', b.group.key[at] ?? '');
      if (order) return order;
    }
    return 0;
  });
}

/** A filter by agent, role or version also keeps the others' work out of the groups. */
export async function statsOf(
  source: TraceSource,
  groupings: readonly Grouping[],
  query: Omit<Query, 'limit' | 'after'> = {},
): Promise<Stats> {
  const by = groupings.flatMap((name): Grouping[] =>
    name === 'version' && !groupings.includes('role') ? ['role', name] : [name],
  );
  const kind = kindOf(by);
  const { runs, caveats } = await findAll(source, query);
  const [total, ...tallies] = tally(runs, by, query);
  const tallied = inOrder(
    tallies.map((tally) => ({ tally, group: { key: tally.key, ...tally.figures(), changes: [] } })),
    by,
  );
  if (by.includes('version')) markChanges(tallied, by.indexOf('version'));
  const unit = kind === undefined ? 'run' : kind === 'agent' ? 'step' : 'call';
  return { by, unit, groups: tallied.map(({ group }) => group), total: total.figures(), caveats };
}
