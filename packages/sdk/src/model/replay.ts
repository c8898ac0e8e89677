// The link that answers a call from a recording, and records the calls that are made.
import { ModelError } from '../core/errors.js';
import type { Message } from '../core/settings.js';
import { canonical, digest, type Ending } from '../policy/recording/format.js';
import { Place } from '../policy/recording/recorded.js';
import { recorderOf } from '../policy/recording/recorder.js';
import { markSpent } from '../policy/retry.js';
import type { Link, ModelCall, Reply, TracedCall } from './call.js';
import { requestHash } from './fingerprint.js';
import { inputMessages, instructionParts } from './message-content.js';

/** A digest of what a span leaves out of messages, so that two requests with different images never look alike. */
function attachmentsOf(messages: readonly Message[]): string | undefined {
  const unseen = messages.flatMap((message) => [
    ...('name' in message && message.name ? [message.name] : []),
    ...(Array.isArray(message.content) ? message.content.filter(({ type }) => type !== 'text') : []),
  ]);
  return unseen.length > 0 ? digest(canonical(unseen)) : undefined;
}

/** The instructions, messages and tools are in the form that the call's span gives them. */
function describeRequest({ operation, settings, request }: ModelCall): object {
  const { model, temperature, maxTokens, params } = settings;
  const instructions = instructionParts(request.messages);
  return {
    operation,
    model,
    temperature,
    maxTokens,
    params: params && Object.keys(params).length > 0 ? params : undefined,
    output: request.output?.schema,
    attachments: attachmentsOf(request.messages),
    instructions: instructions.length > 0 ? instructions : undefined,
    messages: inputMessages(request.messages),
    tools: request.tools?.map(({ name, description, input }) => ({
      type: 'function',
      name,
      description,
      parameters: input.schema,
    })),
  };
}

const plainTurn = (text: string): Message => ({ role: 'assistant', content: text });

function save(reply: Reply): object {
  return canonical(reply.message) === canonical(plainTurn(reply.text)) ? { ...reply, message: undefined } : reply;
}

function restore(result: unknown): Reply {
  const reply: Reply = JSON.parse(JSON.stringify(result));
  return { ...reply, message: reply.message ?? plainTurn(reply.text) };
}

function restream({ onText, progress }: TracedCall, { result, stream }: Ending): void {
  const text = stream?.text ?? (result as Reply | undefined)?.text ?? '';
  if (!onText || text === '') return;
  progress.delivered = true;
  let at = 0;
  // The last chunk takes what is left, since redaction may have changed the text's length.
  for (const length of [...(stream?.lengths.slice(0, -1) ?? []), text.length]) {
    if (at < text.length) onText(text.slice(at, at + length));
    at += length;
  }
}

/**
 * Undefined for a run that has no recorder. The link is made before a fallback is chosen, so that a call is filed
 * under the request to its first model, whichever model answers.
 */
export function replayLink(first: ModelCall): Link | undefined {
  const { scope } = first;
  const recorder = recorderOf(scope);
  if (!recorder) return undefined;
  const { role } = scope;
  const place = new Place(recorder, {
    kind: 'model',
    scope,
    hash: requestHash(first),
    request: describeRequest(first),
    names: role ? [role.name, role.agent, `${role.agent}.${role.name}`] : [],
  });

  return async (call, next) => {
    const chunks: string[] = [];
    const { onText } = call;
    const listen = (delta: string): void => {
      chunks.push(delta);
      onText?.(delta);
    };
    try {
      return await place.fill<Reply>({
        span: call.span,
        perform: () => next(onText ? { ...call, onText: listen } : call),
        save,
        restore,
        streamed(reply) {
          if (chunks.length === 0) return undefined;
          const text = chunks.join('');
          return { lengths: chunks.map(({ length }) => length), text: text === reply?.text ? undefined : text };
        },
        restream: (ending) => restream(call, ending),
        errorClasses: call.settings.client.constructor,
      });
    } catch (error) {
      // As the retry link does: an instrumented client throws the cause, which `@Retry` must not try again.
      if (error instanceof ModelError && error.cause !== undefined) markSpent(scope, error.cause);
      throw error;
    }
  };
}
