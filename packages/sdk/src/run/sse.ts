// A run's events as server-sent events. A browser gets the answer, and nothing else unless it is asked for.
import { expectFunction, expectKnown, expectNumber, invalid } from '../core/expect.js';
import { reportFault } from '../core/faults.js';
import { MAX_DELAY_MS } from '../core/settings.js';
import { toJson } from '../core/text.js';
import type { RunResult } from './run.js';
import type { RunEvent } from './stream.js';

const EXTRAS = ['steps', 'tools', 'drafts', 'approvals', 'usage'] as const;
const HEARTBEAT_MS = 15_000;
/** An `EventSource` that is left open connects again, which would start the run again. This puts that off for weeks. */
const OPENING = `retry: ${MAX_DELAY_MS}\n\n`;
const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  // Compression and nginx would hold the events back.
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
};

export interface SseOptions<Output = unknown> {
  /** What the browser gets besides the answer. Default: nothing. */
  include?: readonly (typeof EXTRAS)[number][];
  /** Awaited before `done` is sent: the place to store the conversation. If it throws, `failed` is sent. */
  onDone?: (result: RunResult<Output>) => unknown;
  /** Gives the `message` of the `failed` event. Without it, the browser learns only the trace id. */
  explain?: (error: unknown) => string | undefined;
  /** The time between the comments that keep a proxy from closing the connection. Default 15,000. */
  heartbeatMs?: number;
}

/** What is used of Node's `ServerResponse`. */
export interface NodeResponse {
  readonly headersSent: boolean;
  readonly destroyed: boolean;
  readonly writableEnded: boolean;
  writeHead(status: number, headers: Record<string, string>): unknown;
  write(text: string): unknown;
  end(): unknown;
  once(event: 'close', listener: () => void): unknown;
}

export interface SseSource<Output> {
  readonly traceId: string;
  read(): AsyncIterable<RunEvent<Output>>;
  cancel(): void;
}

function checkOptions<Output>(options: SseOptions<Output>, owner: string): void {
  expectKnown(owner, options, ['include', 'onDone', 'explain', 'heartbeatMs']);
  const { include = [] } = options;
  const wrong = Array.isArray(include) ? include.find((name) => !EXTRAS.includes(name)) : include;
  if (wrong !== undefined) throw invalid(owner, 'include', `a list of any of ${EXTRAS.join(', ')}`, wrong);
  expectFunction(owner, 'onDone', options.onDone);
  expectFunction(owner, 'explain', options.explain);
  expectNumber(owner, 'heartbeatMs', options.heartbeatMs, { min: 1, max: MAX_DELAY_MS });
}

// JSON has no line breaks, so no text can end its event or forge another.
const frame = (name: string, data: object): string => `event: ${name}\ndata: ${toJson(data)}\n\n`;

/** An event as the browser gets it, or nothing. */
function frameOf<Output>(event: RunEvent<Output>, include: readonly string[]): string | undefined {
  const { type: _type, ...data } = event;
  const ifIncluded = (extra: (typeof EXTRAS)[number], name: string): string | undefined =>
    include.includes(extra) ? frame(name, data) : undefined;
  switch (event.type) {
    case 'text':
      return event.final ? frame('text', { delta: event.delta }) : ifIncluded('drafts', 'draft');
    case 'reset':
      return event.final ? frame('reset', {}) : ifIncluded('drafts', 'draft-reset');
    case 'step':
      return ifIncluded('steps', 'step');
    case 'tool':
      return ifIncluded('tools', 'tool');
    case 'approval':
      return ifIncluded('approvals', 'approval');
    case 'done': {
      const { output, traceId, degraded, usage } = event;
      return frame('done', { output, traceId, degraded, usage: include.includes('usage') ? usage : undefined });
    }
  }
}

function explained(error: unknown, explain: SseOptions['explain']): string | undefined {
  try {
    const message = explain?.(error);
    return typeof message === 'string' ? message : undefined;
  } catch (fault) {
    reportFault(fault, 'explain');
    return undefined;
  }
}

/** Writes `events` until the run has ended. It never rejects: a request handler often has nobody to catch it. */
async function pump<Output>(
  events: AsyncIterable<RunEvent<Output>>,
  traceId: string,
  { include = [], onDone, explain, heartbeatMs = HEARTBEAT_MS }: SseOptions<Output>,
  write: (text: string) => void,
): Promise<void> {
  const heartbeat = setInterval(write, heartbeatMs, ':\n\n');
  let succeeded = false;
  try {
    write(OPENING);
    for await (const event of events) {
      succeeded = event.type === 'done';
      if (event.type === 'done') await onDone?.(event);
      const text = frameOf(event, include);
      if (text) write(text);
    }
  } catch (error) {
    // The run's own error is in its trace and its `result`. One that comes after the run is in neither.
    if (succeeded) reportFault(error, 'onDone');
    write(frame('failed', { traceId, message: explained(error, explain) }));
  } finally {
    clearInterval(heartbeat);
  }
}

/** The source's events. A mistake in the call cancels the run, which nobody would read. */
function open<Output>(source: SseSource<Output>, check: () => void): AsyncIterable<RunEvent<Output>> {
  const events = source.read();
  try {
    check();
  } catch (error) {
    source.cancel();
    throw error;
  }
  return events;
}

export function sendSse<Output>(
  source: SseSource<Output>,
  response: NodeResponse,
  options: SseOptions<Output>,
): Promise<void> {
  const events = open(source, () => {
    checkOptions(options, 'sendTo()');
    if (typeof response?.writeHead === 'function') return;
    throw invalid('sendTo()', 'the response', "Node's ServerResponse (in Fastify: reply.raw)", response);
  });
  // The browser may have left while the handler was loading the conversation.
  if (response.destroyed) source.cancel();
  response.once('close', source.cancel);
  if (!response.headersSent) response.writeHead(200, HEADERS);
  const write = (text: string): void => {
    if (!response.destroyed && !response.writableEnded) response.write(text);
  };
  return pump(events, source.traceId, options, write).then(() => void response.end());
}

export function sseResponse<Output>(source: SseSource<Output>, options: SseOptions<Output>): Response {
  const events = open(source, () => checkOptions(options, 'toResponse()'));
  const encoder = new TextEncoder();
  let cancelled = false;
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      const write = (text: string): void => {
        if (!cancelled) controller.enqueue(encoder.encode(text));
      };
      pump(events, source.traceId, options, write).then(() => cancelled || controller.close());
    },
    cancel() {
      cancelled = true;
      source.cancel();
    },
  });
  return new Response(body, { headers: HEADERS });
}
