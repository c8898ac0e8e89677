// What every query stands on. The local store answers from its index, and any other source from its list.
import { SpancastError } from '../../../sdk/src/internal.js';
import type { Run } from '../analysis/run.js';
import type { ListOptions, Trace, TraceSource, TraceSummary } from '../read/model.js';
import { runIn } from '../read/split.js';
import { SAID, searchable } from './text.js';

/** What is known of a run without reading its whole summary. */
export type RunFacts = Readonly<
  Pick<
    TraceSummary,
    | 'traceId'
    | 'spanId'
    | 'startMs'
    | 'durationMs'
    | 'outcome'
    | 'stops'
    | 'resumes'
    | 'spans'
    | 'fork'
    | 'plain'
    | 'sampled'
    | 'tenant'
    | 'conversationId'
    | 'agents'
    | 'scores'
    | 'work'
  >
>;

export interface Catalog {
  /** The latest first. */
  readonly runs: readonly RunFacts[];
  /** Those of `runs` whose summaries have runs of their own. */
  readonly shared: readonly RunFacts[];
  /** Undefined for a run that has been pruned since. */
  summary(run: RunFacts): TraceSummary | undefined;
  /** Tells whether all of `words`, which `wordsOf` gave, were said in a run. */
  search(words: readonly string[]): (run: RunFacts) => boolean | Promise<boolean>;
}

export const CATALOG = Symbol('catalog');

export interface Catalogued extends TraceSource {
  [CATALOG]?(): Promise<Catalog>;
}

/** A running application may prune its traces at any time. */
export function loadUnlessGone(source: TraceSource, traceId: string): Promise<Trace | undefined> {
  return source.load(traceId).catch((error) => {
    if (error instanceof SpancastError && error.code === 'TRACE_NOT_FOUND') return undefined;
    throw error;
  });
}

/** The spans of one of a catalog's runs. */
export async function loadListed(source: TraceSource, { traceId, spanId }: RunFacts): Promise<Trace | undefined> {
  const trace = await loadUnlessGone(source, traceId);
  return trace && runIn(trace, spanId);
}

function says({ spans }: Trace, words: readonly string[]): boolean {
  const found = new Set<string>();
  return spans.some(({ attributes, status }) => {
    const texts = [...SAID.map((key) => attributes[key]), status.message].filter((text) => typeof text === 'string');
    const said = searchable(texts.join('\n'));
    for (const word of words) if (said.includes(word)) found.add(word);
    return found.size === words.length;
  });
}

const searchOf =
  (source: TraceSource): Catalog['search'] =>
  (words) =>
  async (run) => {
    const trace = await loadListed(source, run);
    return trace !== undefined && says(trace, words);
  };

async function listed(source: TraceSource, options: ListOptions): Promise<Catalog> {
  const runs = await source.list(options);
  const shared = runs.filter((run) => run.runs);
  return { runs, shared, summary: (run) => run as TraceSummary, search: searchOf(source) };
}

/** With the runs of each shared trace in its place. */
function unshared(catalog: Catalog, source: TraceSource): Catalog {
  if (catalog.shared.length === 0) return catalog;
  const shared = new Set(catalog.shared);
  const runs = catalog.runs.flatMap<RunFacts>((run) => (shared.has(run) && catalog.summary(run)?.runs) || run);
  return {
    runs: runs.sort((a, b) => b.startMs - a.startMs),
    shared: [],
    summary: (run) => (run.spanId === undefined ? catalog.summary(run) : (run as TraceSummary)),
    search(words) {
      const [inTrace, inRun] = [catalog.search(words), searchOf(source)(words)];
      return (run) => (run.spanId === undefined ? inTrace : inRun)(run);
    },
  };
}

/** A resume is a trace of its own, so only a later trace can tell that a run waits no longer. */
function withResumed(catalog: Catalog): Catalog {
  const takenUp = new Set<string>();
  const runs = catalog.runs.map((run) => {
    const { stops, resumes } = run;
    if ((stops ?? resumes) === undefined) return run;
    const isResumed = stops !== undefined && takenUp.has(JSON.stringify([run.tenant, stops]));
    if (resumes !== undefined) takenUp.add(JSON.stringify([run.tenant, resumes]));
    if (!isResumed) return run;
    // A row's facts are getters, which a copy would lack.
    return new Proxy(run, { get: (facts, key) => (key === 'outcome' ? 'resumed' : Reflect.get(facts, key)) });
  });
  function summary(run: RunFacts): TraceSummary | undefined {
    const found = catalog.summary(run);
    return found && run.outcome === 'resumed' ? { ...found, outcome: 'resumed' } : found;
  }
  return { ...catalog, runs, summary };
}

export async function catalogOf(source: Catalogued, options: ListOptions): Promise<Catalog> {
  return withResumed(unshared(await (source[CATALOG]?.() ?? listed(source, options)), source));
}

/** A run with the outcome that a list gives it. A server is searched only for a run that waits, and only for its id. */
export async function asListed(source: TraceSource, run: Run): Promise<Run> {
  const { traceId, stops: runId, startMs: since } = run.summary;
  if (runId === undefined || run.summary.outcome !== 'waiting') return run;
  // A server may give a trace by its id and refuse a search.
  const catalog = await catalogOf(source, { since, runId }).catch(() => undefined);
  const { outcome } = catalog?.runs.find((one) => one.traceId === traceId && one.stops === runId) ?? run.summary;
  return { ...run, summary: { ...run.summary, outcome } };
}
