// The end of the model chain. It holds any `Model` to what the links count on: progress, typed errors, and an end.

import { ModelError, SpancastError } from '../errors/errors.js';
import { throwIfAborted, unlessAborted } from '../scope/signals.js';
import type { ModelCall } from './call.js';
import { causesOf, examine, failureOf } from './failure.js';
import type { Reply } from './model.js';
import { completeReply } from './model.js';
import { readReport } from './report.js';
import { whileSending } from './sending.js';
import { limitSilence } from './silence.js';

function toModelError(cause: unknown, { model, scope, progress }: ModelCall): SpancastError {
  if (cause instanceof SpancastError) {
    // A refusal costs nothing. After any other failure the work may have been done.
    if (cause instanceof ModelError && cause.status !== undefined && progress.received === 0) progress.billable = false;
    return cause;
  }
  const finding = examine(cause) ?? { ...readReport(causesOf(cause)), free: false };
  return failureOf(finding, cause, {
    who: 'The provider',
    model: model.name,
    keys: scope.run?.secrets ?? [],
    progress,
  });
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
    throw toModelError(cause, call);
  } finally {
    end();
  }
}

export function generate(call: ModelCall): Promise<Reply> {
  const { model } = call;
  // A copy of one of Spancast's own models may have been given another `generate`.
  return whileSending(() => (model.generate === model.wire?.generate ? model.wire.generate(call) : watched(call)));
}
