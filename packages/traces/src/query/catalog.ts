// What every query stands on. The local store answers from its index, and any other source from its list.
import { SpancastError } from '../../../sdk/src/internal.js';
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

export async function catalogOf(source: Catalogued, options: ListOptions): Promise<Catalog> {
  const own = source[CATALOG]?.();
  if (own) return own;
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
