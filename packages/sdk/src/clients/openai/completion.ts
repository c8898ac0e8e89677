// A reply as a server of chat completions would write it: one body, or the events of a stream.
import type { RawReply, Reply } from '../../model/model.js';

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
