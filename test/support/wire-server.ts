// A server that speaks the wire formats of OpenAI, Anthropic and Gemini, and keeps its own count of tokens.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { createOpenAI } from '@ai-sdk/openai';
import { serveModel } from './http-model.js';

export interface Said {
  text?: string;
  thinking?: string;
  call?: { name: string; input: object };
  /** A refusal in the place of a reply. */
  status?: number;
  /** The stream stops after its text, and then ends or stalls. */
  breaks?: 'ends' | 'stalls';
  /** The reply is paid for, and then only its first bytes arrive, or none. */
  lost?: 'cut' | 'reset';
}

/** Every reply has these. The input includes the cache's tokens, and the output the reasoning. */
export const COUNTS = { input: 100, cacheRead: 40, output: 20, reasoning: 5 };
export const API_KEY = 'wire-key-0123456789';

const halves = (text: string) => [text.slice(0, 2), text.slice(2)];

export function chat({ text = '', call }: Said, { model, stream_options }) {
  const usage = {
    prompt_tokens: 100,
    completion_tokens: 20,
    total_tokens: 120,
    prompt_tokens_details: { cached_tokens: 40 },
    completion_tokens_details: { reasoning_tokens: 5 },
  };
  const tool_calls = call && [
    { index: 0, id: 'call_1', type: 'function', function: { name: call.name, arguments: JSON.stringify(call.input) } },
  ];
  const [head, finish_reason] = [{ id: 'c1', created: 1, model }, call ? 'tool_calls' : 'stop'];
  const chunk = (delta, finish: string | null = null) => ({
    ...head,
    choices: [{ index: 0, delta, finish_reason: finish }],
  });
  return {
    body: {
      ...head,
      choices: [{ index: 0, message: { role: 'assistant', content: text, tool_calls }, finish_reason }],
      usage,
    },
    start: halves(text).map((content) => chunk({ role: 'assistant', content })),
    end: [
      chunk({ tool_calls }, finish_reason),
      ...(stream_options?.include_usage ? [{ ...head, choices: [], usage }] : []),
      '[DONE]',
    ],
  };
}

export function anthropic({ text, thinking, call }: Said, { model }) {
  const usage = { input_tokens: 50, cache_read_input_tokens: 40, cache_creation_input_tokens: 10, output_tokens: 20 };
  const blocks = [
    thinking && [
      { type: 'thinking', thinking, signature: 'sig' },
      { thinking: '', signature: '' },
      [
        { type: 'thinking_delta', thinking },
        { type: 'signature_delta', signature: 'sig' },
      ],
    ],
    text && [{ type: 'text', text }, { text: '' }, halves(text).map((half) => ({ type: 'text_delta', text: half }))],
    call && [
      { type: 'tool_use', id: 'toolu_1', ...call },
      { input: {} },
      halves(JSON.stringify(call.input)).map((half) => ({ type: 'input_json_delta', partial_json: half })),
    ],
  ].filter(Boolean) as [object, object, object[]][];
  const [head, stop_reason] = [
    { id: 'msg_1', type: 'message', role: 'assistant', model },
    call ? 'tool_use' : 'end_turn',
  ];
  return {
    body: { ...head, content: blocks.map(([block]) => block), stop_reason, usage },
    start: [
      { type: 'message_start', message: { ...head, content: [], usage: { ...usage, output_tokens: 1 } } },
      ...blocks.flatMap(([block, blank, deltas], index) => [
        { type: 'content_block_start', index, content_block: { ...block, ...blank } },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
    ],
    end: [
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 20, cache_read_input_tokens: null } },
      { type: 'message_stop' },
    ],
  };
}

export function gemini({ text = '', call }: Said) {
  const usageMetadata = {
    promptTokenCount: 100,
    cachedContentTokenCount: 40,
    candidatesTokenCount: 15,
    thoughtsTokenCount: 5,
    totalTokenCount: 120,
  };
  const calls = call ? [{ functionCall: { name: call.name, args: call.input }, thoughtSignature: 'sig' }] : [];
  const reply = (parts, more = {}) => ({
    candidates: [{ content: { role: 'model', parts }, ...more }],
    responseId: 'g1',
  });
  const last = (parts) => ({ ...reply(parts, { finishReason: 'STOP' }), usageMetadata });
  return {
    body: last([...(text ? [{ text }] : []), ...calls]),
    start: text
      ? halves(text).map((half) => ({ ...reply([{ text: half }]), usageMetadata: { promptTokenCount: 100 } }))
      : [],
    end: [last(calls)],
  };
}

export const event = (data) =>
  `${data.type ? `event: ${data.type}\n` : ''}data: ${typeof data === 'string' ? data : JSON.stringify(data)}\n\n`;

export async function serveWires(t, answer: (body, count: number) => Said = () => ({ text: 'Hello there' })) {
  const seen: { url: string; body; text: string; headers; closed: Promise<unknown> }[] = [];
  const ledger = { tokens: 0 };
  const server = await serveModel((text, response, { url = '', headers }) => {
    const body = JSON.parse(text || '{}');
    seen.push({ url, body, text, headers, closed: new Promise((resolve) => response.on('close', resolve)) });
    const format = /:\w+/.test(url) ? gemini : /\/messages/.test(url) ? anthropic : chat;
    const said = answer(body, seen.length);
    const json = (status, value) =>
      response
        .writeHead(status, { 'content-type': 'application/json', 'request-id': 'req_1', 'retry-after-ms': '1' })
        .end(JSON.stringify(value));
    if (said.status)
      return json(said.status, {
        type: 'error',
        error: { type: 'some_error', message: 'Refused.', code: said.status, status: 'NO' },
      });
    ledger.tokens += COUNTS.input + COUNTS.output;
    const reply = format(said, body);
    const streams = body.stream || url.includes(':stream');
    if (said.lost === 'reset') return response.destroy();
    if (said.lost) {
      response.writeHead(200, { 'content-type': streams ? 'text/event-stream' : 'application/json' });
      return response.end((streams ? event(reply.start[0]) : JSON.stringify(reply.body)).slice(0, 30));
    }
    if (!streams) return json(200, reply.body);
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(reply.start.map(event).join(''));
    return said.breaks === 'stalls' || response.end(said.breaks ? '' : reply.end.map(event).join(''));
  });
  t.after(() => server.close());
  const { baseURL } = server;
  const options = { baseURL, apiKey: API_KEY };
  return {
    seen,
    ledger,
    baseURL,
    origin: new URL(baseURL).origin,
    /** The AI SDK's models for this server. */
    models: {
      openai: createOpenAI(options).chat('gpt-4o-mini'),
      anthropic: createAnthropic(options)('claude-sonnet-4-5'),
      google: createGoogleGenerativeAI(options)('gemini-2.5-flash'),
    },
  };
}
