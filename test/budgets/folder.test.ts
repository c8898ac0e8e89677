import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import {
  appendFileSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { Budget, configure, folderBudgets, run } from 'spancast';
import { describeBudgets } from '../../packages/sdk/src/budget/carry.js';
import { compile } from '../../scripts/compile.mjs';
import { budgetStoreContract } from '../support/budget-store-contract.js';
import { serveModel } from '../support/http-model.js';
import { asker, costing, distant, times, until } from './support.js';

const root = mkdtempSync(join(tmpdir(), 'spancast-budgets-'));
after(() => rmSync(root, { recursive: true, force: true }));
const newDir = () => mkdtempSync(join(root, 'dir-'));
const filesOf = (dir) => readdirSync(join(dir, 'budgets-v1')).filter((name) => name !== '.gitignore');
const logOf = (dir) => join(dir, 'budgets-v1', filesOf(dir)[0]);

/** A store on the same files that shares no memory with the others, as that of another process. */
function another(dir) {
  const alias = join(root, randomUUID());
  symlinkSync(dir, alias, 'junction');
  return folderBudgets(alias);
}

const tokens = (count) => ({ tokens: count, nanoUsd: 0 });
const account = { key: 'a', limit: { tokens: 100 } };
const holding = (count, of = account) => ({ id: randomUUID(), accounts: [of], amount: tokens(count) });

async function standing(store, of = account) {
  const { spent, reserved } = await store.read(of);
  return { spent: spent.tokens, reserved: reserved.tokens };
}

async function spend(store, count, of = account) {
  const reservation = holding(count, of);
  const { granted } = await store.reserve(reservation);
  if (granted) await store.settle(reservation, tokens(count));
  return granted;
}

budgetStoreContract('folderBudgets', () => folderBudgets(newDir()));

test('a month of spending outlives the store that wrote it, and a tenant is never a path', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse('2026-12-15T12:00Z') });
  const dir = newDir();
  configure(costing(50, 100).settings);
  const plan = (store) => new Budget({ name: '../plan', tokens: 1e5, period: 'month', perTenant: true, store });
  const tenants = ['../../out', '/', 'a', 'A', 'con', '\ud800', '\ud801', 'a\n{"sealed":true}\n', 'x'.repeat(256)];
  for (const tenant of tenants) await run(() => asker('Hi'), { tenant, budget: plan(folderBudgets(dir)) });
  const later = plan(another(dir));
  for (const tenant of tenants) assert.equal((await later.status(tenant)).spent.tokens, 150);
  assert.deepEqual([readdirSync(dir), filesOf(dir)], [['budgets-v1'], ['1.jsonl']]);
});

test('a Budget that is given twice, each time with its own folderBudgets(), is charged once', async () => {
  const dir = newDir();
  const plan = () => new Budget({ name: 'plan', tokens: 1e5, store: folderBudgets(dir) });
  await asker('Hi', { ...costing(50, 100).settings, budget: [plan(), plan()] });
  assert.equal((await plan().status()).spent.tokens, 150);
});

test('eight stores that race through many folds grant exactly the room, and leave one small file', async () => {
  const dir = newDir();
  const shared = { key: 'k'.repeat(1000), limit: { tokens: 3000 } };
  const idle = another(dir);
  await idle.read(shared);
  let granted = 0;
  const lane = async (store) => {
    while (await spend(store, 1, shared)) granted++;
  };
  await Promise.all(times(8, () => another(dir)).flatMap((store) => times(10, () => lane(store))));
  assert.deepEqual([granted, await standing(idle, shared)], [3000, { spent: 3000, reserved: 0 }]);
  assert.equal(filesOf(dir).length, 1);
  // A file starts with the reservations that were open at its fold, so its size is taken after a fold with no race.
  for (let n = 0; n < 200; n++) await spend(idle, 1, { key: 'q'.repeat(1000), limit: {} });
  assert.ok(Number.parseInt(filesOf(dir)[0], 10) > 10 && statSync(logOf(dir)).size < 300_000);
});

test('a period that is over is removed, though a call of it is still in flight', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: 0 });
  const dir = newDir();
  const store = folderBudgets(dir);
  const past = { key: 'yesterday', limit: {}, expiresAt: 1000 };
  const inFlight = { ...holding(7), accounts: [past, account] };
  await store.reserve(inFlight);
  t.mock.timers.setTime(1000);
  await spend(store, 1);
  assert.doesNotMatch(readFileSync(logOf(dir), 'utf8'), /yesterday/);
  await store.settle(inFlight, tokens(5));
  assert.deepEqual(await standing(store), { spent: 6, reserved: 0 });
});

test('a live process keeps its reservation, a silent one is charged in full, and its true cost then stands', async (t) => {
  t.mock.timers.enable({ apis: ['Date', 'setInterval'], now: 0 });
  const dir = newDir();
  const [holder, other] = [another(dir), another(dir)];
  const reservation = holding(60);
  await holder.reserve(reservation);
  const beat = async () => {
    t.mock.timers.tick(7500);
    await holder.read(account);
  };
  for (let beats = 0; beats < 8; beats++) await beat();
  assert.deepEqual(await standing(other), { spent: 0, reserved: 60 });
  const pause = () => t.mock.timers.setTime(Date.now() + 30_001);
  pause();
  assert.deepEqual(await standing(other), { spent: 60, reserved: 0 });
  await beat();
  assert.deepEqual(await standing(other), { spent: 0, reserved: 60 });
  pause();
  await other.read(account);
  for (let sent = 0; sent < 2; sent++) await holder.settle(reservation, tokens(15));
  assert.deepEqual(await standing(other), { spent: 15, reserved: 0 });
});

test('a line that is cut at any byte counts whole or not at all, and takes no other with it', async () => {
  const dir = newDir();
  await spend(folderBudgets(dir), 1);
  const before = statSync(logOf(dir)).size;
  await folderBudgets(dir).reserve(holding(10));
  const whole = readFileSync(logOf(dir));
  for (const end of [before + 1, before + 2, before + 50, whole.length - 2, whole.length - 1]) {
    const copy = newDir();
    mkdirSync(join(copy, 'budgets-v1'));
    writeFileSync(join(copy, 'budgets-v1', '1.jsonl'), whole.subarray(0, end));
    await spend(folderBudgets(copy), 2);
    assert.deepEqual(await standing(another(copy)), { spent: 3, reserved: end === whole.length - 1 ? 10 : 0 });
  }
});

test('a fold that a crash left at any stage is finished by the next process', async () => {
  const stages = {
    sealed: () => {},
    'half a draft': (folder) => writeFileSync(join(folder, '2.dead.0.draft'), '{"version":1,"sta'),
    'the old file still there': async (folder, dir) => {
      const old = readFileSync(join(folder, '1.jsonl'));
      await spend(another(dir), 0);
      writeFileSync(join(folder, '1.jsonl'), old);
    },
  };
  for (const [stage, crash] of Object.entries(stages)) {
    const dir = newDir();
    await spend(folderBudgets(dir), 40);
    appendFileSync(logOf(dir), '\n{"sealed":true}\n');
    await crash(join(dir, 'budgets-v1'), dir);
    await spend(another(dir), 2);
    assert.deepEqual(
      [await standing(folderBudgets(dir)), filesOf(dir)],
      [{ spent: 42, reserved: 0 }, ['2.jsonl']],
      stage,
    );
  }
});

test('a folder that cannot be used refuses the call, and a damaged or newer file is never taken for 0', async () => {
  const model = costing(50, 100);
  const call = (dir) =>
    asker('Hi', { ...model.settings, budget: new Budget({ name: 'b', tokens: 1e5, store: folderBudgets(dir) }) });
  const file = join(newDir(), 'file');
  writeFileSync(file, '');
  await assert.rejects(call(file), { code: 'BUDGET_STORE_FAILED', message: /folderBudgets\(\).*ENOTDIR/s });
  for (const [text, error] of [
    ['', { code: 'BUDGET_STORE_FAILED', message: /damaged/ }],
    ['{"version":2}\n', { code: 'NEWER_FORMAT' }],
  ]) {
    const dir = newDir();
    mkdirSync(join(dir, 'budgets-v1'));
    writeFileSync(join(dir, 'budgets-v1', '3.jsonl'), text);
    await assert.rejects(call(dir), error);
  }
  assert.equal(model.requests.length, 0);
  assert.throws(() => folderBudgets(''), { code: 'INVALID_OPTION' });
});

test('a settlement that could not be written is made up once the folder works again', async () => {
  const dir = newDir();
  const store = folderBudgets(dir);
  const reservation = holding(60);
  await store.reserve(reservation);
  const [log, kept] = [logOf(dir), readFileSync(logOf(dir))];
  rmSync(log);
  mkdirSync(log);
  await assert.rejects(store.settle(reservation, tokens(15)), { code: 'BUDGET_STORE_FAILED' });
  rmSync(log, { recursive: true });
  writeFileSync(log, kept);
  assert.deepEqual(await standing(store), { spent: 15, reserved: 0 });
});

test('processes still share the budgets after the folder was removed', async () => {
  const dir = newDir();
  await spend(folderBudgets(dir), 40);
  rmSync(join(dir, 'budgets-v1'), { recursive: true });
  await spend(folderBudgets(dir), 2);
  assert.deepEqual(await standing(another(dir)), { spent: 2, reserved: 0 });
});

test('a budget in a folder cannot be carried to a worker', async () => {
  const budget = new Budget({ name: 'b', tokens: 5, store: folderBudgets(newDir()) });
  await assert.rejects(describeBudgets([budget], undefined, distant()), { code: 'BUDGET_NOT_SHARED' });
});

test('a folder of format 1 opens, with its spending, alerts and reservations', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse('2026-12-25T08:00:10Z') });
  const dir = newDir();
  cpSync(new URL('../formats/folder-budgets-v1', import.meta.url), join(dir, 'budgets-v1'), { recursive: true });
  const store = folderBudgets(dir);
  const plan = new Budget({ name: 'plan', tokens: 1000, period: 'month', perTenant: true, store });
  const { spent, reserved } = await plan.status('acme');
  assert.deepEqual([spent.tokens, spent.usd, reserved.tokens], [645, 0.0005, 50]);
  const stored = { key: '[1,"plan","acme","2026-12"]', limit: {} };
  assert.deepEqual((await store.read(stored)).marks, ['0.5', '0.6']);
});

/** A model that bills 100 tokens a call, and processes that spend one budget on it. */
async function useProcesses(t, limit, onRequest = () => {}) {
  const dir = newDir();
  const seen = { billed: 0, alerts: [] };
  const model = await serveModel(async (body, response) => {
    const output = Math.min(90, JSON.parse(body).max_tokens);
    seen.billed += 10 + output;
    await onRequest(Number(/From (\d+)/.exec(body)[1]));
    const choices = [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: 'ok' } }];
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ id: 'c', choices, usage: { prompt_tokens: 10, completion_tokens: output } }));
  });
  t.after(() => model.close());
  // A long name fills the log quickly, so that the processes fold it often.
  const name = 'n'.repeat(4000);
  const [program] = await compile(['test/budgets/folder-process.ts']);
  const start = () => {
    const env = { PATH: process.env.PATH, ...model.env, SPANCAST_DIR: dir, TOKENS: `${limit}`, NAME: name };
    const child = spawn(process.execPath, [program], { env, stdio: ['ignore', 'pipe', 'inherit'] });
    child.stdout.on('data', (text) => seen.alerts.push(...String(text).trim().split('\n')));
    t.after(() => child.kill('SIGKILL'));
    return Object.assign(child, { closed: once(child, 'close') });
  };
  const budget = new Budget({ name, tokens: limit, store: folderBudgets(dir) });
  return { seen, start, status: () => budget.status() };
}

test('three processes spend one budget and raise each alert once, and a restart finds it spent', async (t) => {
  const asked = new Set();
  const { seen, start, status } = await useProcesses(t, 30_000, (pid) => until(() => asked.add(pid).size === 3));
  assert.deepEqual(
    await Promise.all(times(3, () => start().closed)),
    times(3, () => [0, null]),
  );
  const { billed } = seen;
  assert.ok(billed > 29_000 && billed <= 30_000, `${billed}`);
  assert.deepEqual(await start().closed, [0, null]);
  assert.deepEqual([seen.billed, (await status()).spent.tokens, seen.alerts.sort()], [billed, billed, ['0.8', '1']]);
});

test('processes that are killed as they work leave nothing held, and nothing billed goes uncounted', async (t) => {
  const callsLeft = new Map();
  const { seen, start, status } = await useProcesses(t, 40_000, (pid) => {
    callsLeft.set(pid, callsLeft.get(pid) - 1);
    if (callsLeft.get(pid) === 0) process.kill(pid, 'SIGKILL');
  });
  const victims = [3, 40, 75].map((calls) => {
    const child = start();
    callsLeft.set(child.pid, calls);
    return child.closed;
  });
  assert.deepEqual(
    await Promise.all(victims),
    times(3, () => [null, 'SIGKILL']),
  );
  const left = await status();
  assert.ok(left.reserved.tokens === 0 && left.spent.tokens >= seen.billed, JSON.stringify([left, seen]));
  assert.deepEqual(await start().closed, [0, null]);
  const { tokens: spent } = (await status()).spent;
  assert.ok(seen.billed <= spent && spent > 39_000 && spent <= 40_000, `billed ${seen.billed}, charged ${spent}`);
});
