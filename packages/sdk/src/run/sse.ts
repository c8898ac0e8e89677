// A run's events as server-sent events. A browser gets the answer, and nothing else unless it is asked for.
import { AbortError, isPause } from '../errors/errors.js';
import { expectFunction, expectKnown, expectNumber, invalid, MAX_DELAY_MS } from '../errors/expect.js';
import { reportFault } from '../scope/faults.js';
import { toJson } from '../values/text.js';
import type { RunEvent, RunResult } from './run.js';

const EXTRAS = ['steps', 'tools', 'drafts', 'unchecked', 'approvals', 'usage'] as const;
const HEARTBEAT_MS = 15_000;
/** An `EventSource` that is left open connects again, which would start the run again. This puts that off for weeks. */
const OPENING = `retry: ${MAX_DELAY_MS}\n\n`;
const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  // Compression and nginx would hold the events back.
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
};

/**
 * How a run is served. Each event's data is one line of JSON. By default a browser gets:
 *
 * - `text`: `{ delta }`. Text that awaits a `check`, a `verify` or a reviewer comes once it has passed, in one piece.
 * - `reset`: `{}`, to drop the text so far.
 * - `done`: `{ output, traceId, degraded }`.
 * - `failed`: `{ traceId }`, and `message` if `explain` gives one.
 *
 * The status is always 200, since it is sent before the run ends. The stream tells an `EventSource` not to connect
 * again for 24 days, because each connection would start and pay for a new run.
 */
export interface SseOptions<Output = unknown> {
  /**
   * What the browser gets besides the answer. Default: nothing.
   *
   * - `steps`, `tools`, `approvals`: the events `step`, `tool` and `approval`.
   * - `drafts`: the events `draft` and `draft-reset`, for text that is not the answer.
   * - `unchecked`: text and drafts before their checks have passed. A reset takes back what is rejected.
   * - `usage`: `usage` in `done`.
   */
  include?: readonly (typeof EXTRAS)[number][];
  /**
   * Awaited before `done` is sent, so that the next request finds the conversation stored. If it throws, `failed` is
   * sent, and the error goes to `onFault`.
   */
  onDone?: (result: RunResult<Output>) => unknown;
  /**
   * Gives the `message` of the `failed` event. An error that it gives none for goes to `onFault`, unless the run was
   * aborted or waits for an approval that the browser was sent.
   */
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
  readonly signal: AbortSignal;
  /** With `held`, text that awaits a check comes only once it has passed. */
  read(held: boolean): AsyncIterable<RunEvent<Output>>;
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

/** The `message` of a `failed` event, if `explain` gives one. */
function explained(error: unknown, explain: SseOptions['explain']): string | undefined {
  const report = (fault: unknown): void => reportFault(fault, 'explain');
  try {
    const message = explain?.(error);
    if (typeof message === 'string') return message;
    // An async one that rejects would end the process.
    Promise.resolve(message).catch(report);
  } catch (fault) {
    report(fault);
  }
  return undefined;
}

/** Whether the run stopped as it was meant to: it was cancelled, or the browser has been asked for an approval. */
function isIntended(error: unknown, signal: AbortSignal, include: readonly string[]): boolean {
  // The run's own code may meet the abort first, and throw an error of its own.
  if (signal.aborted || error instanceof AbortError) return true;
  return isPause(error) && include.includes('approvals');
}

/** Writes `events` until the run has ended. */
async function pump<Output>(
  events: AsyncIterable<RunEvent<Output>>,
  { traceId, signal }: SseSource<Output>,
  { include = [], onDone, explain, heartbeatMs = HEARTBEAT_MS }: SseOptions<Output>,
  write: (text: string) => void,
): Promise<void> {
  const heartbeat = setInterval(write, heartbeatMs, ':\n\n');
  let succeeded = false;
  try {
    for await (const event of events) {
      succeeded = event.type === 'done';
      if (event.type === 'done') await onDone?.(event);
      const text = frameOf(event, include);
      if (text) write(text);
    }
  } catch (error) {
    // An error that comes after the run is in neither its trace nor its `result`, so `explain` is not enough.
    if (succeeded) reportFault(error, 'onDone');
    const message = explained(error, explain);
    if (message === undefined && !succeeded && !isIntended(error, signal, include)) reportFault(error, 'streamed run');
    write(frame('failed', { traceId, message }));
  } finally {
    clearInterval(heartbeat);
  }
}

/** Where the events go. */
interface Sink {
  /** `onLeave` is to be called when the browser leaves. */
  open(onLeave: () => void): void;
  write(text: string): void;
  end(): void;
}

/** Serves the run, and ends `sink`. It never rejects: a request handler often has nobody to catch it. */
async function serve<Output>(
  source: SseSource<Output>,
  options: SseOptions<Output>,
  owner: string,
  sink: Sink,
): Promise<void> {
  let events: AsyncIterable<RunEvent<Output>> | undefined;
  const attempt = (action: () => void): boolean => {
    try {
      action();
      return true;
    } catch (mistake) {
      reportFault(mistake, owner);
      return false;
    }
  };
  // Only the one reader may cancel the run.
  const cancel = (): void => events && source.cancel();
  attempt(() => {
    events = source.read(!(Array.isArray(options?.include) && options.include.includes('unchecked')));
  });
  let writable = attempt(() => sink.open(cancel));
  const write = (text: string): void => {
    writable &&= attempt(() => sink.write(text));
    if (!writable) cancel();
  };
  write(OPENING);
  if (events && attempt(() => checkOptions(options, owner))) await pump(events, source, options, write);
  else {
    cancel();
    write(frame('failed', { traceId: source.traceId }));
  }
  attempt(sink.end);
}

export function sendSse<Output>(
  source: SseSource<Output>,
  response: NodeResponse,
  options: SseOptions<Output>,
): Promise<void> {
  return serve(source, options, 'sendTo()', {
    open(onLeave) {
      if (typeof response?.writeHead !== 'function') {
        throw invalid('sendTo()', 'the response', "Node's ServerResponse (in Fastify: reply.raw)", response);
      }
      // The browser may have left while the handler was loading the conversation.
      if (response.destroyed) onLeave();
      response.once('close', onLeave);
      if (!response.headersSent) response.writeHead(200, HEADERS);
    },
    write(text) {
      if (!response.destroyed && !response.writableEnded) response.write(text);
    },
    // It may be no response at all, which `open` has reported.
    end: () => response?.end?.(),
  });
}

export function sseResponse<Output>(source: SseSource<Output>, options: SseOptions<Output>): Response {
  const encoder = new TextEncoder();
  let cancelled = false;
  let leave: (() => void) | undefined;
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      void serve(source, options, 'toResponse()', {
        open(onLeave) {
          leave = onLeave;
        },
        write: (text) => cancelled || controller.enqueue(encoder.encode(text)),
        end: () => cancelled || controller.close(),
      });
    },
    cancel() {
      cancelled = true;
      leave?.();
    },
  });
  return new Response(body, { headers: HEADERS });
}
