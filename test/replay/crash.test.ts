// The built package runs in a child, which is killed when its nth call reaches the server. This process resumes it.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import * as sdk from 'spancast';
import { loadRecording } from 'spancast/otel';
import { callsTool, scriptedModel } from 'spancast/testing';
import { serveModel } from '../support/http-model.js';
import { crashRun } from './crash-program.mjs';
import { aged, tempDir } from './support.js';

const PROGRAM = fileURLToPath(new URL('crash-program.mjs', import.meta.url));
const CALLS = 26;

// Each answer depends on all that came before it.
const digest = (text) => createHash('sha256').update(text).digest('hex').slice(0, 8);
const { fetch: answer } = scriptedModel(({ messages, tools }) => {
  const text = digest(messages.map(({ content }) => content ?? '').join());
  return tools && messages.length === 2 ? callsTool('pay', { step: `${messages[0].content} ${text}` }) : text;
});

async function serve(onCall = (_n) => false) {
  const calls = [];
  const server = await serveModel(async (body, response, { url }) => {
    const { step, idempotencyKey, messages } = JSON.parse(body);
    const name = step ? `tool ${step}` : `${messages[0].content} ${messages.length} ${messages[1].content}`;
    if (onCall(calls.push({ name, idempotencyKey }))) return;
    if (step) return response.end(`paid ${step}`);
    const reply = await answer(`http://127.0.0.1${url}`, { body });
    response.writeHead(200, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  const run = (options) => sdk.run(crashRun(sdk, server.baseURL), { ...server.settings, ...options });
  return { ...server, calls, run };
}

const whole = await serve();
const { output: expected, usage } = await whole.run({});
await whole.close();

test('the whole run has 20 model calls and 6 tool calls', () => {
  assert.deepEqual([usage.calls, whole.calls.length], [20, CALLS]);
});

describe('a run that is killed with SIGKILL', { concurrency: 2 }, () => {
  // Each call of the first payer, the call after it, each parallel call and the one after them, a late payment, the last.
  for (const n of [1, 2, 3, 4, 10, 11, 12, 13, 25, CALLS]) {
    test(`at call ${n} goes on from there, from its trace and from its store`, async (t) => {
      const dir = tempDir();
      const doomed = await serve((count) => count >= n && (child.kill('SIGKILL') || true));
      t.after(doomed.close);
      const child = spawn(process.execPath, [PROGRAM], { env: { ...doomed.env, CRASH_DIR: dir }, stdio: 'inherit' });
      assert.deepEqual(await once(child, 'exit'), [null, 'SIGKILL']);
      const killed = doomed.calls[n - 1];

      // A trace has nothing to show before its first call has ended.
      const traced = n > 1 ? [{ resume: await loadRecording(undefined, { from: dir }) }] : [];
      const store = sdk.folderRecordings(dir);
      const recordings = {
        ...store,
        read: async (runId) => (await store.read(runId)).map((line) => (left.includes(line) ? aged(line) : line)),
      };
      const left = await store.read('job');
      for (const options of [...traced, { resume: 'job', recordings }]) {
        const server = await serve();
        t.after(server.close);
        // Nobody knows whether the payment in flight was made, until a person says so.
        const effects = killed.idempotencyKey ? { [killed.idempotencyKey]: 'run' } : {};
        if (killed.idempotencyKey) await assert.rejects(server.run(options), { code: 'EFFECT_UNKNOWN' });
        assert.equal((await server.run({ ...options, effects })).output, expected);
        const again = server.calls.filter(({ name }) => doomed.calls.some((call) => call.name === name));
        // The three parallel calls may all have been in flight.
        if (killed.name.startsWith('parallel')) assert.ok(again.every(({ name }) => name.startsWith('parallel')));
        else assert.deepEqual(again, [killed]);
        assert.equal(doomed.calls.length + server.calls.length - again.length, CALLS);
      }
    });
  }
});
