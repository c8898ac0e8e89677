// The `ai.*` attributes that the AI SDK writes with `experimental_telemetry`, up to its version 6.
import { ATTR, CONTENT, type Fields, fieldsOf, listOf, parseJson, stringOf } from '../../../../sdk/src/internal.js';
import type { TraceAttributes, TraceSpan } from '../model.js';
import { type Message, messagesText, type Part, type Translation, textParts } from './dialect.js';

const GENERATION = /^ai\.(?:generate|stream)(?:Text|Object)$/;
const MODEL_CALL = /^ai\.\w+\.do(Generate|Stream|Embed)$/;

const toolCall = ({ toolName, args, input }: Fields): Part => ({
  type: 'tool_call',
  name: toolName,
  arguments: input ?? args,
});

function partsOf(part: Fields): Part[] {
  if (part.type === 'tool-call') return [toolCall(part)];
  if (part.type !== 'tool-result') return textParts(part.text);
  return [{ type: 'tool_call_response', response: fieldsOf(part.output).value ?? part.result }];
}

const toMessage = ({ role, content }: Fields): Message => ({
  role,
  parts: Array.isArray(content) ? listOf(content).flatMap(partsOf) : textParts(content),
});

const replyOf = (attributes: TraceAttributes): unknown =>
  attributes['ai.response.text'] ?? attributes['ai.response.object'] ?? attributes['ai.result.text'];

function modelCall(attributes: TraceAttributes, isEmbedding: boolean): Translation {
  const listAt = (key: string): Fields[] => listOf(parseJson(stringOf(attributes[key])));
  const usage = (...names: string[]): unknown => names.flatMap((name) => attributes[`ai.usage.${name}`] ?? [])[0];
  const reply = [...textParts(replyOf(attributes)), ...listAt('ai.response.toolCalls').map(toolCall)];
  return {
    [ATTR.operation]: isEmbedding ? 'embeddings' : 'chat',
    [ATTR.provider]: attributes['ai.model.provider'],
    [ATTR.requestModel]: attributes['ai.model.id'],
    [ATTR.inputTokens]: usage('inputTokens', 'promptTokens', 'tokens'),
    [ATTR.outputTokens]: usage('outputTokens', 'completionTokens'),
    [ATTR.cacheReadTokens]: usage('cachedInputTokens'),
    [ATTR.reasoningTokens]: usage('reasoningTokens'),
    [CONTENT.inputMessages]: messagesText(listAt('ai.prompt.messages').map(toMessage)),
    [CONTENT.outputMessages]: messagesText([{ role: 'assistant', parts: reply }]),
  };
}

/** What was asked last, without the system prompt and the history. */
function requestOf(attributes: TraceAttributes): unknown {
  const { prompt, messages = prompt } = fieldsOf(parseJson(stringOf(attributes['ai.prompt'])));
  if (!Array.isArray(messages)) return messages;
  const content = listOf(messages).findLast(({ role }) => role === 'user')?.content;
  return Array.isArray(content) ? listOf(content).find(({ type }) => type === 'text')?.text : content;
}

/** A call of `generateText` and its kin is an agent's turn, under the name that its `functionId` gives it. */
export function fromAiSdk({ attributes }: TraceSpan): Translation | undefined {
  const operation = stringOf(attributes['ai.operationId']);
  const call = MODEL_CALL.exec(operation);
  if (call) return modelCall(attributes, call[1] === 'Embed');
  if (operation === 'ai.toolCall') {
    return {
      [ATTR.operation]: 'execute_tool',
      [ATTR.toolName]: attributes['ai.toolCall.name'],
      [CONTENT.toolArguments]: attributes['ai.toolCall.args'] ?? attributes['ai.toolCall.input'],
      [CONTENT.toolResult]: attributes['ai.toolCall.result'] ?? attributes['ai.toolCall.output'],
    };
  }
  if (!GENERATION.test(operation)) return undefined;
  return {
    [ATTR.operation]: 'invoke_agent',
    [ATTR.agent]: attributes['ai.telemetry.functionId'] ?? operation,
    [CONTENT.input]: requestOf(attributes),
    [CONTENT.output]: replyOf(attributes),
  };
}
