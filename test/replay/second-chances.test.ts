// A failure that nothing has come of is not replayed to a resume for ever.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ask, graph, memoryRecordings, parallel, pipeline, retry, role, run, tool } from 'spancast';
import { callsTool, fails } from 'spancast/testing';
import { z } from 'zod';
import { useModel } from '../support/setup.js';
import { errorOf } from './support.js';

const restart = tool({ name: 'restart', description: 'Restart', input: z.object({}), approval: true }, () => 'ok');
const fixer = role({ name: 'fixer', instructions: 'Fix.', tools: [restart] }, (input) => ask(`${input}`));
const check = (text: string) => (text === 'junk' ? ['It is junk.'] : []);
const reporter = role({ name: 'reporter', instructions: 'Report.' }, (input) => ask(`${input}`, { check }));

/** Runs `team` to its approval while the reporter gets `failure`, and resumes it when the reporter is well. */
async function resumed(team, failure) {
  let reported = failure;
  useModel(({ messages }) => {
    if (messages[0].content.startsWith('Report.')) return reported;
    return messages.at(-1).role === 'tool' ? 'fixed' : callsTool('restart', {});
  });
  const options = { recordings: memoryRecordings(), runId: 'job', resume: true };
  const { pending } = await errorOf(run(() => team('Go'), options));
  reported = 'report';
  return (await run(() => team('Go'), { ...options, approvals: { [pending[0].id]: true } })).output;
}

for (const [what, failure] of Object.entries({ request: fails(400), check: 'junk' })) {
  test(`a ${what} that failed beside an approval is tried again with it`, async () => {
    const teams = [
      graph({ a: { run: fixer }, b: { run: reporter } }),
      parallel({ members: { a: fixer, b: reporter }, minSuccess: 1 }),
    ];
    for (const team of teams) assert.deepEqual(await resumed(team, failure), { a: 'fixed', b: 'report' });
  });

  test(`a ${what} that the program got over before an approval fails again`, async () => {
    const lenient = (input) => reporter(input).catch(() => 'none');
    const team = graph({ a: { run: pipeline([lenient, async (report) => [report, await fixer(report)]]) } });
    assert.deepEqual(await resumed(team, failure), { a: ['none', 'fixed'] });
  });
}

const parsing = (parse) =>
  role(
    { name: 'parser', instructions: 'Give JSON.' },
    retry({ baseDelayMs: 0 }, async (text) => parse(await ask(text))),
  );

test('a body that used its attempts up gets another at each resume, and none once it is mended', async () => {
  const model = useModel(['one', 'two', 'three', 'four', '{"a":1}', 'six', 'seven', 'eight']);
  const recordings = memoryRecordings();
  const go = (runId, parse = JSON.parse) => run(() => parsing(parse)('Go'), { recordings, runId, resume: true });
  for (const requests of [3, 4]) {
    await assert.rejects(go('job'), SyntaxError);
    assert.equal(model.requests.length, requests);
  }
  assert.deepEqual((await go('job')).output, { a: 1 });
  await assert.rejects(go('other'), SyntaxError);
  assert.deepEqual([(await go('other', String)).output, model.requests.length], ['six', 8]);
});
