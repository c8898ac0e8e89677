// A reply as a server would write it: one body, or the events of a stream.
import type { RawReply, Reply } from '../../model/model.js';
import type { Fields } from '../../values/json.js';

export function completionOf(reply: Reply, model: string, streamed: boolean, withUsage = false): RawReply {
  const { text, toolCalls, finishReason: finish_reason, usage: counts } = reply;
  const head = { id: reply.id ?? '', created: 0, model: reply.model ?? model };
  const calls = toolCalls.map(({ id, ...call }, index) => ({ index, id, type: 'function', function: call }));
  const tool_calls = calls.length > 0 ? calls : undefined;
  const usage = counts && {
    prompt_tokens: counts.inputTokens,
    completion_tokens: counts.outputTokens,
    total_tokens: counts.inputTokens + counts.outputTokens,
  };
  if (!streamed) {
    const message = { role: 'assistant', content: text === '' && tool_calls ? null : text, tool_calls };
    return { body: { ...head, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage } };
  }
  const words = text.match(/\s*\S+\s*|\s+/g) ?? [];
  const deltas = [
    { role: 'assistant' },
    ...words.map((content) => ({ content })),
    ...(tool_calls ? [{ tool_calls }] : []),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    ...(withUsage ? [{ choices: [], usage }] : []),
  ];
  return { events: chunks.map((chunk) => ({ ...head, object: 'chat.completion.chunk', ...chunk })) };
}

/** The events that build up one item of a response. */
function itemEvents(item: Fields & { content?: Fields[] }, output_index: number): Fields[] {
  const [part] = item.content ?? [];
  const at = { output_index, item_id: item.id, content_index: 0 };
  const filling = part
    ? [
        { type: 'response.content_part.added', part: { ...part, text: '' } },
        { type: 'response.output_text.delta', delta: part.text },
        { type: 'response.output_text.done', text: part.text },
        { type: 'response.content_part.done', part },
      ]
    : [
        { type: 'response.function_call_arguments.delta', delta: item.arguments },
        { type: 'response.function_call_arguments.done', name: item.name, arguments: item.arguments },
      ];
  return [
    { type: 'response.output_item.added', item: { ...item, ...(part ? { content: [] } : { arguments: '' }) } },
    ...filling,
    { type: 'response.output_item.done', item },
  ].map((event) => ({ ...at, ...event }));
}

export function responseOf(reply: Reply, model: string, streamed: boolean): RawReply {
  const { text, toolCalls, finishReason, usage: counts } = reply;
  const message = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text, annotations: [] }] };
  const calls = toolCalls.map(({ id, ...call }) => ({ type: 'function_call', call_id: id, ...call }));
  const items = [...(text || calls.length === 0 ? [message] : []), ...calls];
  const output = items.map((item, index) => ({ id: `${item === message ? 'msg' : 'fc'}_${index}`, ...item }));
  const reason = finishReason === 'length' ? 'max_output_tokens' : finishReason === 'content_filter' && finishReason;
  const status = reason ? 'incomplete' : 'completed';
  const head = { id: reply.id ?? '', object: 'response', created_at: 0, model: reply.model ?? model };
  const usage = counts && {
    input_tokens: counts.inputTokens,
    output_tokens: counts.outputTokens,
    total_tokens: counts.inputTokens + counts.outputTokens,
  };
  const response = { ...head, status, incomplete_details: reason ? { reason } : null, output, usage };
  if (!streamed) return { body: response };
  const events = [
    { type: 'response.created', response: { ...head, status: 'in_progress', output: [] } },
    ...output.flatMap(itemEvents),
    { type: `response.${status}`, response },
  ];
  return { events: events.map((event, sequence_number) => ({ ...event, sequence_number })) };
}
