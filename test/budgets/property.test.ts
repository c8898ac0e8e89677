import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { ask, Budget, configure, memoryBudgets, role, run, SpancastError, withScope } from 'spancast';
import { completion, delta, distant, events, limitOf, serving, times } from './support.js';

const FATES = ['ok', 'ok', 'ok', 'no usage', 'refused', 'broken', 'aborted', 'rejected'];

const call = fc.record({
  group: fc.nat(2),
  shared: fc.shuffledSubarray([0, 1, 2, 3]),
  prompt: fc.string({ unit: 'grapheme', maxLength: 60, size: 'max' }),
  maxTokens: fc.option(fc.integer({ min: 1, max: 600 }), { nil: undefined }),
  wanted: fc.integer({ min: 1, max: 500 }),
  stream: fc.boolean(),
  attempts: fc.array(fc.record({ fate: fc.constantFrom(...FATES), ticks: fc.nat(6) }), { minLength: 3, maxLength: 3 }),
  abortAfter: fc.option(fc.nat(30), { nil: undefined, freq: 2 }),
});

const limit = fc.integer({ min: 100, max: 9000 });
const scenario = fc.record({
  calls: fc.array(call, { minLength: 5, maxLength: 30, size: 'max' }),
  limits: fc.tuple(limit, limit, limit, limit),
  groups: fc.tuple(limit, limit, limit),
  concurrency: fc.option(fc.integer({ min: 1, max: 4 }), { nil: undefined }),
});

const pause = async (ticks) => {
  for (let i = 0; i < ticks; i++) await tick();
};

// The server is the judge. It counts a token for every byte, and bills all of a reply that was not streamed.
function serverFor(plan, controller, bill) {
  const attempts = [...plan.attempts];
  return serving(async (request, signal) => {
    const { fate, ticks } = attempts.shift() ?? { fate: 'ok', ticks: 0 };
    bill.fate = fate;
    if (fate === 'refused') return Response.json({ error: { message: 'Busy' } }, { status: 503 });
    const prompt_tokens = request.messages.reduce((sum, { content }) => sum + Buffer.byteLength(content) + 5, 3);
    const most = Math.min(plan.wanted, limitOf(request));
    const sentOnly = fate === 'no usage' || (request.stream && (fate === 'broken' || fate === 'aborted'));
    const completion_tokens = sentOnly ? Math.min(most, 6) : most;
    bill.input += prompt_tokens;
    // A stream stops soon after its reader is gone.
    const early = request.stream ? Math.min(completion_tokens, 6) : completion_tokens;
    bill.output += early;
    await pause(ticks);
    if (fate === 'aborted') controller.abort();
    signal.throwIfAborted();
    bill.output += completion_tokens - early;
    const usage = fate === 'no usage' ? undefined : { prompt_tokens, completion_tokens };
    const finish = most < plan.wanted ? 'length' : 'stop';
    if (!request.stream) return fate === 'broken' ? new Response('{"cho') : completion(usage, {}, finish);
    if (fate === 'broken') return events([delta('Hello.')]);
    return events([delta('Hello.'), delta('', finish), { choices: [], usage }]);
  });
}

async function play({ calls, limits, groups, concurrency }) {
  const [near, far] = [memoryBudgets(), distant()];
  const shared = [
    new Budget({ name: 'a', tokens: limits[0], store: near }),
    new Budget({ name: 'b', tokens: limits[1], store: far }),
    new Budget({ name: 'c', usd: limits[2] / 1e6, store: far }),
    new Budget({ name: 'd', tokens: limits[3], store: memoryBudgets() }),
  ];
  const bills = calls.map(() => ({ input: 0, output: 0, fate: '' }));
  const endings = [];
  const one = async (plan, index) => {
    const controller = new AbortController();
    if (plan.abortAfter !== undefined && plan.abortAfter < 12) pause(plan.abortAfter).then(() => controller.abort());
    const options = {
      client: serverFor(plan, controller, bills[index]),
      signal: controller.signal,
      maxTokens: plan.maxTokens,
      check: () => (bills[index].fate === 'rejected' ? ['Wrong.'] : []),
    };
    const prompt = `Q ${plan.prompt}`;
    const speak = role('Answer.', () => (plan.stream ? ask.stream(prompt, options).result : ask(prompt, options)));
    const budget = plan.shared.length > 0 ? plan.shared.map((which) => shared[which]) : undefined;
    endings.push(await withScope({ budget }, speak).then(() => 'ok', codeOf));
  };
  const group = (which) =>
    run(() => Promise.all(calls.map((plan, index) => plan.group === which && one(plan, index))), {
      budget: { tokens: groups[which] },
    });
  const settings = { model: 'm', concurrency, retry: { baseDelayMs: 0 } };
  const { output: runs } = await run(() => Promise.all(times(3, group)), settings);

  const billed = (test, outputWeight = 1) =>
    bills.reduce((sum, { input, output }, index) => sum + (test(calls[index]) ? input + output * outputWeight : 0), 0);
  for (const [which, { usage }] of runs.entries()) {
    assert.ok(billed((plan) => plan.group === which) <= usage.totalTokens, 'the books cover the bill');
    assert.ok(usage.totalTokens <= groups[which], 'a run overspent');
  }
  for (const [which, budget] of shared.entries()) {
    const { spent, reserved } = await budget.status();
    const inDollars = which === 2;
    const charged = inDollars ? Math.round(spent.usd * 1e6) : spent.tokens;
    assert.ok(billed((plan) => plan.shared.includes(which), inDollars ? 3 : 1) <= charged, 'the books cover the bill');
    assert.ok(charged <= limits[which], `${budget.name} overspent`);
    assert.deepEqual(reserved, { tokens: 0, usd: 0 });
  }
  return endings;
}

function codeOf(error) {
  if (error instanceof SpancastError) return error.code;
  throw error;
}

test('nested budgets, failures, aborts, streams and retries: never overspent, nothing left held, no deadlock', async () => {
  const faults = [];
  configure({ prices: { m: { input: 1, output: 3 } }, onFault: (error) => faults.push(error) });
  const seen = new Set();
  const property = fc.asyncProperty(scenario, async (given) => {
    for (const ending of await play(given)) seen.add(ending);
  });
  await fc.assert(property, { seed: 20_261_225, numRuns: 40, timeout: 60_000, endOnFailure: true });
  for (const ending of ['ok', 'ABORTED', 'BUDGET_EXCEEDED', 'CHECK_FAILED']) assert.ok(seen.has(ending), ending);
  assert.deepEqual(faults, []);
});
