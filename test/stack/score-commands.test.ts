// Scores from other processes, and the commands score, list, stats and cost.
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { test } from 'node:test';
import { ask, configure, role, score } from 'spancast';
import { openTraces } from 'spancast/otel';
import { says, scriptedModel } from 'spancast/testing';
import { buildRun, findRuns } from '../../packages/traces/src/internal.js';
import { agent, HOSTILE, workspace } from '../cli/support.js';
import { collector, program } from '../otel/support.js';

const { store, record, spancast, json } = workspace();
configure({ prices: { scripted: { input: 1, output: 10 } } });
mkdirSync(store, { recursive: true });
const source = openTraces(store);
const runOf = async (traceId) => buildRun(await source.load(traceId));
const hello = (options = {}) => record(() => agent('greeter', ['Hello'])('Hi'), options);

test('a score from another process reaches the store, the collector and the metric, and changes nothing else', async (t) => {
  const traceId = await hello();
  const before = (await runOf(traceId)).summary;
  const server = await collector(t);
  const code = `import { score } from 'spancast';
    startTelemetry({ endpoint, store: ${JSON.stringify(store)} });
    await score('helpful', 0, { traceId: '${traceId}', comment: 'PRIVATE' });`;
  const { stderr } = await program(t, code, { endpoint: server.url, env: { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' } })
    .ended;
  assert.equal(stderr, '');
  const { runs } = await findRuns(source, { score: [{ name: 'helpful', is: ['<', 1] }] });
  assert.deepEqual(runs, [{ ...before, scores: [{ name: 'helpful', value: 0, verdict: false }] }]);
  const { scores, roots } = await runOf(traceId);
  assert.equal(scores[0]?.comment, 'PRIVATE');
  const [sent] = server.spans();
  assert.deepEqual(
    [sent?.traceId, sent?.parentId, sent?.events[0]?.name],
    [traceId, roots[0]?.id, 'gen_ai.evaluation.result'],
  );
  const bodies = server.requests.map(({ body }) => String(body)).join();
  assert.doesNotMatch(bodies, /PRIVATE/);
  assert.match(bodies, /"spancast\.scores".*"helpful"/);
});

test('the commands score a run, find it, and mark the version that is worse', async () => {
  let traceId = '';
  for (const version of ['v9', 'v10']) {
    const { settings } = scriptedModel(() => says('Done'));
    const writer = role({ name: 'writer', version, instructions: 'You write.' }, (text: string) => ask(text, settings));
    for (let n = 0; n < 12; n++) {
      traceId = await record(() => writer(`Order B${n}`), { tenant: 'shop' });
      await score('helpful', version === 'v9' || n === 11, { traceId });
    }
  }
  const scored = await spancast(['score', traceId.slice(0, 10), 'helpful', '0', '--comment', HOSTILE]);
  assert.match(scored.stdout, new RegExp(`^Scored trace ${traceId}: helpful 0`));
  const [list, stats, show, wrong] = await Promise.all([
    spancast(['list', '--text', 'b11', '--score', 'helpful<1']),
    spancast(['stats', '--tenant', 'shop']),
    spancast(['show', traceId]),
    spancast(['list', '--score', 'helpful<']),
  ]);
  assert.match(list.stdout, new RegExp(`^trace .*\n${traceId.slice(0, 8)} .* helpful 0 .*\n$`));
  assert.match(stats.stdout, /\nwriter +v9 +12 +12 +0% .* 1 \(12\)\nwriter +v10 .* \*0 \(12\)\n/);
  assert.match(stats.stdout, /\* worse +writer v10 against v9: helpful from 1 to 0\n/);
  assert.match(show.stdout, /\nscore helpful 0 .*\\u001b\[2J/);
  assert.equal(wrong.code, 2);
});

test('the command sends a score to a backend, within the time of its run', async (t) => {
  const traceId = await hello();
  const server = await collector(t);
  const args = ['score', traceId, 'helpful', 'false', '--endpoint', server.url];
  const env = { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' };
  const [refused] = await Promise.all([spancast([...args, '--comment', 'Why'], env), spancast(args, env)]);
  assert.match(refused.stderr, /Add --content/);
  const [root] = (await runOf(traceId)).roots;
  assert.deepEqual(
    server.spans().map(({ parentId, endMs }) => [parentId, endMs]),
    [[root?.id, root?.span.endMs]],
  );
});

test('cost leaves a fork out, unless it is named', async () => {
  await hello({ tenant: 'forked' });
  const forked = await hello({ tenant: 'forked', attributes: { 'spancast.fork': true } });
  assert.deepEqual([(await json('cost', '--tenant', 'forked')).runs, (await json('cost', forked)).runs], [1, 1]);
});
