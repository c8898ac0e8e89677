// A reply as OpenAI's and Anthropic's servers write it, whole or as a stream.
import type { Said } from './script.js';

export type Dialect = (said: Said, input: number, output: number, streams: boolean) => string;

export const openaiReply: Dialect = (said, input, output, streams) => {
  const call = 'tool' in said && { name: said.tool, arguments: JSON.stringify(said.args) };
  const content =
    'text' in said
      ? { content: said.text }
      : { tool_calls: [{ index: 0, id: 'c1', type: 'function', function: call }] };
  const message = { role: 'assistant', ...content };
  const choice = { index: 0, finish_reason: call ? 'tool_calls' : 'stop', [streams ? 'delta' : 'message']: message };
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  const whole = JSON.stringify({ id: 'r', model: 'load', choices: [choice], usage });
  return streams ? `data: ${whole}\n\ndata: [DONE]\n\n` : whole;
};

export const anthropicReply: Dialect = (said, input, output, streams) => {
  const text = 'text' in said ? said.text : '';
  const head = { id: 'r', type: 'message', role: 'assistant', model: 'load' };
  const usage = { input_tokens: input, output_tokens: output };
  if (!streams) return JSON.stringify({ ...head, content: [{ type: 'text', text }], stop_reason: 'end_turn', usage });
  const events = [
    { type: 'message_start', message: { ...head, content: [], usage: { ...usage, output_tokens: 1 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage },
    { type: 'message_stop' },
  ];
  return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
};
