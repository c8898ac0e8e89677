import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterEach, test } from 'node:test';
import { ask, configure, memoryRecordings, role, run, tool } from 'spancast';
import { loadRecording, openTraces, startTelemetry } from 'spancast/otel';
import { callsTool, recordSpans, reset, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { keepSecret, withoutCredentials } from '../../packages/sdk/src/telemetry/secrets.js';
import { useModel } from '../support/setup.js';
import { tempDir } from './support.js';

afterEach(reset);

const TOKEN = 'q7Zr81LmXw42';

test('a credential is masked wherever it stands, and masking twice changes nothing', () => {
  const basic = Buffer.from(`ann:${TOKEN}`).toString('base64');
  for (const value of [
    ...['Authorization', 'x-api-key', 'apiKey', 'password', 'token', 'github_token', 'clientSecret', 'jwt'].map(
      (name) => ({ deep: [{ [name]: TOKEN }] }),
    ),
    { headers: { cookie: `theme=dark; sid=${TOKEN}`, 'set-cookie': [`sid=${TOKEN}; Path=/`] } },
    { cookies: { sid: TOKEN } },
    ['Host', 'shop', 'Cookie', `sid=${TOKEN}`],
    [{ name: 'X-Auth-Token', value: TOKEN }],
    `Call it with Bearer ${TOKEN}.`,
    `Basic ${basic}`,
    `GET / HTTP/1.1\r\nCookie: sid=${TOKEN}\r\n`,
    `postgres://ann:${TOKEN}@db/shop`,
    `https://ann:p@${TOKEN}@shop.test/`,
    `https://shop.test/a?page=2&access_token=${TOKEN}#top`,
    JSON.stringify({ user: 'ann', password: `"${TOKEN}` }),
    ['question', `eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.${TOKEN}`, `ghp_${TOKEN}${TOKEN}`],
  ]) {
    const masked = withoutCredentials(value);
    assert.doesNotMatch(JSON.stringify(masked), new RegExp(`${TOKEN}|${basic}`));
    assert.deepEqual(withoutCredentials(masked), masked);
  }
});

test('ordinary data stays', () => {
  const data = [
    { token: 'Hello', tokens: ['un', 'believable-ish'], maxTokens: 9, nextPageToken: TOKEN, key: TOKEN, id: TOKEN },
    { cookie: 'chocolate chip', authorization: 'Approved by the manager.', secret: true, author: 'ann_1990' },
    { properties: { password: { type: 'string' } }, required: ['password', 'first_name'] },
    'Bearer bonds pay the bearer interest. Basic understanding of basic first-aid. A standard-bearer 2024 prize.',
    'https://shop.test:8443/@ann?q=token&page=2 ssh://git@host/repo ann@example.com task-1234567890123456789012',
    'Authorization: pending\nPassword: at least eight letters',
  ];
  assert.deepEqual(withoutCredentials(data, []), data);
});

test('a long hostile text is masked without overflowing', () => {
  for (const part of ['"a":"\\"', 'bearer ', '://a:', '?a=', 'sk-', 'eyJ', ' ', '\n']) {
    assert.equal(typeof withoutCredentials(part.repeat(200_000)), 'string');
  }
});

test('a whole request leaves its body on the span, and neither its credentials nor its socket', async (t) => {
  const recorder = recordSpans();
  t.after(() => recorder.stop());
  configure({ content: true });
  const handle = role({ instructions: '-' }, async (_exchange: object) => 'ok');
  const server = createServer(async (request, response) => {
    const headers = new Headers(request.headers as Record<string, string>);
    const fetched = new Request('http://shop.test/', { headers });
    response.setHeader('set-cookie', `sid=${TOKEN}`);
    response.end(await handle({ request: Object.assign(request, { body: 'Tides?' }), response, headers, fetched }));
  });
  t.after(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const headers = { authorization: `Bearer ${TOKEN}`, cookie: `other=${TOKEN}` };
  await fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}/ask?token=${TOKEN}`, { headers });
  const input = String(recorder.spans[0]?.attributes['spancast.content.input']);
  assert.deepEqual([JSON.parse(input).request.body, JSON.parse(input).response], ['Tides?', '[stream]']);
  assert.ok(!input.includes(TOKEN));
});

test('a credential that a run has met is masked in its prompts and errors too', async (t) => {
  const recorder = recordSpans();
  t.after(() => recorder.stop());
  useModel(['ok']);
  configure({ content: true });
  const clerk = role({ instructions: '-' }, async ({ token }: { token: string }) => {
    await ask(`Look up ${token}`);
    throw new Error(`${token} has expired`);
  });
  await assert.rejects(clerk({ token: TOKEN }));
  assert.equal(recorder.spans[0]?.error, '[credential] has expired');
  const shown = recorder.spans.map(({ attributes }) => ({ ...attributes, 'spancast.content.recording': '' }));
  assert.ok(!JSON.stringify(shown).includes(TOKEN));
});

test("a run that held credentials replays from its trace, with a tool's result as it was", async (t) => {
  const store = tempDir(t);
  const telemetry = startTelemetry({ store });
  const session = { token: 'n3w-s3ss10n-t0ken' };
  const login = tool({ name: 'login', description: '-', input: z.object({}) }, () => session);
  const clerk = role({ instructions: '-', tools: [login] }, (input: object) => ask(input));
  const work = () => clerk({ question: 'Tides?', authorization: `Bearer ${TOKEN}` });
  const { settings } = scriptedModel([callsTool('login'), `Use Bearer ${session.token}`]);
  const recordings = memoryRecordings();
  const { output, runId } = await run(work, { ...settings, recordings }).finally(() => telemetry.shutdown());
  const replay = await loadRecording(undefined, { from: store });
  assert.equal((await run(work, { ...settings, replay })).output, output);
  assert.equal((await run(work, { ...settings, resume: replay })).output, output);
  assert.ok(!JSON.stringify([await recordings.read(runId), await openTraces(store).load()]).includes(TOKEN));
});

test('a placeholder is no key, and a weak key is one', () => {
  const kept: string[] = [];
  const real = ['token-abc123', 'sk-proj-AbCdEfGh', 'correct-horse', 'mysecretkey'];
  const placeholders = ['not-needed', 'lm-studio', 'sk-no-key-required', 'placeholder', 'your-api-key'];
  for (const key of [...placeholders, 'YOUR_API_KEY_HERE', 'sk-xxxxxxxx', 'changeme', ...real]) keepSecret(kept, key);
  assert.deepEqual(kept, real);
});

test('arguments that read like a placeholder key are recorded as they are', async (t) => {
  const recorder = recordSpans();
  t.after(() => recorder.stop());
  useModel(['ok']).client.apiKey = 'not-needed';
  configure({ content: true });
  await role({ instructions: '-' }, (_order: object) => ask('x'))({ signature: 'not-needed' });
  assert.equal(recorder.spans[0]?.attributes['spancast.content.input'], '{"signature":"not-needed"}');
});
