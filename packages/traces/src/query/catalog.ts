// What every query stands on. The local store answers from its index, and any other source from its list.
import { SpancastError } from '../../../sdk/src/internal.js';
import type { Run } from '../analysis/run.js';
import type { ListOptions, Trace, TraceSource, TraceSummary } from '../read/model.js';
import { SAID, searchable } from './text.js';

/** What is known of a run without reading its whole summary. */
export type RunFacts = Readonly<
  Pick<
    TraceSummary,
    | 'traceId'
    | 'startMs'
    | 'durationMs'
    | 'outcome'
    | 'stops'
    | 'resumes'
    | 'spans'
    | 'fork'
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
  /** Undefined for a run that has been pruned since. */
  summary(traceId: string): TraceSummary | undefined;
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

function says({ spans }: Trace, words: readonly string[]): boolean {
  const found = new Set<string>();
  return spans.some(({ attributes, status }) => {
    const texts = [...SAID.map((key) => attributes[key]), status.message].filter((text) => typeof text === 'string');
    const said = searchable(texts.join('\n'));
    for (const word of words) if (said.includes(word)) found.add(word);
    return found.size === words.length;
  });
}

async function listed(source: TraceSource, options: ListOptions): Promise<Catalog> {
  const runs = await source.list(options);
  const byId = new Map(runs.map((run) => [run.traceId, run]));
  return {
    runs,
    summary: (traceId) => byId.get(traceId),
    search:
      (words) =>
      async ({ traceId }) => {
        const trace = await loadUnlessGone(source, traceId);
        return trace !== undefined && says(trace, words);
      },
  };
}

/** A resume is a trace of its own, so only a later trace can tell that a run waits no longer. */
function withResumed(catalog: Catalog): Catalog {
  const takenUp = new Set<string>();
  const resumed = new Set<string>();
  const runs = catalog.runs.map((run) => {
    const { stops, resumes } = run;
    if ((stops ?? resumes) === undefined) return run;
    const isResumed = stops !== undefined && takenUp.has(JSON.stringify([run.tenant, stops]));
    if (resumes !== undefined) takenUp.add(JSON.stringify([run.tenant, resumes]));
    if (!isResumed) return run;
    resumed.add(run.traceId);
    // A row's facts are getters, which a copy would lack.
    return new Proxy(run, { get: (facts, key) => (key === 'outcome' ? 'resumed' : Reflect.get(facts, key)) });
  });
  function summary(traceId: string): TraceSummary | undefined {
    const found = catalog.summary(traceId);
    return found && resumed.has(traceId) ? { ...found, outcome: 'resumed' } : found;
  }
  return { ...catalog, runs, summary };
}

export async function catalogOf(source: Catalogued, options: ListOptions): Promise<Catalog> {
  return withResumed(await (source[CATALOG]?.() ?? listed(source, options)));
}

/** A run with the outcome that a list gives it. A server is searched only for a run that waits, and only for its id. */
export async function asListed(source: TraceSource, run: Run): Promise<Run> {
  const { traceId, stops: runId, startMs: since } = run.summary;
  if (runId === undefined) return run;
  // A server may give a trace by its id and refuse a search.
  const catalog = await catalogOf(source, { since, runId }).catch(() => undefined);
  const { outcome } = catalog?.summary(traceId) ?? run.summary;
  return { ...run, summary: { ...run.summary, outcome } };
}
