// The commands that read several runs, or move them: list, cost, diff, export, prune and view.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { configure, currentRun, parallel, pipeline } from 'spancast';
import { fails, says } from 'spancast/testing';
import { diffRuns } from '../../packages/traces/src/analysis/diff.js';
import { collector, until } from '../otel/support.js';
import { agent, desk, runOfSpans, span, workspace } from './support.js';

const { dir, store, record, runOf, spancast, json, spansOf, save } = workspace();
configure({ prices: { scripted: { input: 1, output: 10 } } });
const usage = { inputTokens: 30, outputTokens: 3 };
const first = await record(() => desk()('Tides?'), { tenant: 'acme', attributes: { 'app.version': 7 } });
const second = await record(() => desk('Tides come twice daily.')('Tides?'), { tenant: '=1+1' });
const unpriced = await record(() => agent('local', [says('Hi', { usage })], { model: 'own' })('Hi'));
const failed = await record(() => agent('local', [fails(400)])('Hi'));
const frozen = join(dir, 'frozen');
cpSync(store, frozen, { recursive: true });
const from = ['--from', frozen];

test('list filters by outcome, agent, tenant, attribute and time', async () => {
  const ids = async (...args: string[]) => (await json('list', ...from, ...args)).map(({ traceId }) => traceId);
  assert.deepEqual(await ids(), [failed, unpriced, second, first]);
  assert.deepEqual(await ids('--outcome', 'failed,degraded'), [failed]);
  assert.deepEqual(await ids('--agent', 'critic', '-n', '1'), [second]);
  assert.deepEqual(await ids('--tenant', 'acme', '--since', '1h'), [first]);
  assert.deepEqual(await ids('--attribute', 'app.version=7'), [first]);
  assert.deepEqual(await ids('--until', '2020-01-01'), []);
  const { stdout } = await spancast(['list', ...from]);
  assert.match(
    stdout,
    new RegExp(`\n${first.slice(0, 8)} .* ok .* 550 +\\$0\\.0010 +reviewed +acme +critic, writer\n`),
  );
});

test('cost sums by any dimension, and an unknown price is not zero', async () => {
  const rows = async (...args: string[]) =>
    (await json('cost', ...from, ...args)).groups.map((group) => Object.values(group).slice(0, -3).join(' '));
  assert.deepEqual(await rows(first, '--by', 'purpose'), [
    'coordination 2 200 20 0.0004',
    'work 2 200 20 0.0004',
    'retry 1 100 10 0.0002',
  ]);
  assert.deepEqual(await rows('--by', 'tenant,model', '--agent', 'writer'), [
    '=1+1 scripted 3 300 30 0.0006',
    'acme scripted 3 300 30 0.0006',
  ]);
  const { total } = await json('cost', ...from);
  assert.deepEqual(
    [total.calls, total.inputTokens, total.usd, total.pricedUsd, total.unpricedCalls],
    [11, 1030, null, 0.002, 1],
  );
  assert.match((await spancast(['cost', ...from])).stdout, /total +11 +1,030 +103 +\$0\.0020\+\?/);
});

test('a call that was charged twice is two calls, as in the usage of its run', async () => {
  let calls: number | undefined;
  // The first reply is cut off at its share of the budget, and is asked for again.
  const long = says('word '.repeat(6000));
  const work = () => agent('local', [long], { model: 'own' })('Hi').then(() => (calls = currentRun()?.usage.calls));
  const traceId = await record(work, { budget: { tokens: 30_000 } });
  const { total } = await json('cost', traceId);
  assert.deepEqual([calls, total.calls, total.unpricedCalls], [2, 2, 2]);
  assert.match((await spancast(['show', traceId])).stdout, /2 model calls/);
});

test('a day is that of the call, in local time, and a replayed call costs nothing', async () => {
  const call = (id: number, time: string, more = {}) =>
    span(id, undefined, 'chat', {
      ...{ startMs: Date.parse(time), endMs: Date.parse(time) },
      attributes: { 'spancast.kind': 'llm', 'gen_ai.usage.input_tokens': 5, 'spancast.cost.usd': 1e-7, ...more },
    });
  const file = save('days.json', [
    call(1, '2026-03-01T10:00Z'),
    call(2, '2026-03-01T20:00Z'),
    call(3, '2026-03-01T20:00Z', { 'spancast.source': 'replay' }),
  ]);
  const { stdout } = await spancast(['cost', file, '--by', 'day', '--csv'], { TZ: 'Asia/Tokyo' });
  assert.deepEqual(stdout.split('\n').slice(1), [
    '2026-03-01,1,5,0,0.0000001,0.0000001,0,0',
    '2026-03-02,1,5,0,0.0000001,0.0000001,0,0',
    '',
  ]);
});

test('a formula stays text in CSV', async () => {
  assert.equal(
    (await spancast(['cost', second, '--by', 'tenant', '--csv'])).stdout,
    "tenant,calls,inputTokens,outputTokens,usd,pricedUsd,unpricedCalls,estimatedCalls\n'=1+1,5,500,50,0.001,0.001,0,0\n",
  );
});

test('diff names the first step where two runs part', async () => {
  const { code, stdout } = await spancast(['diff', first, second, '--exit-code']);
  assert.equal(code, 3);
  assert.match(
    stdout,
    /^The runs part at\n.*writer › chat scripted: reply\n {2}a │ Tides follow the moon, twice a day\.\n {2}b │ Tides come twice daily\./,
  );
  const { first: change, a, b } = await json('diff', first, unpriced);
  assert.deepEqual([change.field, a.byAgent.writer.inputTokens, b.byAgent.local.inputTokens], ['step', 300, 30]);
  assert.equal((await spancast(['diff', first, first, '--exit-code'])).code, 0);
});

test('diff ignores the order of finishing, and finds a changed model, an added step and a failure', async () => {
  const race = (left: number, right: number) =>
    runOf(() =>
      parallel({
        members: { a: agent('a', [says('A', { delayMs: left })]), b: agent('b', [says('B', { delayMs: right })]) },
      })('Go'),
    );
  assert.deepEqual(diffRuns(await race(30, 0), await race(0, 30)).changes, []);

  const base = await runOf(() => pipeline([agent('a', ['A']), agent('b', ['B'])])('Go'));
  const partAt = async (...stages: ((input: string) => Promise<string>)[]) => {
    const [change] = diffRuns(base, await runOf(() => pipeline(stages)('Go'))).changes;
    return `${change?.stepB?.actor?.agent} ${change?.field}`;
  };
  assert.equal(await partAt(agent('a', ['A']), agent('b', ['Other'], { model: 'own' })), 'b model');
  assert.equal(await partAt(agent('a', ['A']), agent('new', ['N']), agent('b', ['B'])), 'new step');
  assert.equal(await partAt(agent('a', [fails(400)]), agent('b', ['B'])), 'a outcome');
});

test('diff compares only the shape where a run has no content', async () => {
  await spancast(['export', second, '-o', 'bare.json']);
  const { changes, comparedContent } = await json('diff', first, 'bare.json');
  assert.deepEqual([changes, comparedContent], [[], false]);
  assert.equal(diffRuns(runOfSpans(await spansOf(first)), runOfSpans(await spansOf(second))).comparedContent, true);
});

test('export sends the same spans, and content only when asked', async (t) => {
  const server = await collector(t);
  const env = { OTEL_EXPORTER_OTLP_HEADERS: 'x-team=blue' };
  assert.equal((await spancast(['export', first, '--endpoint', server.url], env)).code, 0);
  assert.equal(server.count(), (await spansOf(first)).length);
  assert.doesNotMatch(String(server.requests[0]?.body), /Tides|how often/);
  assert.equal(server.requests.pop()?.headers['x-team'], 'blue');
  await spancast(['export', first, '--content'], { OTEL_EXPORTER_OTLP_ENDPOINT: server.url });
  assert.deepEqual(server.spans(), await spansOf(first));
});

test('a file that was read is never written over', async () => {
  const file = save('own.json', await spansOf(first));
  const before = readFileSync(file, 'utf8');
  for (const command of ['export', 'view']) assert.equal((await spancast([command, file, '-o', 'own.json'])).code, 1);
  assert.equal(readFileSync(file, 'utf8'), before);
});

test('export without --content sends only what is known to be safe, and show keeps the message', async () => {
  const attributes = { 'newsdk.question': 'PRIVATE', 'gen_ai.usage.prompt_tokens': 7, 'http.route': '/pay' };
  const status = { code: 'error', message: 'No card for PRIVATE' } as const;
  const file = save('mixed.json', [
    span(1, undefined, 'POST /pay', {
      attributes,
      status,
      resource: { 'service.name': 'other', 'process.command_line': 'PRIVATE' },
      events: ['exception', 'mailed PRIVATE'].map((name) => ({ name, timeMs: 1500, attributes })),
      links: [{ traceId: 'cd'.repeat(16), spanId: 'cd'.repeat(8), attributes }],
    }),
    span(2, 1, 'execute_tool charge', { attributes: { 'spancast.kind': 'tool', 'error.type': 'CardError' }, status }),
  ]);
  const { stdout } = await spancast(['export', file, '-o', '-']);
  assert.doesNotMatch(stdout, /PRIVATE/);
  assert.match(stdout, /service\.name.*prompt_tokens.*http\.route.*"exception".*"message":"CardError"/);
  for (const command of ['show', 'why']) assert.match((await spancast([command, file])).stdout, /No card for PRIVATE/);
});

test('export says when it was refused, and goes nowhere by default', async (t) => {
  const server = await collector(t, () => 401);
  const refused = await spancast(['export', first, '--endpoint', server.url]);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /took 0 of \d+ spans: it answered 401/);
  const partly = await collector(
    t,
    (_request, response) => void response.end('{"partialSuccess":{"rejectedSpans":2}}'),
  );
  assert.match((await spancast(['export', first, '--endpoint', partly.url])).stderr, /spans: it refused 2\./);
  assert.equal((await spancast(['export', first])).code, 2);
});

test('view writes a private file and opens it, and prune removes it with the traces', async () => {
  const env = { SPANCAST_DIR: join(dir, 'copy'), BROWSER: join(dir, 'browser') };
  cpSync(frozen, env.SPANCAST_DIR, { recursive: true });
  writeFileSync(env.BROWSER, '#!/bin/sh\necho "$1" > opened.tmp && mv opened.tmp opened\n', { mode: 0o755 });
  const file = / is in (.*)/.exec((await spancast(['view', first], env)).stdout)?.[1] ?? '';
  await until(() => existsSync(join(dir, 'opened')));
  assert.equal(readFileSync(join(dir, 'opened'), 'utf8').trim(), pathToFileURL(file).href);
  assert.equal(statSync(file).mode & 0o777, 0o600);
  assert.equal(readFileSync(join(dirname(file), '.gitignore'), 'utf8'), '*\n');

  const other = JSON.parse((await spancast(['view', second, '--json'], env)).stdout).file;
  assert.deepEqual([basename(file), basename(other)], [`${first}.html`, `${second}.html`]);

  assert.match((await spancast(['prune', '--all', '--dry-run'], env)).stdout, /^Would remove 4 traces/);
  assert.match((await spancast(['prune', '--older-than', '1d'], env)).stdout, /^Removed 0 traces/);
  assert.ok(existsSync(file));
  assert.match((await spancast(['prune', '--max-size', '0KB'], env)).stdout, /^Removed 4 traces/);
  assert.deepEqual(readdirSync(dirname(file)), ['.gitignore']);
  assert.deepEqual(await spancast(['list', '--json'], env), { code: 0, stdout: '[]\n', stderr: '' });
});
