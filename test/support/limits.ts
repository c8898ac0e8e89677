// Tries a limit at its edge, and a wait on a mock clock.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { syncBuiltinESMExports } from 'node:module';
import { test } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';

export const times = (length, make) => Array.from({ length }, (_, index) => make(index));
export const text = (length) => 'x'.repeat(length);
export const never = () => new Promise(() => {});

/** `attempt` succeeds with `most`, and fails with `error` with one more. */
export function refusesPast(name, most, attempt, error) {
  test(name, async (t) => {
    await attempt(most, t);
    await assert.rejects(async () => attempt(most + 1, t), error);
  });
}

/** `holds` gives true with `most`, and false with one more. */
export function holdsUpTo(name, most, holds) {
  test(name, async (t) => assert.deepEqual([await holds(most, t), await holds(most + 1, t)], [true, false]));
}

/** What `through` gives holds a text of `length` whole, and a longer one cut to that length. */
export function cutsPast(name, length, through) {
  test(name, async () => {
    const kept = async (given) => /x{20,}…?/.exec(await through(text(given)))?.[0];
    assert.equal(await kept(length), text(length));
    assert.equal(await kept(length + 1), `${text(length - 1)}…`);
  });
}

/** `count` gives how many of `offered` items were kept: all at `most`, and no more with one more. */
export function keepsUpTo(name, most, count) {
  test(name, async (t) => {
    assert.deepEqual([await count(most, t), await count(most + 1, t)], [most, most]);
  });
}

/** Lets everything run that waits for no timer. */
export async function idle() {
  for (let turns = 0; turns < 10; turns++) await turn();
}

export async function until(holds) {
  // The one clock that no test mocks.
  const deadline = process.uptime() + 60;
  while (!holds()) {
    assert.ok(process.uptime() < deadline, `never came true: ${holds}`);
    await turn();
  }
  await idle();
}

/** How `promise` stands: `outcome` is its value or its error. */
export function watch(promise) {
  const state = { settled: false, outcome: undefined };
  const settle = (outcome) => Object.assign(state, { settled: true, outcome });
  promise.then(settle, settle);
  return state;
}

/** On mock timers, `happened` is false a millisecond before `ms`, and true at it. `rest` waits for all but timers. */
export async function happensAt(t, ms, happened, rest = idle) {
  await rest();
  t.mock.timers.tick(ms - 1);
  await rest();
  assert.ok(!happened(), `it happened before ${ms} ms`);
  t.mock.timers.tick(1);
  await rest();
  assert.ok(happened(), `it had not happened at ${ms} ms`);
}

/** Mocks the timers, and the clocks that code compares them with. */
export function mockClock(t) {
  const now = Date.now();
  t.mock.timers.enable({ apis: ['setTimeout', 'setInterval', 'Date'], now });
  t.mock.method(performance, 'now', () => Date.now() - now);
}

/** Mocks `setTimeout` also for code that imports it from `node:timers`. */
export function mockImportedTimers(t) {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  syncBuiltinESMExports();
  t.after(() => {
    t.mock.timers.reset();
    syncBuiltinESMExports();
  });
}

/** Makes `fetch` wait for its signal, and puts `AbortSignal.timeout`, which mock timers leave alone, on them. */
export function mockSilentServer(t) {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  t.mock.method(AbortSignal, 'timeout', (ms) => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(), ms);
    return controller.signal;
  });
  t.mock.method(globalThis, 'fetch', (_url, { signal }) => once(signal, 'abort').then(() => signal.throwIfAborted()));
}
