import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { run } from 'spancast';
import { callsTool, says } from 'spancast/testing';
import { EXAMPLES } from '../../packages/examples/src/teams/examples.js';
import { compile } from '../../scripts/compile.mjs';
import { serveModel } from '../support/http-model.js';
import { recordEachTest, textOf, useModel } from '../support/setup.js';
import { standInModel } from '../support/stand-in.js';

const recorder = recordEachTest();

async function play(name, script) {
  const model = useModel(script);
  const { team, input } = EXAMPLES.get(name);
  const result = await run(() => team(input));
  assert.equal(model.remaining, 0);
  return { ...result, prompts: model.requests.map(textOf) };
}

test('article: a step that strays is done again before the editor sees it', async () => {
  const scored = (deviation) => says({ reason: 'It is about fish.', deviation });
  const plan = says({ tasks: [{ id: 't1', worker: 'research', instruction: 'Find the cause of tides.', needs: [] }] });
  const { output, prompts } = await play('article', [plan, 'Cod.', scored(9), 'The moon.', scored(0), 'An article.']);
  assert.equal(output, 'An article.');
  assert.match(prompts.at(-1), /The notes:\nThe moon\.$/);
});

test("software: the reviewer's comment reaches the developer", async () => {
  const design = says({ signature: 'clamp(n, min, max)', edgeCases: ['NaN'] });
  const verdict = (passed) => says({ comment: 'NaN is lost.', passed });
  const { output, prompts } = await play('software', [design, 'one', verdict(false), 'two', verdict(true)]);
  assert.equal(output, 'two');
  assert.match(prompts[3], /clamp\(n, min, max\)[\s\S]*NaN is lost/);
});

test('perspectives: two of three views are enough', async () => {
  const { output, degraded, prompts } = await play('perspectives', (request) =>
    /go wrong/.test(textOf(request)) ? { status: 400 } : 'Yes.',
  );
  assert.deepEqual([output, degraded], ['Yes.', true]);
  assert.match(prompts.at(-1), /On tech: Yes\.\nOn market: Yes\.\n\n/);
});

test('research: a source that the tool did not return, and a changed quote, are sent back', async () => {
  const cites = (source, quote) => says({ findings: [{ source, quote }], conclusion: 'It works.' });
  const { output, prompts } = await play('research', [
    callsTool('search', { query: 'tram' }),
    'Two sources.',
    cites('S3', 'runs every 20 minutes'),
    cites('S1', 'carried 40 million riders'),
    cites('S1', 'carried 4 million riders'),
  ]);
  assert.equal(output.findings[0].quote, 'carried 4 million riders');
  assert.match(prompts.at(-1), /"S3" is no source[\s\S]*S1 does not say/);
});

test('high-stakes: the judge may side with the minority', async () => {
  const { output } = await play('high-stakes', ({ messages: [{ content }] }) => {
    if (/You judge/.test(content)) return says({ reason: 'No way back.', winner: 'B', unresolvedPoints: [] });
    return says({ reason: 'Because.', verdict: /roll back/.test(content) ? 'wait' : 'go' });
  });
  assert.equal(output.verdict, 'wait');
  assert.deepEqual(recorder.ofKind('decision')[0].attributes['spancast.decision.dissenters'], ['finance', 'support']);
});

test('deadlock: the buyer learns of the cycle and goes on', async () => {
  const { output, prompts } = await play('deadlock', ['Pine.', 'A pine shelf.']);
  assert.equal(output, 'A pine shelf.');
  assert.match(prompts[0], /buyer waits for designer waits for buyer/);
});

test('cascade: it moves up a tier only when the review fails', async () => {
  const full = 'Boil the 6 eggs for as long as 9 minutes, and peel them cold.';
  assert.equal((await play('cascade', [full])).output, full);
  const { output, degraded } = await play('cascade', ['Nine minutes.', full]);
  assert.deepEqual([output, degraded], [full, false]);
});

test('the command runs an example on the server that the environment names, and keeps its trace', async (t) => {
  const server = await serveModel(standInModel());
  const store = mkdtempSync(join(tmpdir(), 'spancast-examples-'));
  t.after(() => server.close().then(() => rmSync(store, { recursive: true })));
  const args = [...(await compile(['packages/examples/src/teams/main.ts'])), 'article', 'Explain rainbows'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env: { ...server.env, SPANCAST_DIR: store } });
  assert.match(stdout, /Input: Explain rainbows[\s\S]*plan: t1 research[\s\S]*in 4 calls\.\n.*show [0-9a-f]{32}/);
  assert.ok(readdirSync(store).length > 0);
});
