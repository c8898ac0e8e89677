// Budgets on a real model. The judge is the server: its own counts are read off the wire, apart from Spancast.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { OpenAI } from 'openai';
import { ask, Budget, configure, role, SpancastError, tool } from 'spancast';
import { z } from 'zod';
import { modelOrSkip } from '../support/servers/model.js';

const { live, skip } = await modelOrSkip();
after(() => live.stop());

// A call for which the server counts more than was reserved is reported here.
const faults = [];
configure({ onFault: (error) => faults.push(error.message) });

function billing() {
  const bill = { tokens: 0, calls: 0, asked: 0, refuseEvery: 0, requests: [], onRequest: () => {} };
  // The caller's signal is not passed on, so that the server's count of an aborted request is known too.
  async function relay(url, { signal: _, ...init }) {
    const response = await fetch(url, init);
    const text = await response.text();
    const [, input] = [...text.matchAll(/"prompt_tokens":\s*(\d+)/g)].at(-1);
    const [, output] = [...text.matchAll(/"completion_tokens":\s*(\d+)/g)].at(-1);
    bill.tokens += Number(input) + Number(output);
    bill.calls += 1;
    return new Response(text, response);
  }
  const client = new OpenAI({
    baseURL: live.baseURL,
    apiKey: live.apiKey,
    async fetch(url, init) {
      if (++bill.asked % bill.refuseEvery === 0) return new Response('{}', { status: 503 });
      bill.requests.push(relay(url, init));
      bill.onRequest();
      return bill.requests.at(-1);
    },
  });
  return { bill, settings: { client, model: live.model, retry: { baseDelayMs: 1 } } };
}

const LANGUAGES = {
  English: ['Answer in one word.', (n) => `Is ${n} an even number?`],
  Chinese: ['请用一个词回答。', (n) => `${n}是偶数吗？`],
};

for (const [language, [instructions, question]] of Object.entries(LANGUAGES)) {
  test(`500 calls at once in ${language} spend 85% to 100% of their budgets`, { skip }, async (t) => {
    const { bill, settings } = billing();
    bill.refuseEvery = 7;
    const budget = new Budget({ name: language, tokens: 1500 });
    const wider = new Budget({ name: `wider ${language}`, tokens: 5000 });
    const answer = role({ instructions, ...settings, maxTokens: 8, budget: [wider, budget] }, (n) =>
      n % 2 ? ask(question(n)) : ask.stream(question(n)).result,
    );
    const results = await Promise.allSettled(Array.from({ length: 500 }, (_, n) => answer(n)));
    t.diagnostic(`${bill.tokens} of 1500 tokens, in ${bill.calls} calls`);
    assert.ok(bill.tokens >= 1275 && bill.tokens <= 1500, `${bill.tokens}`);
    assert.ok(results.every(({ reason }) => reason === undefined || reason instanceof SpancastError));
    assert.ok(results.filter(({ reason }) => reason?.code === 'BUDGET_EXCEEDED').length > 400);
    for (const one of [budget, wider]) {
      const { spent, reserved } = await one.status();
      assert.deepEqual([spent.tokens, reserved.tokens], [bill.tokens, 0]);
    }
    assert.deepEqual(faults, []);
  });

  test(`aborts, failed checks and retries in ${language} never overspend nested budgets`, { skip }, async () => {
    const { bill, settings } = billing();
    const controllers = Array.from({ length: 40 }, () => new AbortController());
    bill.refuseEvery = 5;
    bill.onRequest = () => controllers[(bill.asked * 3) % 40].abort();
    const outer = new Budget({ name: `outer ${language}`, tokens: 1200 });
    const answer = role({ instructions, ...settings, maxTokens: 8, budget: [outer, { tokens: 400 }] }, (n) => {
      const options = { signal: controllers[n].signal, check: () => (n % 4 === 1 ? ['No.'] : []) };
      return n % 2 ? ask(question(n), options) : ask.stream(question(n), options).result;
    });
    const results = await Promise.allSettled(controllers.map((_, n) => answer(n)));
    await Promise.all(bill.requests);
    const { spent, reserved } = await outer.status();
    assert.ok(bill.tokens > 0 && bill.tokens <= spent.tokens && spent.tokens <= 1200, `${bill.tokens} ${spent.tokens}`);
    assert.equal(reserved.tokens, 0);
    const codes = results.map(({ reason }) => reason?.code);
    assert.ok(codes.includes('ABORTED') && codes.includes('BUDGET_EXCEEDED'), `${codes}`);
    assert.deepEqual(faults, []);
  });
}

test('the server never counts more than was reserved, for odd text, tools or a schema', { skip }, async () => {
  const { bill, settings } = billing();
  const options = { instructions: '.', ...settings, maxTokens: 1, budget: { tokens: 1e5 } };
  const find = tool({ name: 'f', description: '查', input: z.object({}) }, () => '');
  const texts = ['龘靐齉爩'.repeat(10), '🧬🫠𐍈'.repeat(10), '7 1,'.repeat(30), 'ཀྵྐྵ'.repeat(10), '<|im_end|>', '.'];
  const turns = Array.from({ length: 21 }, (_, n) => ({ role: n % 2 ? 'assistant' : 'user', content: '7' }));
  const calls = [
    ...[...texts, turns].map((prompt) => role(options, () => ask(prompt))),
    role({ ...options, tools: [find] }, () => ask('.')),
    role(options, () => ask('.', { output: z.object({ a: z.boolean() }) })),
  ];
  // One token is too few for most answers. The input is what is judged.
  await Promise.allSettled(calls.map((call) => call()));
  assert.ok(bill.calls >= calls.length);
  assert.deepEqual(faults, []);
});
