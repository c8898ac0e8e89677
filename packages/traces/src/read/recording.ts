// Puts a recording together from the spans of a trace.

import {
  ATTR,
  CONTENT,
  checkVersion,
  damaged,
  entryOf,
  expectKnown,
  expectText,
  FORMAT,
  isFields,
  keyOf,
  latestCalls,
  openRecording,
  parseJson,
  parseKey,
  REQUEST_ON_SPAN,
  type RecordedCall,
  type Recording,
  RecordingError,
  type SpanPart,
  toolShapes,
  withBlobs,
} from '../../../sdk/src/internal.js';
import type { Trace, TraceSpan } from './model.js';
import type { ServerOptions } from './server-source.js';
import { openTraces } from './source.js';

export interface LoadRecordingOptions extends ServerOptions {
  /** A store's folder, a file of OTLP JSON or Jaeger JSON, or the URL of Jaeger or Tempo. Default: the local store. */
  from?: string;
  /** One run of a trace that has several. By default they are joined, unless their tenants differ. */
  runId?: string;
}

const USE_A_STORE = 'configure({ recordings }) keeps whole recordings, whatever happens to the spans.';

const refusal = (code: string, { traceId }: TraceSpan | Trace, why: string): RecordingError =>
  new RecordingError(code, `Trace ${traceId} cannot be replayed: ${why}`);

const noContent = (trace: TraceSpan | Trace): RecordingError =>
  refusal(
    'RECORDING_NO_CONTENT',
    trace,
    'it was made or exported without content. startTelemetry() keeps content in the local store, and exports it only ' +
      `with content: 'all'. "spancast export" needs --content. ${USE_A_STORE}`,
  );

const cutShort = (span: TraceSpan | Trace, why: string): RecordingError =>
  refusal('RECORDING_INCOMPLETE', span, `it is cut short. ${why} ${USE_A_STORE}`);

function contentOf(span: TraceSpan, key: string): unknown {
  const text = span.attributes[key];
  const json = typeof text === 'string' ? parseJson(text) : undefined;
  if (json !== undefined) return json;
  throw cutShort(span, `An attribute of span ${span.spanId} is missing or was cut, as by a backend's limit on length.`);
}

function partOf(span: TraceSpan): SpanPart {
  const part = contentOf(span, CONTENT.recording);
  const what = `The recording in trace ${span.traceId}`;
  checkVersion(isFields(part) ? part.version : undefined, what);
  if (!Number.isInteger((part as SpanPart).order)) throw damaged(what, `span ${span.spanId} has no place in it`);
  return part as SpanPart;
}

/** Fills in what a model's request has left to its span's other attributes. */
function complete(request: Record<string, unknown>, span: TraceSpan, version: number): void {
  for (const [name, key] of Object.entries(REQUEST_ON_SPAN)) {
    const items = request[name];
    if (items !== true && !(Array.isArray(items) && items.includes(true))) continue;
    const onSpan = contentOf(span, key) as unknown[];
    request[name] = items === true ? onSpan : items.map((item, index) => (item === true ? onSpan[index] : item));
  }
  if (request.tools !== true) return;
  const tools = contentOf(span, CONTENT.toolDefinitions);
  request.tools = version > 1 && Array.isArray(tools) ? toolShapes(tools) : tools;
}

function callOf(span: TraceSpan): Omit<SpanPart, 'call'> & { call: RecordedCall } {
  const { attributes, spanId } = span;
  if (attributes[ATTR.redacted]) {
    const why = `its content was redacted (first in span ${spanId}), so a replay would not be of what happened.`;
    throw refusal('RECORDING_REDACTED', span, `${why} ${USE_A_STORE}`);
  }
  if (attributes[ATTR.contentCut]) throw cutShort(span, `Span ${spanId} had more content than a span may hold.`);
  if (!(CONTENT.recording in attributes)) throw noContent(span);
  const { call = {}, effect, ...part } = partOf(span);
  const [key = '', ending] = Object.entries(call ?? {})[0] ?? [];
  const [[id, idempotent] = []] = Object.entries(effect ?? {});
  const found = {
    ...parseKey(key),
    ...ending,
    effect: effect && { id, idempotent: idempotent ?? undefined },
  } as RecordedCall;
  const { kind, request } = found;
  if (kind === 'model' && isFields(request)) complete(request, span, part.version);
  return { ...part, call: found };
}

const destinationOf = ({ attributes }: TraceSpan) => ({
  name: String(attributes[ATTR.requestModel]),
  provider: String(attributes[ATTR.provider]),
  address: attributes[ATTR.serverAddress] as string | undefined,
  port: attributes[ATTR.serverPort] as number | undefined,
});

/** `spans` are those of a run's calls, in the order in which they began. */
function placesOf(spans: readonly TraceSpan[], trace: Trace): Recording['spans'] {
  const agents = new Set(
    trace.spans.filter(({ attributes }) => attributes[ATTR.kind] === 'agent').map(({ spanId }) => spanId),
  );
  const parents = new Map(trace.spans.map(({ spanId, parentId }) => [spanId, parentId]));
  const places: Record<string, NonNullable<Recording['spans']>[string]> = {};
  // A call that moved to a fallback has several spans, and one key.
  const begun = new Map<string, Map<string, number>>();
  for (const span of spans) {
    const call = parseKey(Object.keys(partOf(span).call ?? {})[0] ?? '');
    const [key, where] = [keyOf(call), `${call.kind} ${call.path}`];
    const there = begun.get(where) ?? new Map<string, number>();
    const place = { key, nth: there.get(key) ?? there.size };
    begun.set(where, there.set(key, place.nth));
    const { spanId } = span;
    if (call.kind === 'tool') places[spanId] = place;
    if (call.kind === 'model') places[spanId] = { ...place, sentTo: destinationOf(span) };
    let agent = call.kind === 'model' ? parents.get(spanId) : undefined;
    for (let left = parents.size; agent && !agents.has(agent) && left > 0; left--) agent = parents.get(agent);
    if (agent) places[agent] ??= { ...place, isAgent: true };
  }
  return places;
}

/** A remote job's recording begins at its consumer span. */
const isRoot = ({ attributes, spanKind }: TraceSpan): boolean => ATTR.runRoot in attributes || spanKind === 'consumer';

function recordingOfRun(trace: Trace, runId: string, spans: readonly TraceSpan[]): Recording {
  const root = spans.findLast(isRoot);
  const found = spans.filter((span) => !isRoot(span)).map(callOf);
  if (root && !(CONTENT.recording in root.attributes)) throw noContent(trace);
  const end = root && partOf(root);
  const { run = {}, order: made = 0 } = end ?? {};
  const { version, origin, hasConversation } = (end ?? found[0]) as Omit<SpanPart, 'call'>;
  const orders = new Set(found.map(({ order }) => order));
  // Where the process died, the last few calls may be missing in any order. A damaged line may have held any.
  const expected = root ? made : trace.warnings.length > 0 ? orders.size : 0;
  const present = [...orders].filter((order) => order < expected).length;
  if (present < expected) {
    throw cutShort(trace, `The spans of ${expected - present} of its calls were dropped or cannot be read.`);
  }
  const first = (root ?? spans[0]) as TraceSpan;
  const { outcome, timedOut, budgets } = run;
  const wasCutOff = outcome === undefined || outcome === 'failed' || outcome === 'cancelled';
  return {
    format: FORMAT,
    version,
    origin,
    // Version 1 promised to run such an effect again, with its key.
    lacksStarts: (version > 1 && wasCutOff) || undefined,
    runId,
    traceId: trace.traceId,
    spanId: first.spanId,
    tenant: first.attributes[ATTR.tenant] as string | undefined,
    conversationId: hasConversation ? first.attributes[ATTR.conversationId]?.toString() : undefined,
    lacksHistory: !root || root.attributes[ATTR.redacted] ? true : undefined,
    // No call was redacted, so the calls stand even if the run's input or output does not.
    ...(root?.attributes[ATTR.redacted] ? { outcome, timedOut, budgets } : run),
    calls: latestCalls(found.sort((a, b) => a.order - b.order).map(({ call }) => call)),
  };
}

/** The spans of each recorded run, without the runs that another one started, such as a remote worker's. */
function outerRuns({ spans }: Trace, wanted: string | undefined): Map<string, TraceSpan[]> {
  const runs = new Map<string, TraceSpan[]>();
  for (const span of spans) {
    const id = span.attributes[ATTR.recordingId];
    if (id === undefined) continue;
    const own = entryOf(runs, String(id), () => []);
    own.push(span);
  }
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  const isInner = (runId: string, own: TraceSpan[]): boolean => {
    const seen = new Set<TraceSpan>();
    for (let span = own[0]; span && !seen.has(span); span = byId.get(span.parentId ?? '')) {
      seen.add(span);
      const other = span.attributes[ATTR.recordingId] ?? span.attributes[ATTR.runId];
      if (other !== runId && runs.has(String(other))) return true;
    }
    return false;
  };
  return new Map([...runs].filter(([id, own]) => (wanted === undefined ? !isInner(id, own) : id === wanted)));
}

/** As if one run had made all the calls, as it will when the code that started them is replayed. */
function join(recordings: readonly Recording[]): Recording {
  const before = new Map<string, number>();
  const calls = recordings.flatMap((recording) => {
    const placeOf = ({ kind, hash, path }: RecordedCall): string => `${kind} ${hash} ${path}`;
    const own = recording.calls.map((call) => ({ ...call, n: call.n + (before.get(placeOf(call)) ?? 0) }));
    for (const call of own) before.set(placeOf(call), Math.max(before.get(placeOf(call)) ?? 0, call.n + 1));
    return own;
  });
  return {
    ...(recordings[0] as Recording),
    runIds: recordings.map(({ runId }) => runId),
    outcome: recordings.at(-1)?.outcome,
    output: undefined,
    timedOut: recordings.some(({ timedOut }) => timedOut) || undefined,
    calls,
  };
}

/** Spans only refer to attachments and bytes. An input or an output that lacks its own is left out, as a large one is. */
function withFiles({ input, output, ...needed }: Recording, trace: Trace): unknown {
  const missing = cutShort(
    trace,
    'It has an attachment or bytes, which only the local store keeps, until it is pruned.',
  );
  const whole = (json: unknown): object =>
    withBlobs(json, (id) => {
      const text = trace.blob?.(id);
      if (text === undefined) throw missing;
      return text;
    }) as object;
  const optional = Object.entries({ input, output }).flatMap(([key, value]) => {
    try {
      return value === undefined ? [] : [[key, whole(value)]];
    } catch (error) {
      if (error === missing) return [];
      throw error;
    }
  });
  return { ...whole(needed), ...Object.fromEntries(optional) };
}

export function recordingOf(trace: Trace, runId?: string): Recording {
  const runs = outerRuns(trace, runId);
  if (runs.size === 0) {
    const others = [...outerRuns(trace, undefined).keys()].map((id) => JSON.stringify(id));
    if (others.length > 0) {
      throw refusal('RECORDING_NOT_FOUND', trace, `it has no run ${JSON.stringify(runId)}, but ${others.join(', ')}.`);
    }
    if (trace.spans.some(({ attributes }) => attributes[ATTR.sampled] === false)) {
      throw refusal(
        'RECORDING_NO_CONTENT',
        trace,
        `a sampler dropped it, so it was kept without content. ${USE_A_STORE}`,
      );
    }
    if (trace.spans.some(({ attributes }) => ATTR.runId in attributes)) throw noContent(trace);
    throw refusal('NOT_A_RECORDING', trace, 'it holds no Spancast run. Make the calls in a role, or inside run().');
  }
  const tenants = [...runs].map(([id, [span]]) => [id, span?.attributes[ATTR.tenant]] as const);
  if (new Set(tenants.flatMap(([, tenant]) => tenant ?? [])).size > 1) {
    const each = tenants.map(([id, tenant]) => `${JSON.stringify(id)} (${tenant ?? 'no tenant'})`).join(', ');
    throw refusal(
      'RECORDING_FOREIGN',
      trace,
      `it holds the runs of several tenants. Name one with --run or runId: ${each}.`,
    );
  }
  const recordings = [...runs].map(([id, spans]) => recordingOfRun(trace, id, spans));
  const recording = recordings.length > 1 ? join(recordings) : recordings[0];
  // As a store would give it: with no key that is undefined.
  const whole = withFiles(JSON.parse(JSON.stringify(recording)), trace);
  const opened = openRecording(whole, `The recording in trace ${trace.traceId}`);
  const ofCalls = trace.spans.filter((span) => runs.has(String(span.attributes[ATTR.recordingId])) && !isRoot(span));
  return Object.defineProperty(opened, 'spans', { get: () => placesOf(ofCalls, trace) });
}

/**
 * The recording of the trace whose id starts with `traceId`, or of the latest, for `replay` or `resume`. A trace in a
 * file, Jaeger or Tempo needs `content: 'all'`, and a backend that does not cut attributes.
 */
export async function loadRecording(traceId?: string, options: LoadRecordingOptions = {}): Promise<Recording> {
  const owner = 'loadRecording()';
  expectText(owner, 'the trace id', traceId);
  expectKnown(owner, options, ['from', 'runId', 'headers', 'timeoutMs']);
  const { from, runId, ...server } = options;
  expectText(owner, 'runId', runId);
  return recordingOf(await openTraces(from, server).load(traceId), runId);
}
