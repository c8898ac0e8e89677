import { type Attributes, SpanKind } from '@opentelemetry/api';
import { measureChunk } from '../core/metrics.js';
import { ATTR, CONTENT, type Outcome } from '../core/names.js';
import { keepSecret } from '../core/secrets.js';
import { type OpenSpan, observe } from '../core/span.js';
import { MAX_ID_LENGTH, shorten } from '../core/text.js';
import type { ModelCall, Reply, TracedCall } from './call.js';
import { inputMessages, instructionParts, outputMessages } from './message-content.js';
import { serverOf } from './providers.js';

function requestAttributes({ scope, settings, request, operation, onText, fallbackFrom }: ModelCall): Attributes {
  const { provider, address, port } = serverOf(settings.client);
  const attributes: Attributes = {
    [ATTR.operation]: operation,
    [ATTR.provider]: provider,
    [ATTR.serverAddress]: address,
    [ATTR.serverPort]: port,
    [ATTR.requestModel]: settings.model,
    [ATTR.purpose]: scope.purpose,
  };
  if (scope.role) {
    attributes[ATTR.agent] = scope.role.agent;
    attributes[ATTR.role] = scope.role.name;
    if (scope.role.instructions) attributes[ATTR.instructionsLength] = scope.role.instructions.length;
  }
  if (operation === 'chat') attributes[ATTR.outputType] = request.output ? 'json' : 'text';
  if (settings.temperature !== undefined) attributes[ATTR.temperature] = settings.temperature;
  if (settings.maxTokens !== undefined) attributes[ATTR.maxTokens] = settings.maxTokens;
  if (onText) attributes[ATTR.stream] = true;
  if (request.tools) attributes[ATTR.toolCount] = request.tools.length;
  if (fallbackFrom !== undefined) attributes[ATTR.fallbackFrom] = fallbackFrom;
  return attributes;
}

function recordRequest(span: OpenSpan, { request }: ModelCall): void {
  const instructions = instructionParts(request.messages);
  if (instructions.length > 0) span.content(CONTENT.systemInstructions, instructions);
  span.content(CONTENT.inputMessages, inputMessages(request.messages));
  span.content(
    CONTENT.toolDefinitions,
    request.tools?.map(({ name, description, input }) => ({
      type: 'function',
      name,
      description,
      parameters: input.schema,
    })),
  );
}

function recordReply(span: OpenSpan, outcome: Outcome, value: unknown): void {
  if (outcome === 'failed') span.set({ [ATTR.finishReasons]: ['error'] });
  if (outcome !== 'ok') return;
  const reply = value as Reply;
  span.set({
    [ATTR.responseId]: reply.id && shorten(reply.id, MAX_ID_LENGTH),
    [ATTR.responseModel]: reply.model && shorten(reply.model, MAX_ID_LENGTH),
    [ATTR.finishReasons]: [reply.finishReason],
  });
  if (span.wantsContent) span.content(CONTENT.outputMessages, outputMessages(reply));
}

function timingChunks(span: OpenSpan, onText: (delta: string) => void): (delta: string) => void {
  let previous: number | undefined;
  return (delta) => {
    const now = performance.now();
    if (previous === undefined) span.set({ [ATTR.timeToFirstChunk]: (now - span.startedAt) / 1000 });
    else measureChunk(span, (now - previous) / 1000);
    previous = now;
    onText(delta);
  };
}

/** One span for a call and its retries. */
export function withChatSpan(call: ModelCall, next: (call: TracedCall) => Promise<Reply>): Promise<Reply> {
  const { scope, settings, operation, onText } = call;
  if (scope.run) keepSecret(scope.run.secrets, settings.client.apiKey);
  const name = `${operation} ${settings.model}`;
  const attributes = requestAttributes(call);
  return observe({ kind: 'llm', name, attributes, scope, spanKind: SpanKind.CLIENT, onEnd: recordReply }, (span) => {
    if (span.wantsContent) recordRequest(span, call);
    return next({ ...call, span, onText: onText && timingChunks(span, onText) });
  });
}
