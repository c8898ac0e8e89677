import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Trace, TraceSource, TraceSummary } from '../read/model.js';
import { summarize } from '../read/summary.js';
import { type Catalog, catalogOf, type RunFacts } from './catalog.js';
import { caveatsOf } from './caveats.js';
import { type Filter, fitsFacts, hasAttributes } from './filter.js';
import { wordsOf } from './text.js';

/** A server that searches goes on answering in between. */
const RUNS_AT_ONCE = 1000;

export interface Query extends Filter {
  /** Default: all. */
  limit?: number;
  /** The `next` of the page before. Runs that have come or gone since do not shift the page. */
  after?: string;
  /** Asks a server for its latest 100 traces alone, which is far quicker. */
  recent?: boolean;
  /** Ends a long search. */
  signal?: AbortSignal;
}

export interface Page {
  /** The latest first. */
  readonly runs: TraceSummary[];
  /** Undefined on the last page. */
  readonly next: string | undefined;
  /** How many match from this page on. Undefined where a search for text or attributes stopped at a full page. */
  readonly total: number | undefined;
  /** The ids of all the source's traces, matching or not. */
  readonly storedIds: string[];
  /** What the source is known to lack. */
  readonly caveats: string[];
}

const keyOf = ({ traceId, spanId = '' }: RunFacts): string => traceId + spanId;
const cursorOf = (run: RunFacts): string => `${run.startMs}:${keyOf(run)}`;

function startAfter(runs: readonly RunFacts[], cursor: string): number {
  const [time, id] = cursor.split(':');
  const index = runs.findIndex((run) => keyOf(run) === id || run.startMs < Number(time));
  return index < 0 ? runs.length : index + Number(keyOf(runs[index] as RunFacts) === id);
}

/** The runs that pass `query`, and whether they are all. Where each must be read, it stops once it has `enough`. */
async function select(
  catalog: Catalog,
  query: Query,
  enough = Number.POSITIVE_INFINITY,
): Promise<{ runs: RunFacts[]; isAll: boolean }> {
  const { after, attribute = [], text = '', signal } = query;
  const later = after === undefined ? catalog.runs : catalog.runs.slice(startAfter(catalog.runs, after));
  const takesPlain = query.plain || catalog.runs.every(({ plain, spans }) => plain || spans === 0);
  const fitting = later.filter((run) => (takesPlain || !run.plain) && fitsFacts(run, query));
  const words = wordsOf(text);
  if (words.length + attribute.length === 0) return { runs: fitting, isAll: true };
  const says = words.length > 0 ? catalog.search(words) : () => true;
  const runs: RunFacts[] = [];
  for (const [index, run] of fitting.entries()) {
    if (runs.length >= enough) return { runs, isAll: false };
    if (index % RUNS_AT_ONCE === 0) await yieldToOthers(undefined, { signal });
    const summary = attribute.length > 0 ? catalog.summary(run) : undefined;
    if (attribute.length > 0 && !(summary && hasAttributes(summary, query))) continue;
    if (await says(run)) runs.push(run);
  }
  return { runs, isAll: true };
}

export const catalogFor = (source: TraceSource, { recent, since }: Query): Promise<Catalog> =>
  catalogOf(source, { all: !recent, since });

export async function findRuns(source: TraceSource, query: Query = {}): Promise<Page> {
  const { limit = Number.POSITIVE_INFINITY } = query;
  const catalog = await catalogFor(source, query);
  const { runs, isAll } = await select(catalog, query, limit + 1);
  const page = runs.slice(0, limit);
  const last = runs.length > limit ? page.at(-1) : undefined;
  return {
    runs: page.flatMap((run) => catalog.summary(run) ?? []),
    next: last && cursorOf(last),
    total: isAll ? runs.length : undefined,
    storedIds: catalog.runs.map(({ traceId }) => traceId),
    caveats: caveatsOf(source, catalog.runs, query),
  };
}

/** All that match, the latest first, without their summaries. */
export async function findAll(
  source: TraceSource,
  query: Omit<Query, 'limit'>,
): Promise<{ runs: RunFacts[]; caveats: string[] }> {
  const catalog = await catalogFor(source, query);
  return { runs: (await select(catalog, query)).runs, caveats: caveatsOf(source, catalog.runs, query) };
}

/** One trace as a source, so that a query can be put to it. */
export const onlyTrace = (trace: Trace): TraceSource => ({
  name: trace.traceId,
  list: async () => [summarize(trace)],
  load: async () => trace,
});
