// A member that streams is read to its end in a fork and in an evaluation.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ChatOpenAI } from '@langchain/openai';
import { streamText } from 'ai';
import { OpenAI } from 'openai';
import { from } from 'rxjs';
import { ask, evaluate, fork, instrument, role } from 'spancast';
import { record, tempDir } from '../replay/support.js';
import { recordEachTest, useModel } from '../support/setup.js';
import { API_KEY as apiKey, serveWires } from '../support/wire-server.js';

recordEachTest();
const budget = { tokens: 1_000_000 };
const model = 'gpt-4o-mini';

function caseOf(recording: object): string {
  const file = join(tempDir(), 'case.json');
  writeFileSync(file, JSON.stringify(recording));
  return file;
}

async function* words(text: string) {
  yield* await ask(text);
}

const STREAMS = {
  'an async generator': () => words,
  'an Observable': () => (text) => from(words(text)),
  'a Response': () => (text) => new Response(ReadableStream.from(words(text)).pipeThrough(new TextEncoderStream())),
  "LangChain's stream":
    ({ baseURL }) =>
    (text) =>
      new ChatOpenAI({ model, apiKey, configuration: { baseURL } }).stream(text),
  "OpenAI's stream":
    ({ baseURL }) =>
    (content) =>
      new OpenAI({ apiKey, baseURL }).chat.completions.create({
        model,
        stream: true,
        messages: [{ role: 'user', content }],
      }),
  "the AI SDK's stream":
    ({ models }) =>
    (prompt) =>
      streamText({ model: models.openai, prompt }),
};

for (const [name, memberFor] of Object.entries(STREAMS)) {
  test(`a fork and an evaluation read ${name}`, async (t) => {
    t.after(instrument());
    useModel(() => 'Hello there');
    const server = await serveWires(t);
    const team = role({ name: 'writer', instructions: 'Write.', maxTokens: 50 }, memberFor(server));
    const empty = { format: 'spancast.recording', version: 2, runId: 'new', input: 'Hi', calls: [] } as const;
    const { output, usage, recording } = await fork(empty, team, { budget });
    assert.deepEqual([output, usage.calls], ['Hello there', 1]);
    // One that was read outside its run has no recorded output.
    for (const one of [recording, { ...recording, output: undefined }]) {
      const [result] = (await evaluate(caseOf(one), team)).cases;
      assert.deepEqual([result?.status, result?.change, result?.saved.calls], ['passed', 'same', 1]);
    }
  });
}

test('update keeps a case whose run gave nothing', async () => {
  useModel(() => 'Hello there');
  const writer = role('Write.', (text: string) => ask(text));
  const file = caseOf((await record(() => writer('Hi'))).recording);
  const before = readFileSync(file, 'utf8');
  const lazy = (text: string) => new Map([['later', () => writer(text)]]);
  for (const team of [() => {}, function* () {}, lazy, (text: string) => writer(text).then(() => {})]) {
    const [result] = (await evaluate(file, team, { update: true })).cases;
    assert.deepEqual([result?.status, result?.updated, readFileSync(file, 'utf8')], ['failed', false, before]);
    assert.match(result?.problem ?? '', /gave nothing/);
  }
});
