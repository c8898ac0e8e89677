// One HTTP request and its reply, under the caller's signal and a limit on silence.
import { MAX_DELAY_MS } from '../../errors/expect.js';
import type { Reply } from '../../model/model.js';
import { linkedController, onAbort, throwIfAborted, unlessAborted } from '../../scope/signals.js';
import { keepSecret, scrub } from '../../telemetry/secrets.js';
import type { Fields } from '../../values/json.js';
import { MAX_REPLY_LENGTH } from '../../values/loose-json.js';
import { BodyParser } from './body.js';
import { keysOf } from './client.js';
import { ReplyFault, toModelError } from './failure.js';
import type { ReplyReader } from './reader.js';
import { bytesOf, send } from './send.js';
import type { WireCall } from './wire-call.js';

/** The default limit on silence once output flows. Before that it is the client's timeout. */
const BETWEEN_CHUNKS_MS = 120_000;
/** How long a finished reply waits for its usage and the end of the stream. */
const AFTER_FINISH_MS = 5000;
/** How long a connection may stay open after `[DONE]`. */
const AFTER_DONE_MS = 250;

/** `reply` with no key in what spans hold even when they hold no content. The run learns the keys, for the rest. */
function withoutKeys(reply: Reply, { settings, secrets }: WireCall): Reply {
  const keys = keysOf(settings.client);
  const { id, model } = reply;
  if (secrets) for (const key of keys) keepSecret(secrets, key);
  return { ...reply, id: id && scrub(id, keys), model: model && scrub(model, keys) };
}

/** It settles at once on an abort or a silence, whether or not the client's `fetch` obeys its signal. */
export function exchange(
  call: WireCall,
  path: string,
  body: Fields,
  reader: ReplyReader,
  post: typeof send = send,
): Promise<Reply> {
  const { settings, request, progress } = call;
  const { client, idleTimeoutMs } = settings;
  const firstMs = idleTimeoutMs ?? client.timeout;
  const betweenMs = idleTimeoutMs ?? Math.min(client.timeout, BETWEEN_CHUNKS_MS);
  // Aborting it gives up on the request: the reason is the failure.
  const { controller, unlink } = linkedController(request.signal);
  const { signal } = controller;
  let timer: NodeJS.Timeout | undefined;
  let ended = false;

  /** Fails the request unless it is called again within `limitMs`. */
  function expect(limitMs: number): void {
    const silent = (): void => controller.abort(new ReplyFault('IDLE_TIMEOUT', `Nothing came for ${limitMs} ms.`));
    clearTimeout(timer);
    timer = setTimeout(silent, Math.min(limitMs, MAX_DELAY_MS));
  }

  // Keep-alive comments never come here: a server that sends nothing else is silent.
  function take(kind: 'whole' | 'chunk', value: unknown): void {
    signal.throwIfAborted();
    reader[kind](value);
    if (progress.received > MAX_REPLY_LENGTH) {
      throw new ReplyFault('REPLY_TOO_LARGE', `The limit is ${MAX_REPLY_LENGTH} characters.`);
    }
    if (ended) return;
    if (reader.finished) expect(Math.min(betweenMs, AFTER_FINISH_MS));
    else expect(progress.received > 0 ? betweenMs : firstMs);
  }

  async function receive(): Promise<void> {
    const options = { method: 'post', path, body, signal, maxRetries: 0, timeout: Math.ceil(firstMs) } as const;
    const bytes = bytesOf(await post(client, options));
    // A body that has failed fails again here.
    onAbort(signal, () => void bytes.cancel().catch(() => {}));
    const parser = new BodyParser(take);
    while (!parser.done) {
      const next = await bytes.read();
      ended = next.done === true;
      if (next.done) return parser.end();
      parser.add(next.value);
    }
    // The connection is about to end by itself, and can then be used again.
    const lingering = setTimeout(() => controller.abort(), AFTER_DONE_MS).unref();
    bytes.read().then(
      ({ done }) => done && clearTimeout(lingering),
      () => {},
    );
  }

  function giveUp(thrown: unknown): void {
    const error = signal.aborted ? signal.reason : thrown;
    controller.abort();
    // What fails after the finish reason costs the usage at most, unless the server takes the reply back.
    const harmless = reader.finished && !(error instanceof ReplyFault && error.kind !== 'IDLE_TIMEOUT');
    if (!harmless || request.signal?.aborted) throw error;
  }

  progress.billable = true;
  expect(firstMs);
  return unlessAborted(receive(), signal)
    .catch(giveUp)
    .then(() => withoutKeys(reader.reply(), call))
    .catch((error) => {
      throwIfAborted(request.signal);
      throw toModelError(error, call);
    })
    .finally(() => {
      clearTimeout(timer);
      unlink();
    });
}
