import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { concat, defer, firstValueFrom, lastValueFrom, of, range, take, tap, throwError, toArray } from 'rxjs';
import { currentTenant, retry, role, tool, withScope } from 'spancast';
import { z } from 'zod';
import { recordEachTest } from '../support/setup.js';

const recorder = recordEachTest();
const QUICK = { attempts: 3, baseDelayMs: 1 };
const failing = () => throwError(() => new Error('down'));

const FORMS = {
  'a function': (body) => retry(QUICK, body),
  'an async function': (body) => retry(QUICK, async () => body()),
  'a role': (body) => role({ name: 'clerk', instructions: 'Work.' }, retry(QUICK, body)),
};

for (const [name, form] of Object.entries(FORMS)) {
  test(`${name} is called again, in its scope and its one span, when its Observable fails`, async () => {
    let calls = 0;
    const work = form(() => {
      if (++calls === 2) throw new Error('at once');
      return calls === 1 ? failing() : defer(async () => currentTenant());
    });
    assert.equal(await lastValueFrom(await withScope({ tenant: 'acme' }, work)), 'acme');
    assert.equal(calls, 3);
    assert.deepEqual(
      recorder.spans.map(({ events }) => events.length),
      [2],
    );
  });
}

test('each subscription has its attempts, and gets the last error', async () => {
  let tries = 0;
  const work = retry(QUICK, () => defer(() => Promise.reject(new Error(`try ${++tries}`))))();
  await assert.rejects(lastValueFrom(work), { message: 'try 3' });
  await assert.rejects(lastValueFrom(work), { message: 'try 6' });
});

test('there is no retry after a value or an effect', async () => {
  const pay = tool({ name: 'pay', description: 'Pay', input: z.object({}) }, async () => 'paid');
  const paying = () => defer(() => pay({}).then(() => Promise.reject(new Error('down'))));
  for (const body of [() => concat(of(1), failing()), paying]) {
    let calls = 0;
    const work = retry(QUICK, () => {
      calls++;
      return body();
    });
    await assert.rejects(lastValueFrom(work()), { message: 'down' });
    assert.equal(calls, 1);
  }
});

test('a subscriber that leaves stops the source and the wait, and an abort ends the wait', async () => {
  let made = 0;
  const many = retry(QUICK, () => range(0, 1000).pipe(tap(() => made++)));
  assert.deepEqual([await lastValueFrom(many().pipe(take(2), toArray())), made], [[0, 1], 2]);

  const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length;
  const [slow, before] = [retry({ baseDelayMs: 60_000 }, failing), timers()];
  const subscription = slow().subscribe();
  assert.equal(timers(), before + 1);
  subscription.unsubscribe();
  await tick();
  assert.equal(timers(), before);

  const controller = new AbortController();
  const waiting = firstValueFrom(withScope({ signal: controller.signal }, slow));
  controller.abort();
  await assert.rejects(waiting, { name: 'AbortError' });
});
