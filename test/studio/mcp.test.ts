import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import fc from 'fast-check';
import { fails } from 'spancast/testing';
import { PAGE_CHARACTERS, pageOf } from '../../packages/studio/src/mcp/paging.js';
import { agent, desk, HOSTILE, workspace } from '../cli/support.js';
import { mcpIn } from './support.js';

const { dir, record } = workspace();
const first = await record(() => desk()('What makes the tides?'), { tenant: 'acme' });
const second = await record(() => desk('Tides follow the sun.')('What makes the tides?'));
const failed = await record(() => agent('booker', [fails(400)])('Book it.'));
const long = await record(() => agent('reader', [HOSTILE])(`${'A long line.\n'.repeat(1500)}The end.`), {
  name: HOSTILE,
});
const { call, names, close } = await mcpIn(dir);
after(close);

test('with no app it only reads', async () => {
  assert.deepEqual(await names(), ['find_runs', 'show', 'why', 'why_many', 'diff', 'stats']);
});

test('it finds runs by a filter, and a page at a time', async () => {
  const ids = (text: string) => text.match(/^[0-9a-f]{32}/gm);
  assert.deepEqual(ids(await call('find_runs', { outcome: 'failed' })), [failed]);
  assert.deepEqual(ids(await call('find_runs', { text: 'TIDES', tenant: 'acme' })), [first]);
  const page = await call('find_runs', { limit: 3 });
  assert.deepEqual(ids(page), [long, failed, second]);
  assert.doesNotMatch(page, /[^\P{Cc}\n]/u);
  assert.deepEqual(ids(await call('find_runs', { after: /after "(.+)"/.exec(page)?.[1] })), [first]);
});

test("it shows a tree, and a step's prompt, tools and reply", async () => {
  const tree = await call('show', { trace: first.slice(0, 8) });
  assert.match(tree, /answer: "Tides follow the moon, twice a day\.".*writer.*tool search.*rejected/s);
  const step = /^(\w+) +chat scripted/m.exec(tree)?.[1];
  assert.match(
    await call('show', { trace: first, step }),
    /calls search.*You are the writer.*Tools offered\n## search/s,
  );
});

test('it says why, where two runs part, and how the roles do', async () => {
  assert.match(await call('why', { trace: failed }), /1\. booker \| error .*Try:/);
  assert.match(await call('why_many'), /^1 bad run and 3 good ones/);
  assert.match(
    await call('diff', { a: first, b: second }),
    /a: "Tides follow the moon, twice.*\n {2}b: "Tides follow the sun/,
  );
  assert.match(await call('stats', { by: ['role'] }), /^all: 4 runs \| 1 failed.*role booker: 1 step \| 1 failed/s);
});

test('a long answer is small, and says how to go on', async () => {
  const step = /^(\w+) +chat scripted/m.exec(await call('show', { trace: long }))?.[1];
  const pages: string[] = [];
  for (let offset = 0; offset >= 0; offset = Number(/offset (\d+)\]$/.exec(pages.at(-1) ?? '')?.[1]))
    pages.push(await call('show', { trace: long, step, offset }));
  assert.ok(pages.length > 2 && pages.every(({ length }) => length < PAGE_CHARACTERS + 100));
  assert.equal(pages.join('').match(/A long line\./g)?.length, 1500);
});

test('pages lose nothing, and split no character', () => {
  const line = fc.tuple(fc.constantFrom('a', '😀', 'ab😀'), fc.nat(6000)).map(([unit, count]) => unit.repeat(count));
  const check = (lines: string[]) => {
    let [whole, offset] = ['', 0];
    while (offset >= 0) {
      const [, text = '', next] = /^(.*?)(?:\n\[[\d,]+ more .* offset (\d+)\])?$/s.exec(pageOf(lines, offset)) ?? [];
      assert.doesNotMatch(text, /\p{Surrogate}/u);
      [whole, offset] = [whole + text, Number(next)];
    }
    assert.equal(whole, lines.join('\n'));
  };
  fc.assert(fc.property(fc.array(line, { maxLength: 5 }), check), { seed: 1, numRuns: 30 });
});

test('a mistake is an error that names it', async () => {
  await assert.rejects(call('find_runs', { tennant: 'acme' }), /tennant/);
  await assert.rejects(call('find_runs', { since: 'Tuesday' }), /Give an age/);
  await assert.rejects(call('show', { trace: first, step: 'nope' }), /no step "nope"/);
  await assert.rejects(call('show', { trace: 'f'.repeat(32) }), /ffff/);
});
