// Forks in a process that has not called instrument().
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import OpenAI from 'openai';
import { evaluate, fork, instrument, role, run } from 'spancast';
import { record, tempDir } from '../replay/support.js';
import { recordEachTest } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

recordEachTest();
const budget = { tokens: 1_000_000 };
const clients = { 'kept the fetch of the start': { fetch }, 'is made inside': {} };

for (const [name, options] of Object.entries(clients)) {
  test(`a fork covers a client that ${name}, and leaves the rest of the process as it was`, async (t) => {
    let requests = 0;
    const { baseURL } = await serveWires(t, () => ({ text: `Reply ${++requests}` }));
    const support = role('Help.', async (content: string) => {
      const { chat } = new OpenAI({ apiKey, baseURL, ...options });
      const { choices } = await chat.completions.create({
        model: 'gpt-4o-mini',
        messages: [{ role: 'user', content }],
      });
      return choices[0].message.content;
    });
    const undo = instrument();
    const { recording, output } = await record(() => support('A'));
    undo();

    assert.equal((await fork(recording, support, { budget })).output, output);
    const file = join(tempDir(), 'case.json');
    writeFileSync(file, JSON.stringify({ ...recording, input: 'B' }));
    assert.deepEqual([(await evaluate(file, support)).cases[0].status, requests], ['not_run', 1]);
    assert.equal((await fork(file, support, { budget })).usage.calls, 1);
    assert.equal((await run(() => support('C'))).usage.unmeteredCalls, 1);

    t.after(instrument());
    assert.deepEqual([(await fork(file, support, { budget })).usage.calls, requests], [1, 4]);
  });
}
