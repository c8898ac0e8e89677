// OpenInference's attributes, as its instrumentations of OpenAI, LangChain, LlamaIndex and others write them.
import { ATTR, CONTENT, fieldsOf, parseJson, stringOf } from '../../../../sdk/src/internal.js';
import type { TraceAttributes, TraceSpan } from '../model.js';
import { type Message, messagesText, type Part, type Translation, textParts } from './dialect.js';

/** The nodes that LangGraph adds by itself. */
const BUILT_IN_NODES = ['__start__', 'tools'];

/** A list that was flattened to `{prefix}.0.{key}`. */
function listAt(attributes: TraceAttributes, prefix: string): TraceAttributes[] {
  const items = new Map<number, TraceAttributes>();
  for (const [key, value] of Object.entries(attributes)) {
    const [, index, rest] = (key.startsWith(prefix) && /^\.(\d+)\.(.+)$/.exec(key.slice(prefix.length))) || [];
    if (rest) items.set(Number(index), { ...items.get(Number(index)), [rest]: value });
  }
  return [...items].sort(([a], [b]) => a - b).map(([, item]) => item);
}

function toMessage(message: TraceAttributes): Message {
  const texts = listAt(message, 'message.contents').map((part) => part['message_content.text']);
  const calls = listAt(message, 'message.tool_calls').map(
    (call): Part => ({
      type: 'tool_call',
      name: call['tool_call.function.name'],
      arguments: call['tool_call.function.arguments'],
    }),
  );
  return {
    role: message['message.role'],
    parts: [...[message['message.content'], ...texts].flatMap(textParts), ...calls],
  };
}

function modelCall(attributes: TraceAttributes, operation: string): Translation {
  const messages = (side: string): unknown =>
    messagesText(listAt(attributes, `llm.${side}_messages`).map(toMessage)) ?? attributes[`${side}.value`];
  const finishReason = attributes['llm.finish_reason'];
  return {
    [ATTR.operation]: operation,
    [ATTR.provider]: attributes['llm.provider'] ?? attributes['llm.system'],
    [ATTR.requestModel]: attributes['llm.model_name'] ?? attributes['embedding.model_name'],
    [ATTR.inputTokens]: attributes['llm.token_count.prompt'],
    [ATTR.outputTokens]: attributes['llm.token_count.completion'],
    [ATTR.cacheReadTokens]: attributes['llm.token_count.prompt_details.cache_read'],
    [ATTR.cacheWriteTokens]: attributes['llm.token_count.prompt_details.cache_write'],
    [ATTR.reasoningTokens]: attributes['llm.token_count.completion_details.reasoning'],
    [ATTR.usd]: attributes['llm.cost.total'],
    [ATTR.finishReasons]: finishReason && [finishReason],
    [CONTENT.inputMessages]: messages('input'),
    ...(operation === 'chat' && { [CONTENT.outputMessages]: messages('output') }),
  };
}

/** What was said, where LangChain gives a whole message or a graph's list of them. */
function said(value: unknown): unknown {
  const { messages, output, ...rest } = fieldsOf(parseJson(stringOf(value)));
  const message = fieldsOf(Array.isArray(messages) ? messages.at(-1) : (output ?? rest));
  const isMessage = Array.isArray(messages) || 'lc' in message;
  return (isMessage ? fieldsOf(message.kwargs ?? message.data ?? message).content : undefined) ?? value;
}

/** A node of the outermost graph. The nodes of a graph inside it are that node's own steps. */
function isGraphNode({ name, attributes }: TraceSpan): boolean {
  const { langgraph_node, langgraph_checkpoint_ns } = fieldsOf(parseJson(stringOf(attributes.metadata)));
  return langgraph_node === name && !BUILT_IN_NODES.includes(name) && !stringOf(langgraph_checkpoint_ns).includes('|');
}

export function fromOpenInference(span: TraceSpan): Translation | undefined {
  const { attributes, name, parentId } = span;
  const kind = stringOf(attributes['openinference.span.kind']).toUpperCase();
  if (kind === '') return undefined;
  if (kind === 'LLM' || kind === 'EMBEDDING') return modelCall(attributes, kind === 'LLM' ? 'chat' : 'embeddings');
  const [input, output] = [said(attributes['input.value']), said(attributes['output.value'])];
  if (kind === 'TOOL' || kind === 'RETRIEVER') {
    const documents = listAt(attributes, 'retrieval.documents').map((document) => document['document.content']);
    return {
      [ATTR.operation]: 'execute_tool',
      [ATTR.toolName]: attributes['tool.name'] ?? name,
      [CONTENT.toolArguments]: input,
      [CONTENT.toolResult]: documents.length > 0 ? documents : output,
    };
  }
  const content = { [CONTENT.input]: input, [CONTENT.output]: output };
  if (kind === 'AGENT' || isGraphNode(span)) {
    return { ...content, [ATTR.operation]: 'invoke_agent', [ATTR.agent]: attributes['agent.name'] ?? name };
  }
  return parentId === undefined ? { ...content, [ATTR.operation]: 'invoke_workflow' } : content;
}
