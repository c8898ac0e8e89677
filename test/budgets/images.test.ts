// An image reserves no less than its model can bill, and is refused for no more than that.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createAnthropic } from '@ai-sdk/anthropic';
import { attachment, run } from 'spancast';
import { asker, completion, serving } from './support.js';

function png(width: number, height: number) {
  const bytes = Buffer.from('89504e470d0a1a0a0000000d4948445200000000000000000802000000', 'hex');
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return attachment(bytes, 'image/png');
}

function jpeg(width: number, height: number) {
  const bytes = Buffer.from('ffd8ffe000040000ffc0000b080000000001011100', 'hex');
  bytes.writeUInt16BE(height, 13);
  bytes.writeUInt16BE(width, 15);
  return attachment(bytes, 'image/jpeg');
}

const linked = attachment('https://shop.invalid/a.png', 'image/png');
const unreadable = attachment(Buffer.from('no header'), 'image/png');
const client = serving(() => completion({ prompt_tokens: 10, completion_tokens: 1 }));
const send = (model: string, image: object, tokens: number, params?: object) =>
  run(() => asker([{ role: 'user', content: [image] }] as never, { params } as never), {
    client,
    model,
    budget: { tokens },
  });

test('three photos fit in a quarter of a dollar on Claude', async () => {
  const usage = { input_tokens: 2400, output_tokens: 2 };
  const reply = {
    id: 'm',
    type: 'message',
    content: [{ type: 'text', text: 'Cats.' }],
    stop_reason: 'end_turn',
    usage,
  };
  const model = createAnthropic({ apiKey: 'none', fetch: async () => Response.json(reply) })('claude-sonnet-4-5');
  const photos = { a: unreadable, b: png(4000, 3000), c: jpeg(64, 64) };
  assert.equal((await run(() => asker(photos), { model, budget: { usd: 0.25 } })).output, 'Cats.');
});

// What the makers say that they bill.
for (const [model, what, image, billed] of [
  ['claude-sonnet-4-5', 'a small PNG', png(200, 200), 64],
  ['claude-sonnet-4-5', 'a JPEG', jpeg(1000, 1000), 1334],
  ['claude-sonnet-4-5-20250929', 'a large PNG', png(4000, 3000), 1600],
  ['us.anthropic.claude-opus-4-20250514-v1:0', 'a URL', linked, 1600],
  ['claude-opus-4-7', 'a large PNG', png(4000, 3000), 4784],
  ['anthropic/claude-opus-4.7', 'a URL', linked, 4784],
  ['claude-sonnet-5-5', 'no header', unreadable, 4784],
  ['claude-sonnet-5-5', 'no height', jpeg(100, 0), 4784],
  ['gpt-4o', 'a URL', linked, 1445],
  ['gpt-4o-mini', 'a URL', linked, 48_169],
  ['gpt-4.1-nano', 'a PNG', png(1024, 1024), 2520],
  ['gpt-5.5', 'a PNG', png(1024, 1024), 1229],
  ['gpt-5.5', 'a URL', linked, 12_000],
  ['gpt-5.6', 'a large JPEG', jpeg(6000, 4000), 28_200],
  ['gpt-6-astra', 'a URL', linked, 36_000],
  ['gemini-3-flash', 'a URL', linked, 2240],
] as const) {
  test(`${what} on ${model} needs room for ${billed} tokens, and little more`, async () => {
    await assert.rejects(send(model, image, billed + 64), { code: 'BUDGET_EXCEEDED' });
    await send(model, image, billed + 400);
  });
}

test('a refusal says what is reserved for images, whose size tells nothing where the model is not known', async () => {
  const message = /may take up to [\d,]+ tokens, with 16,500 tokens reserved for its images\./;
  await assert.rejects(send('llava', png(8, 8), 16_000), { message });
  await assert.rejects(send('claude-sonnet-4-5', png(8, 8), 16_000, { models: ['llava'] }), { message });
});
