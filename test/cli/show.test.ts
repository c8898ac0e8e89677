import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { pipeline } from 'spancast';
import { fails } from 'spancast/testing';
import { agent, BIN, desk, HOSTILE, span, treeOf, workspace } from './support.js';

const { dir, store, record, spancast, json, spansOf, save } = workspace();
const traceId = await record(() => desk()('What makes the tides?'), { name: 'ask' });
const shown = await spancast(['show']);

test('show prints the latest run with its agents, verdicts, retries and totals', () => {
  assert.match(shown.stdout, new RegExp(`^ask  ok  trace ${traceId} `));
  assert.match(shown.stdout, /5 model calls · 550 tokens \(500 in, 50 out\) · price unknown/);
  assert.equal(
    treeOf(shown.stdout),
    `ask
└─ reviewed
   ├─ writer
   │  ├─ chat scripted  ↻ 1 failed attempt (HTTP 503)
   │  ├─ tool search  {"q":"tides"}
   │  └─ chat scripted
   ├─ review writer  ✗ rejected by critic  “Say how often.”
   │  └─ critic
   │     └─ chat scripted
   ├─ writer  feedback from critic
   │  └─ chat scripted
   └─ review writer  ✓ passed by critic in round 2
      └─ critic
         └─ chat scripted`,
  );
});

test('--depth cuts the tree, and --json has every span once', async () => {
  assert.equal(treeOf((await spancast(['show', traceId.slice(0, 6), '--depth', '2'])).stdout), 'ask\n└─ reviewed');
  const { steps, usd, inputTokens } = await json('show', traceId);
  assert.deepEqual(steps.map((step) => step.spanId).sort(), (await spansOf(traceId)).map((one) => one.spanId).sort());
  assert.deepEqual([usd, inputTokens, steps[0].inputTokens], [null, 500, 500]);
});

test('--log has prompts, replies and verdicts in order', async () => {
  const { stdout } = await spancast(['show', traceId, '--log']);
  const order = [
    'reviewed → writer',
    'You are the writer.',
    'calls search({"q":"tides"})',
    'About tides',
    '✗ rejected',
  ];
  assert.match(
    stdout,
    new RegExp([...order, 'critic → writer', 'twice a day', '✓ passed'].map(literal).join('.*'), 's'),
  );
});

function literal(text: string): string {
  return text.replace(/[.(){}]/g, '\\$&');
}

test('a run with no name is headed as it is listed', async () => {
  const id = await record(() => agent('clerk', ['Filed.'])('Go'));
  assert.match((await spancast(['show', id])).stdout, /^clerk {2}ok/);
});

test('an error is spelled out once, where it began', async () => {
  const id = await record(() => pipeline([agent('writer', [fails(400, { content: 'No such model.' })])])('Go'));
  const lines = treeOf((await spancast(['show', id])).stdout).split('\n');
  assert.deepEqual(lines.slice(0, 3), ['run  ✗ failed', '└─ pipeline  ✗ failed', '   └─ writer  ✗ failed']);
  assert.match(lines[3] ?? '', /chat scripted {2}✗ failed: .*No such model/);
});

test('a file reads the same, however it was saved', async () => {
  const text = JSON.stringify(JSON.parse(readFileSync(save('clean.json', await spansOf(traceId)), 'utf8')), null, 2);
  const saved = Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  for (const [name, bytes] of Object.entries({ 'a.json': `\ufeff${text}`, 'b.json': saved, 'c.gz': gzipSync(saved) })) {
    writeFileSync(join(dir, name), bytes);
    assert.deepEqual(await spancast(['show', name]), shown);
  }
});

test('a torn line loses only itself, and the run shows as unfinished', async () => {
  const lines = readFileSync(join(store, 'traces-v2', `${traceId}.jsonl`), 'utf8');
  writeFileSync(join(dir, 'torn.jsonl'), lines.slice(0, -40));
  const { code, stdout, stderr } = await spancast(['show', '--from', 'torn.jsonl']);
  assert.equal(code, 0);
  assert.match(stderr, /^warning: .*torn\.jsonl/);
  assert.match(stdout, /unfinished.*550 tokens.*unfinished, or its span was lost/s);
});

test("another SDK's trace shows as far as it follows the conventions", async () => {
  const chat = { 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'm1', 'gen_ai.usage.prompt_tokens': 7 };
  const file = save('other.json', [
    span(1, undefined, 'POST /ask'),
    span(2, 1, 'invoke_agent Planner', { attributes: { 'gen_ai.operation.name': 'invoke_agent' } }),
    span(3, 2, 'chat m1', { attributes: chat }),
    span(4, 2, 'execute_tool map', {
      attributes: { 'gen_ai.operation.name': 'execute_tool' },
      status: { code: 'error', message: 'no route' },
    }),
  ]);
  const tree = 'POST /ask\n└─ Planner\n   ├─ chat m1\n   └─ tool map  ✗ failed: no route';
  assert.equal(treeOf((await spancast(['show', file])).stdout), tree);
  const { groups } = await json('cost', file);
  assert.deepEqual([groups[0].agent, groups[0].inputTokens], ['Planner', 7]);
  assert.equal((await json('why', file)).suspects[0].agent, 'Planner');
});

test("a model's escape codes stay text in every command", async () => {
  const other = await record(() => agent('plain', ['Hello'])('Go'));
  const id = await record(
    () => pipeline([agent(HOSTILE, [HOSTILE]), () => Promise.reject(new Error(HOSTILE))])(HOSTILE),
    {
      name: HOSTILE,
      tenant: HOSTILE,
    },
  );
  const commands = [['show', id], ['show', id, '--log'], ['show', id, '--json'], ['why', id], ['list'], ['cost', id]];
  for (const args of [...commands, ['cost', id, '--csv'], ['diff', other, id], ['export', id, '-o', '-']]) {
    const { stdout } = await spancast(args);
    assert.match(stdout, /<img/, args.join(' '));
    assert.doesNotMatch(stdout, /[^\P{Cc}\n]|\u202e/u, args.join(' '));
  }
  assert.equal((await json('show', id)).tenant, HOSTILE);
});

test('colour needs a terminal or FORCE_COLOR, and NO_COLOR wins', async () => {
  assert.ok(!shown.stdout.includes('\x1b'));
  assert.ok((await spancast(['show', traceId], { FORCE_COLOR: '1' })).stdout.includes('\x1b[32mok\x1b[0m'));
  assert.deepEqual(await spancast(['show', traceId], { FORCE_COLOR: '1', NO_COLOR: '1' }), shown);
});

test('exit codes tell help, a failure and a wrong use apart', async () => {
  const help = await spancast(['--help']);
  assert.equal(help.code, 0);
  assert.match(help.stdout, /list.*show.*why.*view.*diff.*cost.*export.*prune/s);
  const missing = await spancast(['show', 'f'.repeat(32)]);
  assert.deepEqual([missing.code, missing.stdout], [1, '']);
  assert.match(missing.stderr, /^error: No trace .* "spancast list"/);
  for (const args of [['shw'], ['show', '--depth', '0'], ['list', '--since', '2026-02-30'], ['diff'], ['prune']]) {
    assert.equal((await spancast(args)).code, 2, args.join(' '));
  }
});

test('a reader that closes the pipe early gets no error', async () => {
  const file = save(
    'long.json',
    Array.from({ length: 5000 }, (_, at) => span(at + 1, at || undefined, 'step')),
  );
  const child = spawn(process.execPath, [BIN, 'show', file]);
  const errors: Buffer[] = [];
  child.stderr.on('data', (chunk) => errors.push(chunk));
  child.stdout.once('data', () => child.stdout.destroy());
  assert.deepEqual(await once(child, 'close'), [0, null]);
  assert.equal(Buffer.concat(errors).toString(), '');
});
