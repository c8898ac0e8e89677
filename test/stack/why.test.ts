import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { ask, role } from 'spancast';
import { says, scriptedModel } from 'spancast/testing';
import { workspace } from '../cli/support.js';
import { serveModel } from '../support/http-model.js';

const { dir, record, spancast } = workspace();
const GOAL = 'What does the chair cost?';

test('the command takes a complaint, and has a model judge the forks by it', async () => {
  let times = 0;
  const model = scriptedModel(({ messages }) => {
    const question = String(messages.at(-1).content);
    if (!question.includes('Expectation')) return times++ === 0 ? 'It is $45.' : 'It is $54.';
    return says({ reason: '-', passed: /Answer:\n"It is \$54.*too low/s.test(question) });
  });
  const server = await serveModel(model);
  after(() => server.close());
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(fileURLToPath(new URL('../..', import.meta.url)), join(dir, 'node_modules/spancast'), 'junction');
  const source = `import { ask, role } from 'spancast';
    export const finder = role({ name: 'finder', instructions: 'Find it.' }, (text) => ask(text));`;
  writeFileSync(join(dir, 'app.mjs'), source);
  const finder = role({ name: 'finder', instructions: 'Find it.' }, (text: string) => ask(text));
  const id = await record(() => finder(GOAL), model.settings);

  const { SPANCAST_MODEL: _model, ...env } = server.env;
  const { stdout, stderr } = await spancast(['why', id, '--wrong', 'too low', '--confirm', '--app', 'app.mjs'], env);
  assert.equal(stderr, '');
  assert.match(
    stdout,
    /wrong: too low.*1\. finder {2}unsupported {2}confirmed.*Fork: Asked again, it mended.*The forks: \d+ tokens/s,
  );
  assert.match((await spancast(['why', '--wrong', id])).stdout, /taken as wrong\.\n.*1\. finder {2}unsupported/s);
  assert.equal((await spancast(['why', '--all', '--wrong'])).code, 2);
  const { code, stderr: refusal } = await spancast(['why', id, '--confirm']);
  assert.deepEqual([code, /needs --app/.test(refusal)], [2, true]);
});
