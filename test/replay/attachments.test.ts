// Attachments in the trace store.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ask, attachment, role, run, tool } from 'spancast';
import { loadRecording, openTraces, startTelemetry } from 'spancast/otel';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { pruneStore } from '../../packages/traces/src/store/prune.js';
import { tempDir } from './support.js';

// Larger than a span's attribute may be.
const bytes = createHash('shake256', { outputLength: 900_000 }).update('photo').digest();
const photo = attachment(bytes, 'image/jpeg');
const question = [{ type: 'text', text: 'What is this?' }, photo];
const camera = tool({ name: 'camera', description: 'Takes a photo', input: z.object({}) }, () => photo);
const look = role({ instructions: 'You look.', tools: [camera] }, (input) => ask(input));

test('the store keeps a photo once for all traces, which replay with it, until it is pruned', async () => {
  const from = join(tempDir(), '.spancast');
  const telemetry = startTelemetry({ store: from });
  const model = scriptedModel(['A hinge.', callsTool('camera'), 'The same hinge.']);
  const first = await run(() => look(question), { model });
  const second = await run(() => look('And now?'), { model, history: first.messages });
  await telemetry.shutdown();

  const copies = () =>
    readdirSync(from, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8'))
      .join()
      .split(bytes.toString('base64').slice(0, 60)).length - 1;
  assert.equal(copies(), 1);
  assert.deepEqual((await loadRecording(first.traceId, { from })).input, question);
  const replay = await loadRecording(second.traceId, { from });
  assert.equal((await run(() => look('And now?'), { replay, model: scriptedModel([]) })).output, 'The same hinge.');

  // Elsewhere the spans have only its name. A replay is given its input again, and cannot be given a tool's result.
  const exported = async ({ traceId }) => {
    const file = join(tempDir(), 'trace.json');
    writeFileSync(file, toOtlp((await openTraces(from).load(traceId)).spans));
    return loadRecording(traceId, { from: file });
  };
  assert.equal((await run(() => look(question), { replay: await exported(first), model })).output, 'A hinge.');
  await assert.rejects(exported(second), { code: 'RECORDING_INCOMPLETE', message: /only the local store keeps/ });

  assert.equal((await pruneStore({ dir: from, all: true })).removed, 2);
  assert.equal(copies(), 0);
});
