import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { ask, ConfigError, each, IncompleteError, parallel, role, run, together } from 'spancast';
import { says } from 'spancast/testing';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { agent, failing, gate, Paused } from './support.js';

const recorder = recordEachTest();
const stalled = () => useModel(() => says('late', { delayMs: 60_000 }));

describe('parallel', () => {
  test('members work at once, and results stand in declared order whoever ends first', async () => {
    const { opened, open } = gate();
    const team = parallel({ members: { slow: () => opened.then(() => 1), fast: () => open() ?? 2 } });
    assert.deepEqual(Object.entries(await team('x')), [
      ['slow', 1],
      ['fast', 2],
    ]);
    assert.equal(recorder.tree(), 'invoke_workflow parallel\n  send slow\n  send fast');
  });

  test("merge gets the results by name, and only its text is the stream's answer", async () => {
    const model = useModel((request) => (/merger/.test(textOf(request)) ? 'merged' : 'a view'));
    const team = parallel({ members: { a: agent('a'), b: agent('b') }, merge: agent('merger') });
    let answer = '';
    for await (const event of run.stream(() => team('the question'))) {
      if (event.type === 'text' && event.final) answer += event.delta;
    }
    assert.equal(answer, 'merged');
    assert.match(textOf(model.requests[2]), /the question[\s\S]*\{"a":"a view","b":"a view"\}/);
  });

  test('the first failure aborts the others, and passes through as the same object', async () => {
    stalled();
    const mine = new Error('mine');
    const team = parallel({ members: { slow: agent('slow'), broken: () => tick().then(() => Promise.reject(mine)) } });
    await assert.rejects(team('x'), (error) => error === mine);
    assert.equal(recorder.ofKind('message')[0].attributes['spancast.outcome'], 'cancelled');
  });

  test('a member that ignores the abort does not hold the failure back', async () => {
    const { opened, open } = gate();
    await assert.rejects(parallel({ members: { deaf: () => opened, broken: failing('broken') } })('x'), /broken/);
    open();
    await tick();
  });

  test('under minSuccess the rest go on, and the run is degraded', async () => {
    const team = parallel({ members: { a: failing('no'), b: () => tick(2), c: () => 3 }, minSuccess: 2 });
    const { output, degraded } = await run(() => team('x'));
    assert.deepEqual([output, degraded], [{ b: 2, c: 3 }, true]);
    assert.equal((await run(() => parallel({ members: { a: () => 1 }, minSuccess: 1 })('x'))).degraded, false);
  });

  test('it stops as soon as minSuccess is out of reach, with the results and failures', async () => {
    stalled();
    const late = () => tick().then(failing('second'));
    const team = parallel({ members: { a: late, b: failing('first'), c: () => 3, d: agent('d') }, minSuccess: 3 });
    await assert.rejects(team('x'), (error) => {
      assert.ok(error instanceof IncompleteError);
      assert.deepEqual([error.reason, error.best, error.cause.message], ['min_success', { c: 3 }, 'second']);
      assert.deepEqual(
        error.failures.map(({ name }) => name),
        ['a', 'b'],
      );
      return true;
    });
  });

  test('minSuccess hides no spent budget, set-up mistake or abort', async () => {
    useModel(() => 'ok');
    const poor = role({ instructions: 'Answer.', budget: { tokens: 1 } }, (input) => ask(input));
    const lenient = (member) => parallel({ members: { fine: () => 1, member }, minSuccess: 1 })('x');
    await assert.rejects(lenient(poor), { code: 'BUDGET_EXCEEDED' });
    await assert.rejects(lenient(ask), ConfigError);
    stalled();
    const controller = new AbortController();
    const stopped = run(() => lenient(agent('slow')), { signal: controller.signal });
    controller.abort();
    await assert.rejects(stopped, { code: 'ABORTED' });
  });

  test("at a timeout, 'best' is what had finished", async () => {
    stalled();
    const team = parallel({ members: { slow: agent('slow'), fast: () => 1 }, timeoutMs: 30, onExhausted: 'best' });
    const { output, degraded } = await run(() => team('x'));
    assert.deepEqual([output, degraded], [{ fast: 1 }, true]);
  });

  test("a handler's error.best is the finished parts, never a member's rejected output", async () => {
    useModel(() => 'rejected');
    const picky = role('Answer.', (input) => ask(input, { check: () => ['no'] }));
    const bestOf = (members) => parallel({ members, merge: String, onExhausted: (error) => error.best })('x');
    assert.deepEqual(await bestOf({ picky, fine: () => 1 }), { fine: 1 });
    assert.equal(await bestOf({ picky }), undefined);
  });

  test('mistakes are refused when it is built', () => {
    const members = { a: () => 1 };
    assert.throws(() => parallel({ members: [() => 1] }), { code: 'EMPTY_TOPOLOGY' });
    assert.throws(() => parallel({ members, minSuccess: 2 }), /minSuccess must be a whole number from 0 to 1/);
    assert.throws(() => parallel({ members, concurrency: 0 }), /concurrency/);
    assert.throws(() => parallel({ members, merger: () => 1 }), /no option "merger"/);
    assert.throws(() => parallel({ members, merge: () => 1, onExhausted: 'best' }), /error\.best/);
  });
});

describe('each', () => {
  test('a list in, a list out, with a task id for each item even when they are equal', async () => {
    assert.deepEqual(await each((n) => (n === 1 ? tick(10) : n * 10))([1, 2, 2]), [10, 20, 20]);
    assert.deepEqual(
      recorder.ofKind('message').map((span) => span.attributes['spancast.message.task_id']),
      ['t1', 't2', 't3'],
    );
    assert.deepEqual(await each(() => assert.fail())([]), []);
    await assert.rejects(each(String)('abc'), /must be a list/);
  });

  test('concurrency is a sliding window, and a failure starts nothing more', async () => {
    const { opened, open } = gate();
    let working = 0;
    let most = 0;
    const member = async (n) => {
      most = Math.max(most, ++working);
      if (n === 9) open();
      await (n === 0 ? opened : tick());
      working--;
    };
    await each(member, { concurrency: 3 })([...Array(10).keys()]);
    assert.equal(most, 3);
    const seen = [];
    await assert.rejects(each((n) => assert.notEqual(seen.push(n), 2), { concurrency: 1 })([1, 2, 3]));
    assert.deepEqual(seen, [1, 2]);
  });

  test('under minSuccess a failed item keeps its place', async () => {
    const team = each((n) => (n === 2 ? failing('two')() : n), { minSuccess: 2 });
    const { output, degraded } = await run(() => team([1, 2, 3]));
    assert.deepEqual([output, degraded], [[1, undefined, 3], true]);
    await assert.rejects(team([1, 2]), /"item 2" failed with: two/);
  });

  test('a request for approval lets all others finish, and a real failure goes before it', async () => {
    const done = [];
    const member = async (n) => {
      if (n === 1) await tick();
      if (n < 3) throw new Paused(`item ${n}`);
      done.push(await tick(n));
    };
    await assert.rejects(each(member, { concurrency: 2, minSuccess: 1 })([1, 2, 3, 4]), /item 1/);
    assert.deepEqual(done, [3, 4]);
    await assert.rejects(each((n) => (n === 2 ? member(n) : tick().then(failing('real'))))([2, 3]), /real/);
  });

  test('a long list lets the event loop turn as it starts, and still has all at work at once', async () => {
    const { opened, open } = gate();
    let started = 0;
    const seenMeanwhile = tick().then(() => started);
    const member = (n) => {
      if (++started === 600) open();
      return opened.then(() => n);
    };
    const items = [...Array(600).keys()];
    assert.deepEqual(await each(member)(items), items);
    assert.equal(await seenMeanwhile, 250);
  });

  test('a failure keeps the rest of a long list from starting', async () => {
    let started = 0;
    const member = () => (++started === 1 ? failing('first')() : tick());
    await assert.rejects(each(member)([...Array(600).keys()]), /first/);
    assert.equal(started, 250);
  });

  test('10,000 items share one abort signal and raise no warning', async (t) => {
    const warned = t.mock.method(process, 'emitWarning');
    const listened = t.mock.method(AbortSignal.prototype, 'addEventListener');
    const items = [...Array(10_000).keys()];
    const { output } = await run(() => each((n) => n)(items), { signal: new AbortController().signal });
    assert.deepEqual(output, items);
    assert.ok(listened.mock.callCount() > 0 && listened.mock.callCount() < 10);
    assert.equal(warned.mock.callCount(), 0);
  });
});

test('together never reports success for items that wait on each other', async () => {
  await assert.rejects(together(['a', 'b'], String, { needs: [[1], [0]] }), { code: 'CYCLE' });
});
