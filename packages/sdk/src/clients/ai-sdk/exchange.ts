// One call of an AI SDK model, under the caller's signal and a limit on silence.
import { ConfigError, SpancastError } from '../../errors/errors.js';
import { messageOf } from '../../errors/message.js';
import type { Reply } from '../../model/model.js';
import { limitSilence } from '../../model/silence.js';
import { throwIfAborted, unlessAborted } from '../../scope/signals.js';
import { type Fields, fieldsOf, parseJson, stringOf } from '../../values/json.js';
import { MAX_REPLY_LENGTH } from '../../values/loose-json.js';
import type { Leftover } from '../direct/request.js';
import { ReplyFault, toModelError } from '../wire/failure.js';
import type { ReplyReader } from '../wire/reader.js';
import type { WireCall } from '../wire/wire-call.js';
import type { LanguageModel } from './language-model.js';

/** The AI SDK's error in the shape by which those of all clients are classed. */
function inCommonShape(error: unknown): unknown {
  const { name, statusCode: status, responseHeaders, responseBody } = fieldsOf(error);
  if (name !== 'AI_APICallError' && status === undefined) return error;
  const body = stringOf(responseBody);
  if (Number(status) < 400) return body ? ReplyFault.ofBody(body) : ReplyFault.cut();
  const headers = new Headers(responseHeaders as Record<string, string> | undefined);
  const report = status === undefined ? undefined : (parseJson(body) ?? (body || messageOf(error)));
  return Object.assign(new Error(messageOf(error), { cause: error }), { status, headers, error: report });
}

/** Mistakes that the provider has found before it sent anything. */
const NOT_SENT: Readonly<Record<string, string>> = {
  AI_LoadAPIKeyError: 'MISSING_API_KEY',
  AI_LoadSettingError: 'INVALID_OPTION',
  AI_InvalidArgumentError: 'INVALID_OPTION',
  AI_InvalidPromptError: 'INVALID_OPTION',
  AI_UnsupportedFunctionalityError: 'INVALID_OPTION',
};

export interface PartsLeftover extends Leftover {
  /** The provider's own, with what a recording leaves out of it. */
  result?: Fields;
}

export async function exchangeParts(
  model: LanguageModel,
  call: WireCall,
  { stream: streamed, ...options }: Fields,
  reader: ReplyReader,
  leftover: PartsLeftover = {},
): Promise<Reply> {
  const { request, progress, settings } = call;
  const { controller, limitMs, heard, end } = limitSilence(request.signal, settings.idleTimeoutMs);
  const { signal } = controller;
  progress.billable = true;
  try {
    const asked = { ...options, abortSignal: signal } as never;
    const result = fieldsOf(
      await unlessAborted(Promise.resolve(streamed ? model.doStream(asked) : model.doGenerate(asked)), signal),
    );
    leftover.result = result;
    if (!streamed) reader.whole(result);
    const parts = (result.stream as ReadableStream<unknown> | undefined)?.getReader();
    while (parts) {
      const { done, value } = await unlessAborted(parts.read(), signal);
      if (done) break;
      heard();
      reader.chunk(value);
      if (progress.received > MAX_REPLY_LENGTH) throw new ReplyFault('REPLY_TOO_LARGE');
    }
    return reader.reply();
  } catch (error) {
    throwIfAborted(request.signal);
    if (signal.aborted) throw toModelError(new ReplyFault('IDLE_TIMEOUT', `Nothing came for ${limitMs} ms.`), call);
    controller.abort();
    if (error instanceof SpancastError) throw error;
    if (!(error instanceof ReplyFault)) leftover.thrown = error;
    const code = NOT_SENT[stringOf(fieldsOf(error).name)];
    if (!code) throw toModelError(inCommonShape(error), call);
    progress.billable = false;
    throw new ConfigError(code, `The model "${model.modelId}" was sent nothing.`, {
      cause: error,
      detail: messageOf(error),
    });
  } finally {
    end();
  }
}
