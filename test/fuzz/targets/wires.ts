// The wire formats, whole and streamed, as Spancast's own calls and an application's instrumented ones meet them.
import assert from 'node:assert/strict';
import { createAnthropic } from '@ai-sdk/anthropic';
import { ask, instrument, memoryRecordings, role, run, SpancastError, tool } from 'spancast';
import { recordSpans } from 'spancast/testing';
import { z } from 'zod';
import { inPieces, serverThat } from '../../clients/support.js';
import { anthropic, chat, event, gemini } from '../../support/wire-server.js';
import type { Dice } from '../mutate.js';
import { outcomeOf, RAW, type Sample } from '../target.js';

const SAID = { text: 'Grüße 😀', thinking: 'Hm.', call: { name: 'find', input: { id: 'A17' } } };
const ASKED = { model: 'gpt-4o-mini', stream_options: { include_usage: true } };

function responses({ text, call }: Partial<typeof SAID>) {
  const output = [
    { type: 'reasoning', id: 'r', encrypted_content: 'e', summary: [] },
    { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] },
    ...(call ? [{ type: 'function_call', call_id: 'c', name: call.name, arguments: JSON.stringify(call.input) }] : []),
  ];
  const body = { id: 'r1', model: 'm', status: 'completed', output, usage: { input_tokens: 9, output_tokens: 3 } };
  const items = output.map((item) => ({ type: 'response.output_item.done', item }));
  const start = [{ type: 'response.output_text.delta', delta: text }, ...items];
  return { body, start, end: [{ type: 'response.completed', response: body }] };
}

const messages = [{ role: 'user', content: [{ type: 'text', text: 'Go' }] }];
const schema = { type: 'object', properties: { id: { type: 'string' } } };
/** Each format's path, a request, and what writes its replies. */
const WIRES = {
  chat: [
    '/chat/completions',
    { ...ASKED, messages, tools: [{ type: 'function', function: { name: 'find', parameters: schema } }] },
    chat,
  ],
  responses: ['/responses', { model: 'm', instructions: 'Help.', input: messages }, responses],
  anthropic: [
    '/messages',
    { model: 'm', max_tokens: 9, system: 'Help.', messages, tools: [{ name: 'find', input_schema: schema }] },
    anthropic,
  ],
  gemini: ['/models/m:generateContent', { contents: [{ role: 'user', parts: [{ text: 'Go' }] }] }, gemini],
} as const;
type Wire = keyof typeof WIRES;

const spans = recordSpans();
let servers = 0;
/** A new one each time, since Spancast learns from a server's replies. */
const baseUrl = (): string => `http://127.0.0.1/${++servers}/v1`;
const find = tool({ name: 'find', description: 'Find', input: z.object({ id: z.string() }), readOnly: true }, () => 1);
const textOf = ({ body, start, end }, isStream: boolean): string =>
  isStream ? [...start, ...end].map(event).join('') : JSON.stringify(body);

async function metered(work: () => Promise<unknown>, settings = {}): Promise<unknown> {
  spans.clear();
  const limits = { retry: { attempts: 1 }, budget: { tokens: 1e9 }, maxTokens: 100 };
  const { output, usage } = await run(work, { ...settings, ...limits, recordings: memoryRecordings() });
  for (const count of [usage.inputTokens, usage.outputTokens]) assert.ok(count >= 0 && Number.isFinite(count));
  return [output, usage.inputTokens, usage.outputTokens];
}

function own(wire: Wire, isStream: boolean, first: Response): Promise<unknown> {
  const replies = [first, inPieces([textOf(WIRES[wire][2]({ text: 'Done.' }, ASKED), isStream)])];
  const { settings } = serverThat(replies);
  const member = role({ name: 'asker', instructions: 'Help.', tools: [find] }, () =>
    isStream ? ask.stream('Go').result : ask('Go'),
  );
  if (wire !== 'anthropic') return metered(member, { ...settings, api: wire });
  const fetch = async () => replies.shift() as Response;
  return metered(member, { model: createAnthropic({ apiKey: 'k', baseURL: baseUrl(), fetch })('claude-sonnet-4-5') });
}

function direct(wire: Wire, body: string, reply: Response): Promise<unknown> {
  const path = body.includes('"stream":true') ? WIRES[wire][0].replace(':g', ':streamG') : WIRES[wire][0];
  return metered(async () => {
    const response = await instrument((async () => reply) as typeof fetch)(baseUrl() + path, { method: 'POST', body });
    const text = await response.text();
    if (!response.ok) assert.doesNotMatch(text, RAW);
    return response.status;
  });
}

/** The same outcome wherever the bytes are split. */
const splitAnywhere = (read: (reply: Response) => Promise<unknown>) => async (text: string, dice: Dice) => {
  const whole = await outcomeOf(() => read(inPieces([text])));
  const split = await outcomeOf(() => read(inPieces(dice.split(Buffer.from(text)))));
  const [one, other] = [whole, split].map((outcome) => (outcome instanceof SpancastError ? outcome.code : outcome));
  assert.deepEqual(other, one);
  if (whole instanceof SpancastError) throw whole;
};

/** The client reads this body first, so the words of a failure may be its own. */
const asRefusal = (text: string): Promise<void> =>
  assert.rejects(own('chat', false, new Response(text, { status: 429 })), { name: 'ModelError' });

export const samples = (): Sample[] => [
  ...(Object.keys(WIRES) as Wire[]).flatMap((wire) => {
    const [, request, write] = WIRES[wire];
    const reply = write(SAID, ASKED);
    return [false, true].flatMap((stream): Sample[] => {
      const [text, body] = [textOf(reply, stream), JSON.stringify({ ...request, stream })];
      return [
        [text, splitAnywhere((response) => direct(wire, body, response))],
        [body, (changed) => direct(wire, changed, inPieces([text]))],
        ...(wire === 'gemini' ? [] : [[text, splitAnywhere((response) => own(wire, stream, response))] as const]),
      ];
    });
  }),
  [
    JSON.stringify({ error: { message: 'Try again in 1.5s.', code: 'rate', metadata: { raw: '{"error":"x"}' } } }),
    asRefusal,
  ],
];
