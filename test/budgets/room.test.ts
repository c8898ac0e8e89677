// A budget changes no answer that it has room for.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { deflateSync } from 'node:zlib';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import { Budget, configure, instrument, memoryBudgets, run } from 'spancast';
import { says, scriptedModel } from 'spancast/testing';
import { asker, completion, costing, distant, limitOf, serving, streamer, times, until } from './support.js';

const messages = [{ role: 'user' as const, content: 'Hi' }];
const refusal = (message, status = 400) => Response.json({ error: { message } }, { status });

async function textOf(stream) {
  let text = '';
  for await (const chunk of stream) text += chunk.choices[0]?.delta.content ?? '';
  return text;
}

const WAYS = {
  ask: ({ settings }) => asker('Hi', settings),
  'a direct call': async ({ client }) =>
    (await instrument(client).chat.completions.create({ model: 'm', messages })).choices[0].message.content,
  'a stream': ({ settings }) => streamer('Hi', settings).result,
  'a direct stream': async ({ client }) =>
    textOf(await instrument(client).chat.completions.create({ model: 'm', messages, stream: true })),
};

for (const [way, call] of Object.entries(WAYS)) {
  test(`${way} gets a long reply at once under an ample budget`, async () => {
    const model = costing(10, 60_000);
    const { output } = await run(() => call(model), { budget: { tokens: 5e6 } });
    assert.deepEqual([output, model.requests.length], ['An answer.', 1]);
  });

  test(`${way} is never cut off in silence at its share of the room`, async () => {
    const model = costing(10, 20_000);
    const alerts = [];
    const budget = new Budget({ name: 'b', tokens: 80_000, onAlert: (alert) => alerts.push(alert) });
    const result = run(() => call(model), { budget });
    if (way.includes('stream')) await assert.rejects(result, { code: 'TRUNCATED', message: /Set maxTokens/ });
    else assert.equal((await result).output, 'An answer.');
    assert.equal(model.requests.length, way.includes('stream') ? 1 : 2);
    assert.ok(limitOf(model.requests[0]) > 9900 && limitOf(model.requests[0]) <= 10_000);
    assert.deepEqual([(await budget.status()).spent.tokens, alerts], [model.bill.tokens, []]);
  });
}

test("an ask in a streamed run is asked for again, and the listener's text is taken back", async () => {
  const stream = run.stream(() => asker('Hi'), { ...costing(10, 20_000).settings, budget: { tokens: 80_000 } });
  let shown = '';
  for await (const event of stream) {
    if (event.type === 'text') shown += event.delta;
    if (event.type === 'reset') shown = '';
  }
  assert.equal(shown, 'An answer.');
});

test('a reply that is too long for all the room is a budget error, within the limit', async () => {
  for (const tokens of [6000, 50_000]) {
    const model = costing(10, 90_000);
    const call = asker('Hi', { ...model.settings, budget: { tokens } });
    await assert.rejects(call, { code: 'BUDGET_EXCEEDED', message: /cut off/ });
    assert.deepEqual([model.requests.length, model.bill.tokens <= tokens], [tokens === 6000 ? 1 : 2, true]);
  }
});

test("a reply that the caller's limit or the server's own cut off is not asked for again", async () => {
  const own = costing(10, 9000);
  await assert.rejects(asker('Hi', { ...own.settings, maxTokens: 50, budget: { tokens: 1e5 } }), { code: 'TRUNCATED' });
  const short = scriptedModel([says('Half', { finishReason: 'length' })]);
  assert.equal((await run(() => WAYS['a direct call'](short), { budget: { tokens: 1e5 } })).output, 'Half');
  assert.deepEqual([own.requests.length, short.requests.length], [1, 1]);
});

test('a later choice that was cut off counts too', async () => {
  const client = serving((request) => {
    const finish_reason = limitOf(request) < 9000 ? 'length' : 'stop';
    const choices = ['stop', finish_reason].map((reason, index) => ({ index, message: {}, finish_reason: reason }));
    return completion({ prompt_tokens: 9, completion_tokens: Math.min(9000, limitOf(request)) }, { choices });
  });
  const create = () => instrument(client).chat.completions.create({ model: 'm', messages, n: 2 });
  assert.equal((await run(create, { budget: { tokens: 50_000 } })).output.choices[1].finish_reason, 'stop');
});

test("no limit is sent where the reservation covers the model's own maximum", async () => {
  const model = costing(10, 10);
  for (const tokens of [1e6, 40_000]) await asker('Hi', { ...model.settings, model: 'gpt-4o', budget: { tokens } });
  assert.deepEqual(
    model.requests.map((request) => limitOf(request) && Math.round(limitOf(request) / 100)),
    [undefined, 50],
  );
});

const TOO_HIGH = [
  (limit) => `max_tokens is too large: ${limit}. This model supports at most 8192 completion tokens.`,
  () => 'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]',
  (limit) => `max_tokens: ${limit} > 8192, which is the maximum allowed number of output tokens`,
  (limit) => `max_tokens=${limit} cannot be greater than max_model_len=max_total_tokens=8192.`,
  (limit) => `This model's maximum context length is 8192 tokens. However, you requested ${limit + 9} tokens.`,
];

for (const [index, words] of TOO_HIGH.entries()) {
  test(`a limit above an unknown model's maximum is left out, from then on: ${words(9999)}`, async () => {
    const limits = [];
    const client = serving((request) => {
      limits.push(limitOf(request));
      return limitOf(request) > 8192 ? refusal(words(limitOf(request))) : completion({ prompt_tokens: 9 });
    });
    for (const tokens of [5e6, 1e5]) await asker('Hi', { client, model: `small-${index}`, budget: { tokens } });
    assert.deepEqual(limits.slice(1), [undefined, undefined]);
  });
}

test('a limit that is refused for another reason is lowered, never left out', async () => {
  const limits = [];
  const client = serving((request) => {
    limits.push(limitOf(request));
    if (limitOf(request) <= 5000) return completion({ prompt_tokens: 9 });
    return refusal('This request requires more credits, or fewer max_tokens. You can only afford 5000.', 402);
  });
  assert.equal(await asker('Hi', { client, model: 'm', budget: { tokens: 5e6 } }), 'Hello.');
  assert.deepEqual(limits.slice(1), [4096]);
});

for (const [name, store] of Object.entries({ 'in memory': memoryBudgets, 'in a distant store': distant })) {
  test(`calls that start together each leave most of the room to the others, ${name}`, async () => {
    let release;
    const allSent = new Promise((resolve) => {
      release = resolve;
    });
    const model = scriptedModel(() => {
      if (model.requests.length === 25) release();
      return allSent.then(() => 'Done.');
    });
    const budget = new Budget({ name: 'b', tokens: 1e6, store: store() });
    await Promise.all(times(25, () => asker('Hi', { ...model.settings, budget, timeoutMs: 20_000 })));
    assert.ok(model.requests.reduce((sum, request) => sum + limitOf(request), 0) < 1e6);
  });
}

for (const way of ['a stream', 'a direct stream']) {
  for (const [name, store] of Object.entries({ 'in memory': memoryBudgets, 'in a distant store': distant })) {
    test(`${way} waits for its whole share, and runs beside others, ${name}`, async () => {
      const model = scriptedModel(async () => {
        peak = Math.max(peak, ++inFlight);
        await (peak < 7 ? until(() => peak >= 7) : sleep(5));
        inFlight--;
        return says('An answer.', { usage: { inputTokens: 10, outputTokens: 6000 } });
      });
      let [inFlight, peak] = [0, 0];
      const budget = new Budget({ name: 'b', tokens: 1e6, store: store() });
      const { output } = await run(() => Promise.all(times(40, () => WAYS[way](model))), { budget });
      assert.deepEqual([output, model.requests.length], [times(40, () => 'An answer.'), 40]);
      assert.ok(Math.min(...model.requests.map(limitOf)) > (1e6 - 40 * 6010) / 8 - 100);
    });
  }
}

test('calls that hold the same budgets in opposite orders do not keep each other out', async () => {
  const model = costing(10, 10);
  const budgets = times(2, (index) => new Budget({ name: `b${index}`, tokens: 5000, store: distant() }));
  const orders = [budgets, [...budgets].reverse()];
  await Promise.all(times(6, (index) => asker('Hi', { ...model.settings, budget: orders[index % 2] })));
  assert.equal(model.requests.length, 6);
});

const PROSE = 'The committee will meet again on Tuesday to settle the remaining questions. '.repeat(400);

test('a prompt is refused on its count of tokens, not of bytes, with a margin for other models', async () => {
  const tokens = countTokens(PROSE);
  const alerts = [];
  const send = (model, share) =>
    asker(`${PROSE}<|endoftext|>`, {
      ...costing(10, 10).settings,
      model,
      budget: { tokens: Math.round(tokens * share), onAlert: ({ exhausted }) => alerts.push(exhausted) },
    });
  await send('gpt-5-mini', 1.1);
  await send('unknown', 1.6);
  assert.deepEqual(alerts, []);
  await assert.rejects(send('gpt-5-mini', 1), { code: 'BUDGET_EXCEEDED' });
  await assert.rejects(send('unknown', 1.45), { code: 'BUDGET_EXCEEDED' });
});

test('the margin covers a small vocabulary in other scripts and on digits, and is not asked of a large one', async () => {
  // The counts are those of SmolLM2's tokenizer, for one of each text.
  const korean = '위원회는 화요일에 다시 모여 지연된 배송과 환불에 관한 남은 문제를 논의할 예정입니다.';
  const figures = '[{"id":123456789,"total":1299.95,"at":"2026-12-29T10:15:00Z"},{"id":987654321,"total":45.10}]';
  const send = (text, model, tokens) =>
    asker(text.repeat(100), { ...costing(10, 10).settings, model, budget: { tokens: tokens * 100 } });
  await assert.rejects(send(korean, 'smol', 102), { code: 'BUDGET_EXCEEDED' });
  await assert.rejects(send(figures, 'smol', 68), { code: 'BUDGET_EXCEEDED' });
  await send(korean, 'qwen3', 70);
});

test("a server that counts more than the tokenizer's margin is reserved for by bytes again", async () => {
  const faults = [];
  configure({ onFault: (_error, source) => faults.push(source) });
  const model = costing(20_000, 10);
  const call = () => asker(PROSE, { ...model.settings, maxTokens: 10, budget: { tokens: 15_000 } });
  await call();
  await assert.rejects(call(), { code: 'BUDGET_EXCEEDED' });
  assert.deepEqual([model.requests.length, faults], [1, ['budget overrun']]);
});

/** Its pages stand in a compressed stream, as most writers put them. */
function pdf(pages, text = 'Total: 12') {
  const stream = (head, body) => `1 0 obj <<${head} /Filter /FlateDecode>>\nstream\n${body}\nendstream endobj\n`;
  const packed = (body) => deflateSync(body).toString('latin1');
  const objects = stream('/Type /ObjStm', packed('<</Type /Pages>>'.concat('<</Type/Page>>'.repeat(pages))));
  const file = `%PDF-1.5\n${objects}${stream('', packed(`BT /F1 9 Tf (${text}) Tj ET`))}%%EOF`;
  return `data:application/pdf;base64,${Buffer.from(file, 'latin1').toString('base64')}`;
}

test('a file is reserved by its pages and its text', async () => {
  const { settings } = costing(10, 10);
  const send = (file) =>
    asker([{ role: 'user', content: [{ type: 'file', file }] }], { ...settings, budget: { tokens: 6000 } });
  await send({ file_data: pdf(1) });
  await send({ file_data: `data:text/plain;base64,${btoa('A short note.')}` });
  const large = [pdf(40), pdf(1, PROSE), btoa(PROSE), btoa('PK\x03\x04\xff\0')].map((file_data) => ({ file_data }));
  for (const file of [...large, { file_id: 'file-1' }]) await assert.rejects(send(file), { code: 'BUDGET_EXCEEDED' });
});

test("so is a file in a direct call's input", async () => {
  const client = instrument(serving(() => Response.json({ output: [], usage: { input_tokens: 900 } })));
  const send = (file_data) => {
    const input = [{ role: 'user' as const, content: [{ type: 'input_file' as const, file_data }] }];
    return run(() => client.responses.create({ model: 'm', input }), { budget: { tokens: 6000 } });
  };
  await send(pdf(1));
  await assert.rejects(send(pdf(40)), { code: 'BUDGET_EXCEEDED' });
});
