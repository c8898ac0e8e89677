// Both sides of the diff in docs/existing-apps.md are whole programs.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { openTraces } from 'spancast/otel';
import { blocksOf, SampleProject } from '../support/doc-samples.js';

test('the service answers the same after the diff, and is then traced and budgeted', async (t) => {
  const diff = blocksOf('docs/existing-apps.md').find(({ info }) => info === 'diff')?.text ?? '';
  const side = (name: string, dropped: string, edit = (code: string) => code) => {
    const lines = diff.split('\n').filter((line) => !line.startsWith(dropped));
    const code = edit(lines.map((line) => line.slice(1)).join('\n'));
    return { name, code, needsStack: false, output: 'This is the answer of a stand-in model.' };
  };
  const [before, after] = [side('before', '+'), side('after', '-')];
  const spent = side('spent', '-', (code) => code.replace('usd: 50', 'usd: 0.000001'));
  const project = new SampleProject([before, after, spent]);
  t.after(() => project.remove());

  await project.typeCheck();
  await Promise.all([
    project.run(before),
    project.run(after),
    assert.rejects(project.run(spent), /BudgetExceededError/),
  ]);
  const { spans } = await openTraces(join(project.folder, 'after/.spancast')).load();
  assert.deepEqual(spans.map(({ name, attributes }) => `${name} for ${attributes['spancast.tenant']}`).sort(), [
    'Tickets.summarize for acme',
    'chat gpt-4o-mini for acme',
  ]);
});
