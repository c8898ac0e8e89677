import { type Attributes, SpanKind } from '@opentelemetry/api';
import type { Outcome } from '../scope/events.js';
import { measureChunk } from '../telemetry/metrics.js';
import { ATTR, CONTENT } from '../telemetry/names.js';
import { notePromptVersion } from '../telemetry/prompt-version.js';
import { keepSecret } from '../telemetry/secrets.js';
import { type OpenSpan, observe } from '../telemetry/span.js';
import { addressOf } from '../values/address.js';
import { MAX_ID_LENGTH, shorten } from '../values/text.js';
import type { ModelCall, NextModel } from './call.js';
import type { Feature } from './feature.js';
import { inputMessages, instructionParts, outputMessages } from './message-content.js';
import type { Reply } from './model.js';
import { providerOf } from './model.js';

function requestAttributes(call: ModelCall): Attributes {
  const { scope, model, operation, onText, moved } = call;
  const { address, port } = addressOf(model.baseURL ?? '') ?? {};
  const attributes: Attributes = {};
  attributes[ATTR.operation] = operation;
  attributes[ATTR.provider] = providerOf(model);
  attributes[ATTR.serverAddress] = address;
  attributes[ATTR.serverPort] = port;
  attributes[ATTR.requestModel] = model.name;
  attributes[ATTR.purpose] = scope.purpose;
  if (scope.role) {
    attributes[ATTR.agent] = scope.role.agent;
    attributes[ATTR.role] = scope.role.name;
    if (scope.role.instructions) attributes[ATTR.instructionsLength] = scope.role.instructions.length;
  }
  if (operation === 'chat') attributes[ATTR.outputType] = call.output ? 'json' : 'text';
  if (call.temperature !== undefined) attributes[ATTR.temperature] = call.temperature;
  if (call.maxTokens !== undefined) attributes[ATTR.maxTokens] = call.maxTokens;
  if (onText) attributes[ATTR.stream] = true;
  if (call.tools) attributes[ATTR.toolCount] = call.tools.length;
  if (moved) attributes[ATTR.fallbackFrom] = moved.from;
  return attributes;
}

/** Those of a call that an application's own client makes outside any role. */
const ownInstructions = ({ messages }: ModelCall): { instructions: string } => ({
  instructions: instructionParts(messages)
    .map((part) => part.content)
    .join('\n\n'),
});

function recordRequest(span: OpenSpan, call: ModelCall): void {
  const instructions = instructionParts(call.messages);
  if (instructions.length > 0) span.content(CONTENT.systemInstructions, instructions);
  span.content(CONTENT.inputMessages, inputMessages(call.messages));
  span.content(
    CONTENT.toolDefinitions,
    call.tools?.map(({ name, description, input }) => ({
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
function inSpan(call: ModelCall, next: NextModel): Promise<Reply> {
  const { scope, model, operation, onText } = call;
  if (scope.run) for (const key of model.wire?.keys() ?? []) keepSecret(scope.run.secrets, key);
  const name = `${operation} ${model.name}`;
  const attributes = requestAttributes(call);
  return observe({ kind: 'llm', name, attributes, scope, spanKind: SpanKind.CLIENT, onEnd: recordReply }, (span) => {
    if (span.isRecording && operation === 'chat') notePromptVersion(span, scope.role ?? ownInstructions(call));
    if (span.wantsContent) recordRequest(span, call);
    if (span.isRecording) call.describe?.(span, call.params);
    return next({ ...call, span, onText: onText && timingChunks(span, onText) });
  });
}

export const chatSpans: Feature = { model: inSpan };
