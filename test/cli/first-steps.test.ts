// What the command says of the mistakes and the small programs that people start with.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ask, ConfigError, currentRun, ModelError, pipeline, reviewed, role } from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { blame } from '../../packages/traces/src/analysis/blame/index.js';
import { agent, critic, desk, span, workspace } from './support.js';

const { dir, record, runOf, spancast, json, save } = workspace();
const topOf = async (work: () => unknown) => blame(await runOf(() => Promise.resolve(work()).catch(() => {})))[0];

test("the fix to try fits the error's code", async () => {
  const throwing = (error: Error) => role({ name: 'a', instructions: '-' }, () => Promise.reject(error));
  const cases: [() => unknown, RegExp][] = [
    [throwing(new ConfigError('MISSING_API_KEY', 'No key.')), /^Set OPENAI_API_KEY/],
    [role({ name: 'a', instructions: '-' }, () => ask('Hi', { modle: 'm' } as never)), /set-up.*retry cannot help/],
    [() => agent('a', [fails(404)])('Hi'), /^Check the base URL/],
    [throwing(new ModelError('CONNECTION_FAILED', 'No server.')), /^Start the server/],
    [throwing(new ConfigError('NOT_JSON', 'Not JSON.')), /set-up/],
    [throwing(new Error('Broke.')), /^Fix the code that threw/],
  ];
  for (const [work, fix] of cases) assert.match((await topOf(work))?.fix ?? '', fix);
});

test('only a worker that is code is told to read the feedback', async () => {
  const fixOf = async (worker: (input: string) => unknown) =>
    (await topOf(() => reviewed({ worker, reviewer: critic('Give a date.', true) })('Go')))?.fix ?? '';
  assert.match(await fixOf(agent('w', ['Same'])), /^Check that it has the facts/);
  assert.match(await fixOf(() => 'Same'), /briefing\(\)\.feedback/);
});

test("a rejected worker's evidence names a tool that failed before it, unless that was made good", async () => {
  const evidenceAfter = async (queries: string[], drafts: string[], ...comments: string[]) => {
    const logs = agent('logs', [...queries.map((q) => callsTool('search', { q })), 'Nothing']);
    const team = pipeline([logs, reviewed({ worker: agent('w', drafts), reviewer: critic(...comments) })]);
    const [top] = blame(await runOf(() => team('Go')));
    assert.equal(top?.agent, 'w');
    return top.evidence;
  };
  const link = /tool search had failed in logs.*The index is locked/;
  assert.match(await evidenceAfter(['broken'], ['Same'], 'Why?'), link);
  assert.match(await evidenceAfter(['broken'], ['A', 'B', 'C'], 'Shorter.', 'Warmer tone.', 'Give a date.'), link);
  assert.doesNotMatch(await evidenceAfter(['broken', 'oak'], ['Same'], 'Why?'), /had failed/);
});

test('a call that its server turned down counts as in usage, and still shows as a failure', async () => {
  const down = scriptedModel(() => fails(503));
  const spare = scriptedModel(['Hello']);
  const fallback = [{ ...spare.settings, model: 'spare' }];
  const helper = role({ name: 'helper', instructions: '-', ...down.settings, model: 'down', fallback }, () =>
    ask('Hi'),
  );
  let counted: number | undefined;
  const id = await record(
    async () => {
      await helper();
      counted = currentRun()?.usage.calls;
    },
    { retry: { baseDelayMs: 1 } },
  );
  const { groups, total } = await json('cost', id, '--by', 'model');
  const listed = (await json('list')).find(({ traceId }) => traceId === id);
  assert.deepEqual([counted, total.calls, listed.calls, groups.map(({ model }) => model)], [1, 1, 1, ['spare']]);
  assert.match((await spancast(['show', id])).stdout, / 1 model call .*down.*503/s);
  assert.match((await spancast(['stats', '--by', 'model'])).stdout, /^down +1 +1 +100%/m);
});

test('the figures of a spent budget agree, and a refused call is no model call', async () => {
  const spends = (name: string, inputTokens: number) =>
    agent(name, [says('word '.repeat(100), { usage: { inputTokens, outputTokens: 0 } })]);
  const team = pipeline([spends('small', 1000), spends('large', 3000), spends('next', 1)]);
  const id = await record(() => team('Go'), { budget: { tokens: 4200 } });
  assert.match((await json('why', id)).suspects[0].evidence, /^large accounts for 3,000 tokens, 75% /);
  const { stdout } = await spancast(['show', id]);
  assert.match(stdout, / 2 model calls .*refused by the budget/s);
  assert.doesNotMatch(stdout, /budget at 100%/);
  assert.equal((await json('cost', id)).total.calls, 2);
  assert.equal((await json('list')).find(({ traceId }) => traceId === id).calls, 2);
  const [top] = blame(await runOf(() => spends('big', 1)('word '.repeat(500)), { budget: { tokens: 100 } }));
  assert.match(top?.evidence ?? '', /^The request of big was too large/);
});

test('retention has a legend, and numbers the turns of one step', async () => {
  const { stdout } = await spancast(['why', await record(() => desk()('What makes the tides?'))]);
  assert.match(stdout, /Retention of the goal\nThe share of .*\nwriter {2}.*\nwriter #2 /s);
});

test('the table of costs is by role where there is one agent', async () => {
  const call = (id: number, name: string) =>
    span(id, undefined, 'chat', {
      attributes: { 'spancast.kind': 'llm', 'gen_ai.agent.name': 'oncall', 'spancast.role': name },
    });
  const file = save('roles.json', [call(1, 'logs'), call(2, 'write')]);
  assert.match((await spancast(['cost', file])).stdout, /^role .*\noncall\.logs .*\noncall\.write /);
  assert.deepEqual((await json('cost', file)).by, ['agent']);
});

test('a run of one role has the name that the role has in a tree', async () => {
  const attributes = { 'spancast.kind': 'agent', 'gen_ai.agent.name': 'support', 'spancast.role': 'answer' };
  const file = save('role.json', [span(1, undefined, 'invoke_agent support', { attributes })]);
  assert.match((await spancast(['list', '--from', file])).stdout, / support\.answer\b/);
  assert.match((await spancast(['show', file])).stdout, /^support\.answer {2}ok/);
});

test('the hint of a fixture expects the error of a run that failed', async () => {
  const { stdout } = await spancast(['fixture', await record(() => agent('a', [fails(400)])('Hi'))]);
  assert.match(stdout, /This run failed.*\n {2}await assert\.rejects\(replayFixture\(/);
});

test('a folder with no store gets the hint of --from', async () => {
  for (const command of ['show', 'list']) {
    assert.match((await spancast([command], { SPANCAST_DIR: join(dir, 'none') })).stderr, /no trace .* --from/);
  }
});

test('the store keeps the last ten reports', async () => {
  const folder = join(dir, 'other', 'spancast-report');
  mkdirSync(folder, { recursive: true });
  for (let n = 0; n < 10; n++) {
    writeFileSync(join(folder, `${n}.html`), '');
    utimesSync(join(folder, `${n}.html`), n, n);
  }
  const file = save('one.json', [span(1, undefined, 'job')]);
  await spancast(['view', file, '--no-open'], { SPANCAST_DIR: join(dir, 'other') });
  assert.deepEqual(readdirSync(folder).sort(), [
    '.gitignore',
    ...[...'123456789', 'ab'.repeat(16)].map((name) => `${name}.html`),
  ]);
});

test('the report leaves out a service that has no name', async () => {
  const file = save('nameless.json', [span(1, undefined, 'job', { service: 'unknown_service', resource: {} })]);
  const { stdout } = await spancast(['view', file, '-o', '-']);
  const { run, service } = JSON.parse(/id="exported">(.*?)<\/script>/s.exec(stdout)?.[1] ?? '');
  assert.deepEqual([run.id, service], ['ab'.repeat(16), undefined]);
});
