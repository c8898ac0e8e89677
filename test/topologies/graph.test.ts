import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import fc from 'fast-check';
import { ask, graph, IncompleteError, run } from 'spancast';
import { says } from 'spancast/testing';
import { recordEachTest, useModel } from '../support/setup.js';
import { agent, failing, gate, Paused } from './support.js';

const recorder = recordEachTest();

test('a root gets the input, and a node the outputs of its needs', async () => {
  class Doubler {
    #by = 2;
    run(n) {
      return n * this.#by;
    }
  }
  const team = graph({
    sum: { run: (given) => given, needs: ['b', 'a', 'b'] },
    a: (n) => n + 1,
    b: { run: new Doubler() },
    c: new Doubler(),
  });
  assert.equal(JSON.stringify(await team(5)), '{"sum":{"b":10,"a":6},"a":6,"b":10,"c":10}');
});

test('there is no barrier between levels', async () => {
  const { opened, open } = gate();
  const team = graph({
    slow: { run: () => opened },
    a: { run: () => 1 },
    b: { run: () => open('b ran'), needs: ['a'] },
  });
  assert.equal((await team('x')).slow, 'b ran');
});

test('a cycle, a missing need and a misspelt key are named when it is built', () => {
  const node = (...needs) => ({ run: () => 1, needs });
  assert.throws(() => graph({ z: node('a'), a: node('b'), b: node('c'), c: node('a') }), {
    code: 'CYCLE',
    message: /cycle: a → b → c → a\./,
  });
  assert.throws(() => graph({ a: node('a') }), /a → a/);
  assert.throws(() => graph({ a: node(), b: node('toString') }), /"b" needs "toString".*Choose from: a, b/);
  assert.throws(() => graph({ a: node(), b: { run: () => 1, dependsOn: ['a'] } }), /no option "dependsOn"/);
  assert.throws(() => graph({ a: node(), b: { run: () => 1, needs: 'a' } }), /needs must be a list/);
  assert.throws(() => graph({ a: { needs: [] } }), { code: 'INVALID_MEMBER' });
  assert.throws(() => graph({}), { code: 'EMPTY_TOPOLOGY' });
});

test('after a failure its dependants are skipped, the others finish, and the error carries the results', async () => {
  const nodes = {
    bad: { run: failing('broken') },
    child: { run: () => assert.fail(), needs: ['bad', 'good'] },
    grandchild: { run: () => assert.fail(), needs: ['child'] },
    good: { run: () => tick(1) },
    later: { run: () => tick(2), needs: ['good'] },
  };
  await assert.rejects(graph(nodes)('x'), (error) => {
    assert.ok(error instanceof IncompleteError);
    assert.deepEqual(error.results, [
      { name: 'good', output: 1 },
      { name: 'later', output: 2 },
    ]);
    assert.deepEqual([error.skipped, error.cause.message], [['child', 'grandchild'], 'broken']);
    return true;
  });
  const { output, degraded } = await run(() => graph(nodes, { onExhausted: 'best' })('x'));
  assert.deepEqual([output, degraded], [{ good: 1, later: 2 }, true]);
});

test('a fatal error aborts the others, and a request for approval lets them finish', async () => {
  useModel(() => says('late', { delayMs: 60_000 }));
  await assert.rejects(graph({ slow: agent('slow'), wrong: (text) => ask(text) })('x'), { code: 'ASK_OUTSIDE_ROLE' });
  recorder.clear();
  const team = graph({
    pay: () => Promise.reject(new Paused()),
    ship: { run: () => 1, needs: ['pay'] },
    a: () => tick(),
    b: { run: () => 1, needs: ['a'] },
  });
  await assert.rejects(team('x'), { code: 'APPROVAL_REQUIRED' });
  assert.equal(recorder.tree(), 'invoke_workflow graph\n  send pay\n  send a\n  send b');
});

test('a chain of 10,000 runs, and a cycle of 10,000 gets a short message', async () => {
  const chain = (first) =>
    Object.fromEntries(
      Array.from({ length: 10_000 }, (_, n) => [
        `n${n}`,
        { run: (given) => (n ? given[`n${n - 1}`] + 1 : 0), needs: n ? [`n${n - 1}`] : first },
      ]).reverse(),
    );
  assert.equal((await graph(chain([]))('x')).n9999, 9999);
  assert.throws(
    () => graph(chain(['n9999'])),
    ({ code, message }) => code === 'CYCLE' && message.length < 300,
  );
});

test('any graph is refused for a real cycle, or runs each node once, after its needs and within its limit', async () => {
  const edges = fc.array(fc.array(fc.nat(7), { maxLength: 2 }), { minLength: 8, maxLength: 8 });
  const check = async (lists, forwardOnly, concurrency) => {
    const needs = lists.map((list, n) => list.filter((need) => !forwardOnly || need < n));
    const ended = [];
    let working = 0;
    const node = (n) => ({
      needs: needs[n].map((need) => `n${need}`),
      run: async () => {
        assert.ok(++working <= concurrency && needs[n].every((need) => ended.includes(need)));
        for (let wait = n % 3; wait > 0; wait--) await tick();
        working--;
        ended.push(n);
      },
    });
    let team;
    try {
      team = graph(Object.fromEntries(needs.map((_, n) => [`n${n}`, node(n)])), { concurrency });
    } catch (error) {
      const cycle = error.message.match(/(?<=n)\d/g).map(Number);
      assert.ok(cycle[0] === cycle.at(-1) && cycle.slice(1).every((need, at) => needs[cycle[at]].includes(need)));
      return;
    }
    await team('x');
    assert.deepEqual(ended.sort(), [...needs.keys()]);
  };
  await fc.assert(fc.asyncProperty(edges, fc.boolean(), fc.integer({ min: 1, max: 8 }), check), { seed: 5 });
});
