// What every source does alike: grouping spans into traces, ordering them, and finding one by its id.
import { entryOf, SpancastError } from '../../../sdk/src/internal.js';
import { scoreText } from '../format.js';
import type { Trace, TraceSpan, TraceSummary } from './model.js';
import type { Parsed } from './parse.js';
import { isScore, scoresOn, standing } from './scores.js';

/** A span that was delivered twice counts once. */
export function toTraces({ spans, warnings }: Parsed): Trace[] {
  const traces = new Map<string, Map<string, TraceSpan>>();
  for (const span of spans) entryOf(traces, span.traceId, () => new Map()).set(span.spanId, span);
  return [...traces].map(([traceId, byId]) => ({
    traceId,
    spans: [...byId.values()].sort((a, b) => a.startMs - b.startMs),
    warnings,
  }));
}

/** `summaries` are in the order in which they were written, which settles a tie. */
export function latestFirst<Run extends { startMs: number }>(summaries: Run[]): Run[] {
  return summaries.reverse().sort((a, b) => b.startMs - a.startMs);
}

/** The id that "latest" means, as a list for `pickId`: a real run, else a plain trace, else a fork or a lone score. */
export function latestRun(runs: readonly Pick<TraceSummary, 'traceId' | 'fork' | 'spans' | 'plain'>[]): string[] {
  const isReal = ({ fork, spans }: (typeof runs)[number]): boolean => !fork && spans > 0;
  const run = runs.find((one) => isReal(one) && !one.plain) ?? runs.find(isReal) ?? runs[0];
  return run ? [run.traceId] : [];
}

export function prefixOf(id: string | undefined): string | undefined {
  const prefix = id?.trim().toLowerCase();
  if (prefix === undefined || prefix === 'latest') return undefined;
  if (/^[0-9a-f]{1,32}$/.test(prefix)) return prefix;
  const message = `${JSON.stringify(prefix.slice(0, 80))} is not a trace id. Give up to 32 hexadecimal digits.`;
  throw new SpancastError('INVALID_TRACE_ID', message);
}

export function notFound(prefix: string | undefined, source: string): SpancastError {
  const message = prefix
    ? `No trace in ${source} has an id that starts with ${prefix}. "spancast list" shows those that are there. ` +
      'A run may have been pruned, or never have reached a backend that gets a sample.'
    : `There is no trace in ${source}. Record one with startTelemetry() or "node --import spancast/register".`;
  return new SpancastError('TRACE_NOT_FOUND', message);
}

/** A score can be given to any id, and can outlive its run. */
export function expectRun(trace: Trace): Trace {
  if (!trace.spans.every(isScore)) return trace;
  const scores = standing(trace.spans.flatMap(scoresOn)).map(({ name, value }) => `${name} ${scoreText(value)}`);
  const why = 'Its run was not sampled, has been pruned, or has not arrived yet.';
  throw new SpancastError('TRACE_NOT_FOUND', `Trace ${trace.traceId} has only scores (${scores.join(', ')}). ${why}`);
}

/** The one of `ids` that starts with `prefix`, or the first. */
export function pickId(ids: readonly string[], prefix: string | undefined, source: string): string {
  const matches = prefix === undefined ? ids.slice(0, 1) : ids.filter((id) => id.startsWith(prefix));
  if (matches[0] === undefined) throw notFound(prefix, source);
  if (matches.length === 1) return matches[0];
  const some = `${matches.slice(0, 3).join(', ')}${matches.length > 3 ? ', …' : ''}`;
  const message = `${matches.length} traces in ${source} start with ${prefix} (${some}). Give more of the id.`;
  throw new SpancastError('AMBIGUOUS_TRACE_ID', message);
}
