import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import {
  BehaviorSubject,
  defer,
  EMPTY,
  firstValueFrom,
  isObservable,
  lastValueFrom,
  map,
  mergeMap,
  Observable,
  of,
  range,
  Subject,
  take,
  throwError,
  timer,
  toArray,
} from 'rxjs';
import { AbortError, ask, configure, currentRun, reviewed, role, run, traced, withScope } from 'spancast';
import { says } from 'spancast/testing';
import { recordEachTest, useModel } from '../support/setup.js';

const recorder = recordEachTest();
const writer = role({ name: 'writer', instructions: 'Write.' }, (input: string) => ask(input));
const tenants = () => recorder.ofKind('llm').map(({ attributes }) => attributes['spancast.tenant']);

test('puts the tenant, the attributes and the conversation on every span, and opens none itself', async () => {
  useModel(() => 'Hi');
  const team = traced(reviewed({ worker: writer, reviewer: () => ({ passed: true }) }));
  await withScope({ tenant: 'acme', attributes: { plan: 'pro', user: 'a' } }, () =>
    withScope({ conversationId: 'c1', attributes: { user: 'b' } }, () => {
      assert.equal(currentRun(), undefined);
      return team('Go');
    }),
  );
  const kinds = recorder.spans.map(({ attributes }) => attributes['spancast.kind']);
  assert.deepEqual(kinds, ['function', 'workflow', 'message', 'agent', 'llm', 'review']);
  for (const { attributes: all } of recorder.spans) {
    assert.deepEqual(
      [all['spancast.tenant'], all['gen_ai.conversation.id'], all.plan, all.user],
      ['acme', 'c1', 'pro', 'b'],
    );
  }
});

test('gives what its function gives, and holds for work that goes on after it, as with next()', async () => {
  useModel(() => 'Hi');
  assert.equal(
    withScope({}, () => 2),
    2,
  );
  await new Promise((resolve) => withScope({ tenant: 'acme' }, () => void setTimeout(() => resolve(writer('Go')))));
  await writer('Go');
  assert.deepEqual(tenants(), ['acme', undefined]);
});

test('a generator keeps its scope at every step, whoever reads it', async () => {
  useModel(() => 'Hi');
  async function* twice() {
    yield await writer('1');
    yield await writer('2');
  }
  const [a, b] = [withScope({ tenant: 'a' }, twice), withScope({ tenant: 'b' }, async () => twice())];
  await withScope({ tenant: 'reader' }, async () => {
    for (const generator of [a, await b, a, await b]) await generator.next();
    await writer('3');
  });
  assert.deepEqual(tenants(), ['a', 'b', 'a', 'b', 'reader']);
});

test('an Observable keeps its scope, whoever subscribes, and the subscriber keeps its own', async () => {
  useModel(() => 'Hi');
  const work = withScope({ tenant: 'acme' }, () => timer(1).pipe(mergeMap(() => writer('Go'))));
  assert.ok(isObservable(work));
  const more = work.pipe(mergeMap(writer));
  assert.equal(await withScope({ tenant: 'reader' }, () => firstValueFrom(more)), 'Hi');
  await lastValueFrom(work);
  assert.deepEqual(tenants(), ['acme', 'reader', 'acme']);
});

test("a role's Observable is one span, which ends with its completion, its error or its subscriber", async () => {
  useModel(() => 'Hi');
  const speaking = role('Speak.', () => defer(() => ask('Go')).pipe(map((text) => `${text}!`)))();
  await tick();
  assert.equal(recorder.open.length, 1);
  assert.equal(await lastValueFrom(speaking), 'Hi!');
  assert.equal(recorder.ofKind('agent')[0]?.attributes['spancast.usage.calls'], 1);

  await assert.rejects(lastValueFrom(traced(() => throwError(() => new RangeError()))()), RangeError);
  assert.equal(recorder.ofKind('function')[0]?.attributes['error.type'], 'RangeError');

  let stopped = false;
  const endless = new Observable(() => () => {
    stopped = true;
  });
  traced(() => endless)()
    .subscribe()
    .unsubscribe();
  assert.ok(stopped);
  const counted = traced(() => range(0, Number.POSITIVE_INFINITY))().pipe(take(2), toArray());
  assert.deepEqual(await lastValueFrom(counted), [0, 1]);
  assert.deepEqual(await lastValueFrom(traced(() => EMPTY)().pipe(toArray())), []);
  assert.deepEqual(await lastValueFrom(of(1).pipe(mergeMap(traced((n: number) => of(n + 1))))), 2);
});

test('a Subject is given back as it is', () => {
  for (const subject of [new Subject(), new BehaviorSubject(1)]) {
    assert.equal(
      withScope({}, () => subject),
      subject,
    );
  }
});

test('requireTenant refuses a call that a queue has taken out of its scope', async () => {
  const model = useModel(() => 'Hi');
  configure({ requireTenant: true });
  const queue: (() => Promise<string>)[] = [];
  await withScope({ tenant: 'acme' }, () => {
    queue.push(() => writer('Later'));
    return writer('Now');
  });
  await assert.rejects(async () => queue[0]?.(), { code: 'TENANT_REQUIRED', message: /withScope/ });
  assert.equal(model.requests.length, 1);
});

test('its budget is shared by the runs inside, and its signal and timeout stop them', async () => {
  useModel(() => says('Hi', { usage: { inputTokens: 50, outputTokens: 100 } }));
  await withScope({ budget: { tokens: 250 }, maxTokens: 100 }, async () => {
    await writer('Go');
    await assert.rejects(writer('Go'), { name: 'BudgetExceededError' });
  });
  useModel(() => says('Late', { delayMs: 60_000 }));
  const inner = () => run(() => writer('Go'), { signal: new AbortController().signal });
  const cancel = new AbortController();
  const cancelled = withScope({ signal: cancel.signal }, inner);
  cancel.abort();
  await assert.rejects(cancelled, AbortError);
  await assert.rejects(withScope({ timeoutMs: 10 }, inner), { code: 'TIMEOUT' });
});

test('a mistake says the fix', () => {
  const nothing = () => {};
  assert.throws(() => withScope({ tenantId: 'a' } as never, nothing), /no option "tenantId"/);
  assert.throws(() => withScope({ tenant: 7 as never }, nothing), /tenant must be a string/);
  assert.throws(() => withScope({ attributes: 'a' as never }, nothing), /attributes must be an object/);
  assert.throws(() => withScope({}, Promise.resolve() as never), /a function that starts the work/);
});
