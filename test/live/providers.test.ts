// The conformance scenarios on a real server, through both of its APIs.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { OpenAI } from 'openai';
import { z } from 'zod';
import { SCENARIOS } from '../clients/scenarios.js';
import { asked } from '../clients/support.js';
import { modelOrSkip } from '../support/servers/model.js';

const { live, skip } = await modelOrSkip();
after(() => live.stop());
const settings = { client: new OpenAI({ baseURL: live.baseURL, apiKey: live.apiKey }), model: live.model };

for (const [name, check] of Object.entries(SCENARIOS)) {
  const tooSmall = name === 'a recursive schema' && !process.env.SPANCAST_LIVE_MODEL;
  test(name, { skip: skip || (tooSmall && 'the small model runs into its token limit on it') }, () => check(settings));
}

for (const name of ['text, with usage', 'a stream, with usage', 'a tool call', 'a tool call, streamed']) {
  test(`Responses API: ${name}`, { skip }, () => SCENARIOS[name]({ ...settings, api: 'responses' }));
}

test('patterns, formats and records do not get a request refused', { skip }, async () => {
  const output = z.object({ code: z.string().regex(/^[A-Z]{2}\d{2}$/), stock: z.record(z.string(), z.int()) });
  const { code } = await asked({ ...settings, output }, 'Item AB12. In stock: red 3, blue 4.');
  assert.equal(code, 'AB12');
});

test('a prompt past the context is a final error', { skip: skip || Boolean(process.env.SPANCAST_LIVE_MODEL) }, () =>
  assert.rejects(asked(settings, 'one two '.repeat(5000)), { code: 'CONTEXT_TOO_LONG', retryable: false }),
);
