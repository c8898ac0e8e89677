// Inputs that once gave a raw error, a crash or a stall.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { ask, folderRecordings, instrument, memoryRecordings, readRecording, role, run } from 'spancast';
import { openTraces } from 'spancast/otel';
import { readFixture, scriptedModel } from 'spancast/testing';
import { mediaAt } from '../../packages/sdk/src/clients/blocks/media.js';
import { readRows } from '../../packages/sdk/src/evaluate/rows.js';
import { maskPersonalData } from '../../packages/sdk/src/replay/personal-data.js';
import { maskCredentials } from '../../packages/sdk/src/values/credentials.js';
import { parseSpans } from '../../packages/traces/src/read/parse.js';
import { asked, completion, delta, inPieces, serverThat, sseText } from '../clients/support.js';
import { serveModel } from '../support/http-model.js';
import { inFile, inFolder, sampleText } from './target.js';

const nested = (depth: number): string => `${'['.repeat(depth)}${']'.repeat(depth)}`;
const once = { retry: { attempts: 1 } };
const post = (body: string, reply: object = completion('Hi.')) =>
  instrument((async () => Response.json(reply)) as typeof fetch)('http://127.0.0.1/v1/chat/completions', {
    method: 'POST',
    body,
  });

test("a server's error of any shape is a ModelError, and does not end the process", async () => {
  for (const error of [nested(300), nested(12_000), '{"code":{"toString":1}}']) {
    const text = `{"error":${error}}`;
    for (const reply of [new Response(text), new Response(text, { status: 429 }), inPieces([sseText([text])])]) {
      await assert.rejects(asked({ ...serverThat(reply).settings, ...once }), { name: 'ModelError' });
    }
  }
});

test('a reply that is nested without end is no reply', async () => {
  const reply = JSON.stringify(completion({ content: 'Hi.', extra: 0 })).replace(
    '"extra":0',
    `"extra":${nested(12_000)}`,
  );
  const { settings } = serverThat(new Response(reply));
  await assert.rejects(asked({ ...settings, ...once }), { name: 'ModelError' });
});

test('a finish reason that is no text ends the reply', async () => {
  const { settings } = serverThat(inPieces([sseText([delta({ content: 'Hi.' }, { toString: 1 })])]));
  assert.equal(await asked({ ...settings, ...once }), 'Hi.');
});

test('an instrumented request that is nested without end is refused, and does not pass unmetered', async () => {
  const body = `{"model":"m","messages":[{"role":"user","content":"Go"}],"extra":${nested(12_000)}}`;
  await assert.rejects(post(body), { code: 'TOO_DEEP' });
});

test("a malformed turn of an instrumented request is the server's to refuse", async () => {
  for (const wrong of [
    { content: [{ type: 'text', text: ['Go'] }] },
    { content: [null] },
    { content: 7 },
    { tool_calls: 'x' },
  ]) {
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'assistant', ...wrong }] });
    const { usage } = await run(() => post(body), { budget: { tokens: 10_000 }, recordings: memoryRecordings() });
    assert.equal(usage.calls, 1);
  }
});

test('a history with a malformed turn is refused by its place', async () => {
  const chat = role({ instructions: 'Help.' }, () => ask('Go'));
  for (const wrong of [
    { content: 7 },
    { content: [null] },
    { content: [{ type: 'text' }] },
    { tool_calls: 'x' },
    { tool_calls: [{}] },
  ]) {
    const history = [
      { role: 'user', content: 'Hi' },
      { role: 'assistant', ...wrong },
    ];
    await assert.rejects(
      async () => run(() => chat(), { ...scriptedModel([]).settings, history }),
      /history\[1\] must be a chat message/,
    );
  }
});

test('a fixture with a malformed field is refused as damaged', async () => {
  const text = sampleText('recording-v1/recording.json');
  const reply = (recording) => recording.calls.find(({ kind, result }) => kind === 'model' && result).result;
  const changes = [
    (recording) => (reply(recording).message = 'x'),
    (recording) => (reply(recording).message = { content: 1 }),
    (recording) => (reply(recording).usage = { inputTokens: 'many' }),
    (recording) => (recording.budgets = { run: { tokens: 'x', nanoUsd: 0, marks: [] } }),
    (recording) => (recording.calls.find(({ kind }) => kind === 'approval').result.by = true),
    (recording) => (recording.runIds = 1),
    (recording) => (recording.scoring = [null]),
    (recording) => (recording.input = JSON.parse(nested(600))),
  ];
  for (const change of changes) {
    const recording = JSON.parse(text);
    change(recording);
    await assert.rejects(
      inFile('a.json', JSON.stringify(recording), readFixture),
      { code: 'RECORDING_DAMAGED' },
      `${change}`,
    );
  }
});

test("a store's malformed line is refused as damaged", async () => {
  const [start] = sampleText('waiting-v2/recordings-v1/run-role.jsonl')
    .split('\n')
    .filter((line) => line.includes('"start"'));
  const lines = [
    '{"call":{"kind":{"toString":1}}}',
    '{"mark":{"as":"stale","keys":1}}',
    '{"lease":{}}',
    '{"blob":{"id":"a","json":"{"}}',
    `{"end":{"output":${nested(12_000)}}}`,
  ];
  for (const line of lines) {
    const store = memoryRecordings();
    for (const text of [start, line]) await store.append('a', text);
    await assert.rejects(readRecording(store, 'a'), { code: 'RECORDING_DAMAGED' }, line.slice(0, 40));
  }
});

test("a line of blanks in a store's file is passed over", async () => {
  const text = sampleText('recording-v1/recordings-v1/run-sample.jsonl');
  const read = (content: string) =>
    inFolder((folder) => {
      mkdirSync(join(folder, 'recordings-v1'));
      writeFileSync(join(folder, 'recordings-v1/run-sample.jsonl'), content);
      return readRecording(folderRecordings(folder), 'sample');
    });
  assert.deepEqual(await read(`  \n${text}\t\n`), await read(text));
});

test('a slip in a file that was edited is named where it stands', async () => {
  const list = '[\n  {"input": "a"},\n  {"input": oops}\n]';
  await assert.rejects(inFile('a.json', list, readRows), /a\.json is no JSON \(.*oops/s);
  await assert.rejects(inFile('a.jsonl', `"a"\n{"input":${nested(12_000)}}`, readRows), /a\.jsonl:2 is nested more/);
  const fixture = '{"format": "spancast.recording", "expect": oops}';
  await assert.rejects(inFile('a.json', fixture, readFixture), /not whole JSON \(.*oops/s);
});

test('a line of a trace file that is nested without end loses only itself', () => {
  const sound = sampleText('recording-v1/trace.jsonl');
  const deep = sound
    .split('\n')[0]
    .replace(/\{"stringValue":"[^"]*"\}/, `${'{"arrayValue":{"values":['.repeat(9000)}${']}}'.repeat(9000)}`);
  const { spans, warnings } = parseSpans(Buffer.from(`${deep}\n${sound}`), 'file');
  assert.deepEqual(spans, parseSpans(Buffer.from(sound), 'file').spans);
  assert.deepEqual(warnings, ['file: line 1 is damaged or cut short, and was skipped.']);
});

test('Jaeger is asked once for each service that it names', async (t) => {
  const searched: unknown[] = [];
  const server = await serveModel((_body, response, { url = '' }) => {
    if (url === '/api/services') return response.end('{"data":["shop","shop",{"toString":1},"mail"]}');
    searched.push(new URLSearchParams(url.split('?')[1]).get('service'));
    return response.end('{"data":[]}');
  });
  t.after(() => server.close());
  await openTraces(new URL(server.baseURL).origin).list();
  assert.deepEqual(searched, ['shop', 'mail']);
});

// Where the work grows with the square of the run, each of these takes many minutes.
test('a long run of one character is read to its end', () => {
  const long = (character: string): string => character.repeat(1_000_000);
  assert.equal(maskPersonalData(`${long('\\')} ada@customer.test`), `${long('\\')} [email address]`);
  assert.equal(mediaAt(`data:${long('a')}`, 'image/png').mediaType, 'image/png');
  const basic = `Basic ${Buffer.from(`${long(':')}\0`).toString('base64')}`;
  assert.equal(
    maskCredentials(basic, '', () => {}),
    basic,
  );
});
