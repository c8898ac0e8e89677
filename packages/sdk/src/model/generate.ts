// The end of the model chain. It holds any `Model` to what the links count on: progress, typed errors, and an end.

import { ModelError, mayPass, SpancastError } from '../errors/errors.js';
import { messageOf } from '../errors/message.js';
import { throwIfAborted, unlessAborted } from '../scope/signals.js';
import { scrub } from '../telemetry/secrets.js';
import { fieldsOf } from '../values/json.js';
import { TOO_LONG } from '../values/overflow.js';
import type { ModelCall } from './call.js';
import type { Reply } from './model.js';
import { completeReply } from './model.js';
import { whileSending } from './sending.js';
import { limitSilence } from './silence.js';

function toModelError(cause: unknown, { model, scope }: ModelCall): SpancastError {
  if (cause instanceof SpancastError) return cause;
  const { status: given, statusCode = given, retryAfterMs } = fieldsOf(cause);
  const status = typeof statusCode === 'number' ? statusCode : undefined;
  const retryable = status === undefined || mayPass(status);
  const message = `The model "${model.name}" failed${status ? ` with status ${status}` : ''}. Its error is this one's cause.`;
  const detail = `Details: ${scrub(messageOf(cause), scope.run?.secrets)}`;
  const details = { cause, status, retryable, retryAfterMs: Number(retryAfterMs) || undefined, detail };
  if (status !== 429 && (status === 413 || TOO_LONG.test(detail))) {
    return new ModelError('CONTEXT_TOO_LONG', message, { ...details, retryable: false });
  }
  return new ModelError(status === 429 ? 'RATE_LIMITED' : retryable ? 'SERVER_ERROR' : 'BAD_REQUEST', message, details);
}

async function watched(call: ModelCall): Promise<Reply> {
  const { model, progress, settings, signal } = call;
  // A model that only listens for an abort would miss one that came while the call waited for its budget.
  throwIfAborted(signal);
  const { controller, limitMs, heard, end } = limitSilence(signal, settings.idleTimeoutMs);
  const onText = (delta: string): void => {
    if (controller.signal.aborted || delta === '') return;
    heard();
    progress.received += delta.length;
    progress.delivered = true;
    call.onText?.(delta);
  };
  progress.billable = true;
  try {
    const { messages, tools, output, temperature, maxTokens, params } = call;
    const asked = { messages, tools, output, temperature, maxTokens, params };
    const request = { ...asked, signal: controller.signal, onText: call.onText && onText };
    const given = await unlessAborted(Promise.resolve(model.generate(request)), controller.signal);
    const reply = completeReply(given, `The model "${model.name}"`);
    if (call.onText && !progress.delivered) onText(reply.text);
    return reply;
  } catch (cause) {
    throwIfAborted(signal);
    if (controller.signal.aborted) {
      const message = `The model "${model.name}" was silent for ${limitMs} ms. Raise idleTimeoutMs if it needs longer.`;
      throw new ModelError('IDLE_TIMEOUT', message, { retryable: true });
    }
    const error = toModelError(cause, call);
    // A refusal costs nothing. After any other failure the work may have been done.
    if (error instanceof ModelError && error.status !== undefined && progress.received === 0) progress.billable = false;
    throw error;
  } finally {
    end();
  }
}

export function generate(call: ModelCall): Promise<Reply> {
  const { model } = call;
  // A copy of one of Spancast's own models may have been given another `generate`.
  return whileSending(() => (model.generate === model.wire?.generate ? model.wire.generate(call) : watched(call)));
}
