import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Budget, clearCache, memoryBudgets, webhook } from 'spancast';
import { says } from 'spancast/testing';
import { responseCache } from '../../packages/sdk/src/budget/cache.js';
import {
  happensAt,
  holdsUpTo,
  mockImportedTimers,
  mockSilentServer,
  refusesPast,
  text,
  times,
  watch,
} from '../support/limits.js';
import { useModel } from '../support/setup.js';
import { asker, streamer } from './support.js';

const invalid = { code: 'INVALID_OPTION' };
// Never reached: `fetch` is replaced wherever an alert is sent.
const HOOK = 'http://127.0.0.1/hook';
const ALERT = { budget: 'plan', threshold: 0.5, exhausted: false, unit: 'tokens', spent: 5, limit: 10 };

refusesPast(
  'Output tokens of a call under a budget',
  4096,
  (outputTokens) => {
    useModel([says('A long reply.', { usage: { inputTokens: 1, outputTokens } })]);
    return streamer('Go', { budget: { tokens: 20_000 } }).result;
  },
  { code: 'TRUNCATED' },
);

refusesPast('Dollars in a budget', 9_000_000, (usd) => new Budget({ name: 'plan', usd }), invalid);
refusesPast('Highest maxAccounts', 16_000_000, (maxAccounts) => memoryBudgets({ maxAccounts }), invalid);
refusesPast('Highest attempts of a webhook', 10, (attempts) => webhook(HOOK, { attempts }), invalid);

test('Accounts in memory, one for each budget, tenant and period', async (_t) => {
  const store = memoryBudgets();
  const open = (keys) =>
    store.reserve({
      id: 'call',
      accounts: keys.map((key) => ({ key, limit: { tokens: 1 } })),
      amount: { tokens: 1, nanoUsd: 0 },
    });
  for (let first = 0; first < 1_000_000; first += 1000) await open(times(1000, (n) => `${first + n}`));
  await assert.rejects(async () => open(['one more']), { code: 'BUDGET_STORE_FAILED' });
});

test('Life of an account after its period', async (t) => {
  t.mock.timers.enable({ apis: ['Date'] });
  useModel(() => 'Done.');
  const budget = new Budget({ name: 'plan', tokens: 1e6, period: 'hour', store: memoryBudgets({ maxAccounts: 1 }) });
  await asker('Go', { budget });
  t.mock.timers.tick(3_600_000 + 900_000 - 1);
  await assert.rejects(asker('Go', { budget }), { code: 'BUDGET_STORE_FAILED' });
  t.mock.timers.tick(1);
  assert.equal(await asker('Go', { budget }), 'Done.');
});

const busy = (seconds) => new Response(null, { status: 429, headers: { 'retry-after': String(seconds) } });

refusesPast(
  'Attempts of a webhook',
  3,
  (attempts, t) => {
    let made = 0;
    t.mock.restoreAll();
    t.mock.method(globalThis, 'fetch', async () => (++made < attempts ? busy(0.001) : new Response()));
    return webhook(HOOK)(ALERT);
  },
  /answered 429/,
);

test("Wait for a webhook's answer", async (t) => {
  mockSilentServer(t);
  const call = watch(webhook(HOOK, { attempts: 1 })(ALERT));
  await happensAt(t, 5000, () => call.settled);
  assert.match(call.outcome.message, /did not answer/);
});

test('Longest Retry-After of a webhook', async (t) => {
  mockImportedTimers(t);
  const answers = [busy(10_000 / 1000), busy(10_000 / 1000 + 1), new Response()];
  t.mock.method(globalThis, 'fetch', async () => answers.shift());
  const call = watch(webhook(HOOK)(ALERT));
  await happensAt(t, 10_000, () => answers.length === 1);
  await happensAt(t, 10_000, () => answers.length === 0);
  assert.deepEqual(call, { settled: true, outcome: undefined });
});

test("A webhook's Retry-After that is a date", async (t) => {
  mockImportedTimers(t);
  const answers = [busy(new Date(Date.now() + 60_000).toUTCString()), new Response()];
  t.mock.method(globalThis, 'fetch', async () => answers.shift());
  watch(webhook(HOOK)(ALERT));
  await happensAt(t, 10_000, () => answers.length === 0);
});

const cached = (prompt) => asker(prompt, { cache: true });

test('Life of a cached reply', async (t) => {
  t.mock.timers.enable({ apis: ['Date'] });
  useModel(['Old.', 'New.']);
  await cached('Go');
  t.mock.timers.tick(300_000 - 1);
  assert.equal(await cached('Go'), 'Old.');
  t.mock.timers.tick(1);
  assert.equal(await cached('Go'), 'New.');
});

/** How many of `prompts` miss an empty cache. It calls the link alone, since 10,000 whole calls take seconds. */
async function missesOf(prompts, replyTo = (_prompt) => 'Done.') {
  clearCache();
  const model = { name: 'any' };
  let misses = 0;
  for (const prompt of prompts) {
    const call = {
      model,
      settings: { cache: true },
      scope: {},
      messages: [prompt],
      onRejected: [],
      span: { set() {} },
    };
    await responseCache.model(call, async () => {
      misses++;
      return { finishReason: 'stop', text: replyTo(prompt) };
    });
  }
  return misses;
}

holdsUpTo('Cached replies', 10_000, async (count) => (await missesOf([...times(count, String), '0'])) === count);

holdsUpTo('Length of all cached replies, as JSON that holds each text twice', 32_000_000, async (length) => {
  const around = JSON.stringify({ finishReason: 'stop', text: '' }).length;
  const lengths = { first: 1000, second: length - 1000 };
  return (await missesOf(['first', 'second', 'first'], (prompt) => text(lengths[prompt] - around))) === 2;
});
