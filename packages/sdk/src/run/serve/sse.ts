// A run's events as server-sent events. A browser gets the answer, and nothing else unless it is asked for.
import { AbortError, isPause } from '../../errors/errors.js';
import { invalid } from '../../errors/expect.js';
import { reportFault } from '../../scope/faults.js';
import { isRefusal } from '../guard.js';
import { plainEvents } from './plain-events.js';
import {
  checkOptions,
  includes,
  type Protocol,
  type ServedEvent,
  type SseOptions,
  type SseSource,
} from './protocol.js';
import { UiStream } from './ui-stream.js';

const HEARTBEAT_MS = 15_000;
const HEADERS = {
  'content-type': 'text/event-stream; charset=utf-8',
  // Compression and nginx would hold the events back.
  'cache-control': 'no-cache, no-transform',
  'x-accel-buffering': 'no',
};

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

/** Whether the run stopped as it was meant to: it was cancelled or refused, or the browser has been asked for an approval. */
function isIntended(error: unknown, signal: AbortSignal, include: readonly string[]): boolean {
  // The run's own code may meet the abort first, and throw an error of its own.
  if (signal.aborted || error instanceof AbortError || isRefusal(error)) return true;
  return isPause(error) && include.includes('approvals');
}

/** A turn that cannot be written, as with arguments that are nested too deep, must still end with a failure. */
function lastWords<Output>(protocol: Protocol<Output>, error: unknown, message: string | undefined): string {
  try {
    return protocol.failed(error, message);
  } catch (fault) {
    reportFault(fault, 'streamed run');
    return protocol.failed(undefined, undefined);
  }
}

/** Writes `events` until the run has ended. */
async function pump<Output>(
  events: AsyncIterable<ServedEvent<Output>>,
  { signal }: SseSource<Output>,
  protocol: Protocol<Output>,
  { include = [], onDone, explain, heartbeatMs = HEARTBEAT_MS }: SseOptions<Output>,
  write: (text: string) => void,
): Promise<void> {
  const heartbeat = setInterval(write, heartbeatMs, ':\n\n');
  let succeeded = false;
  try {
    for await (const event of events) {
      succeeded = event.type === 'done';
      if (event.type === 'done') await onDone?.(event);
      const text = protocol.event(event);
      if (text) write(text);
    }
  } catch (error) {
    // An error that comes after the run is in neither its trace nor its `result`, so `explain` is not enough.
    if (succeeded) reportFault(error, 'onDone');
    const message = explained(error, explain);
    if (message === undefined && !succeeded && !isIntended(error, signal, include)) reportFault(error, 'streamed run');
    write(lastWords(protocol, error, message));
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
  protocol: Protocol<Output>,
  owner: string,
  sink: Sink,
): Promise<void> {
  let events: AsyncIterable<ServedEvent<Output>> | undefined;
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
    events = source.read(!includes(options ?? {}, 'unchecked'));
  });
  let writable = attempt(() => sink.open(cancel));
  const write = (text: string): void => {
    writable &&= attempt(() => sink.write(text));
    if (!writable) cancel();
  };
  write(protocol.opening);
  if (events && attempt(() => checkOptions(options, owner))) await pump(events, source, protocol, options, write);
  else {
    cancel();
    write(protocol.failed(undefined, undefined));
  }
  attempt(sink.end);
}

const protocolOf = <Output>(source: SseSource<Output>, options: SseOptions<Output>): Protocol<Output> =>
  options?.protocol === 'ai-sdk' ? new UiStream(source, options) : plainEvents(source, options);

export function sendSse<Output>(
  source: SseSource<Output>,
  response: NodeResponse,
  options: SseOptions<Output>,
): Promise<void> {
  const protocol = protocolOf(source, options);
  return serve(source, options, protocol, 'sendTo()', {
    open(onLeave) {
      if (typeof response?.writeHead !== 'function') {
        throw invalid('sendTo()', 'the response', "Node's ServerResponse (in Fastify: reply.raw)", response);
      }
      // The browser may have left while the handler was loading the conversation.
      if (response.destroyed) onLeave();
      response.once('close', onLeave);
      if (!response.headersSent) response.writeHead(200, { ...HEADERS, ...protocol.headers });
    },
    write(text) {
      if (!response.destroyed && !response.writableEnded) response.write(text);
    },
    // It may be no response at all, which `open` has reported.
    end: () => response?.end?.(),
  });
}

export function sseResponse<Output>(source: SseSource<Output>, options: SseOptions<Output>): Response {
  const protocol = protocolOf(source, options);
  const encoder = new TextEncoder();
  let cancelled = false;
  let leave: (() => void) | undefined;
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      void serve(source, options, protocol, 'toResponse()', {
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
  return new Response(body, { headers: { ...HEADERS, ...protocol.headers } });
}
