import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { OpenAI } from 'openai';
import { ask as askModel, instrument, memoryRecordings, role, tool } from 'spancast';
import { openTraces } from 'spancast/otel';
import { scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { Forks } from '../../packages/studio/src/forks.js';
import { startStudio } from '../../packages/studio/src/internal.js';
import { ROUTES } from '../../packages/studio/src/server/routes.js';
import { agent, workspace } from '../cli/support.js';

const { dir, store, record, save, spansOf } = workspace();
const id = await record(() => agent('clerk', ['Filed.'])('The secret of ann@example.com'));
const studio = await startStudio({ source: openTraces(store), cases: join(dir, 'evals') });
after(() => studio.close());
const { search, port } = new URL(studio.url);

async function send(path: string, body?: object | string, headers = {}, to = studio.url) {
  const sent = request(new URL(path, to), { method: body ? 'POST' : 'GET', headers });
  const [response] = await once(sent.end(typeof body === 'object' ? JSON.stringify(body) : body), 'response');
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}
const ask = async (name: string, body: object) => JSON.parse((await send(`/api/${name}${search}`, body)).body);

test('it is bound to loopback, and says so where its port is taken', async () => {
  assert.equal(new URL(studio.url).hostname, '127.0.0.1');
  await assert.rejects(startStudio({ source: openTraces(store) }, Number(port)), /EADDRINUSE.*Leave out --port/);
});

test('the page and every route need the token, which is new at each start', async (t) => {
  const other = await startStudio({ source: openTraces(store) });
  t.after(() => other.close());
  for (const query of ['', '?token=', search.slice(0, -1), `${search}x`, new URL(other.url).search, '?ticket=']) {
    assert.equal((await send(`/${query}`)).status, 401);
    for (const name of Object.keys(ROUTES)) assert.equal((await send(`/api/${name}${query}`, { id })).status, 401);
  }
  assert.match((await send(`/api/run${search}`, { id })).body, /The secret/);
});

test('the URL that a browser is started with holds no token, and works once', async () => {
  assert.ok(!studio.launchUrl.includes(search.slice(7)));
  assert.equal((await send(studio.launchUrl)).headers.location, `/${search}`);
  assert.equal((await send(studio.launchUrl)).status, 401);
});

test('a foreign Host or Origin is refused, even with the token', async () => {
  const statusWith = async (headers: object) => (await send(`/api/run${search}`, { id }, headers)).status;
  for (const host of ['shop.example', `shop.example:${port}`, '127.0.0.1.example', 'localhost.example', 'a.localhost'])
    assert.equal(await statusWith({ host }), 403, host);
  for (const origin of ['https://shop.example', 'null', 'http://127.0.0.1:1', `https://127.0.0.1:${port}`])
    assert.equal(await statusWith({ origin }), 403, origin);
  assert.equal(await statusWith({ host: 'localhost:8080', origin: 'http://localhost:8080' }), 200);
});

test('the page may load nothing remote, and may not be framed or cached', async () => {
  const { headers, body } = await send(`/${search}`);
  assert.match(
    body,
    /content="default-src 'none'; script-src 'sha256-[^']+'; style-src 'sha256-[^']+'; img-src data:;/,
  );
  assert.deepEqual(
    [headers['content-security-policy'], headers['cache-control'], headers['access-control-allow-origin']],
    ["frame-ancestors 'none'", 'no-store', undefined],
  );
});

test('bad input is named, and the studio goes on', async () => {
  const cases = [
    ['runs', { score: 'helpful<<' }, 400, /score: Give a name and a comparison/],
    ['runs', { since: 'Tuesday' }, 400, /since: Give an age/],
    ['runs', '{"cut', 400, /body:/],
    ['run', { id: 'f'.repeat(32) }, 404, /ffff/],
    ['score', { id, name: '', value: 1 }, 422, /name/],
    ['fork', { id }, 400, /cap:/],
    ['fork', { id, cap: { usd: 1 } }, 422, /--app/],
    ['constructor', {}, 404, /no such page/],
  ] as const;
  for (const [name, input, status, message] of cases) {
    const answer = await send(`/api/${name}${search}`, input);
    assert.equal(answer.status, status, name);
    assert.match(answer.body, message);
  }
});

test('a case is masked, and keeping it again changes only what it expects', async () => {
  const { file, replaced } = await ask('keep', { id });
  const first = readFileSync(file, 'utf8');
  assert.deepEqual([first.includes('ann@'), Object.keys(replaced)], [false, ['email address']]);
  await ask('keep', { id, expect: 'It is filed.' });
  await ask('keep', { id });
  assert.deepEqual(JSON.parse(readFileSync(file, 'utf8')), { ...JSON.parse(first), expect: 'It is filed.' });
});

test("two tenants' conversations of one id stay apart", async () => {
  for (const tenant of ['a', 'b', undefined])
    await record(() => agent('clerk', ['Yes.'])(`From ${tenant}`), { tenant, conversationId: '1' });
  for (const tenant of ['a', 'b', undefined]) {
    const { turns } = await ask('chat', { id: '1', tenant, limit: 1 });
    assert.deepEqual(
      turns.map(({ question }) => question),
      [`From ${tenant}`],
    );
  }
});

test("a file's runs are listed, and a score for one goes to the endpoint without its comment", async (t) => {
  const sent: string[] = [];
  const source = openTraces(save('run.json', await spansOf(id)));
  const own = await startStudio({ source, send: async (span) => sent.push(JSON.stringify(span)) });
  t.after(() => own.close());
  const post = (name: string, body: object) => send(`/api/${name}${new URL(own.url).search}`, body, {}, own.url);
  assert.equal(JSON.parse((await post('runs', { text: 'secret' })).body).runs[0].id, id);
  await post('score', { id, name: 'helpful', value: 0, comment: 'Private words' });
  assert.deepEqual([sent.length, /helpful/.test(sent.join()), /Private/.test(sent.join())], [1, true, false]);
});

test('forks at once stay within one budget, and one that is lost counts with its whole cap', async () => {
  const spending = [{ tokens: 30, usd: 0 }, undefined];
  const run = async () => ({ result: 'It failed.', spent: spending.shift() });
  const forks = new Forks({ app: 'app', budget: { tokens: 100 }, run });
  const caps = [{ tokens: 60 }, { tokens: 60 }, { tokens: 60 }, { usd: 1 }];
  const errors = await Promise.all(
    caps.map((cap) => forks.run({ id, cap }, new AbortController().signal).catch(String)),
  );
  assert.deepEqual(
    errors.map((error) => /10 tokens is left/.test(String(error))),
    [false, false, true, true],
  );
  assert.deepEqual(forks.left, { tokens: 10 });
});

test('a run waits for approval until a later trace of its tenant resumes it, which is no new turn', async () => {
  const refund = tool({ name: 'refund', description: '-', input: z.object({}), approval: true }, () => 'done');
  const call = { text: '', toolCalls: [{ id: '1', name: 'refund', arguments: '{}' }] };
  const model = { name: 'm', generate: ({ messages }) => (messages.at(-1).role === 'user' ? call : { text: 'Paid.' }) };
  const billing = role({ name: 'billing', instructions: '-', model, tools: [refund] }, () => askModel('Refund it.'));
  const options = { recordings: memoryRecordings(), runId: 'order-1', conversationId: 'refund', resume: true };
  const attempt = (tenant: string, more = {}) => record(billing, { ...options, tenant, ...more });
  const [stopped, other] = [await attempt('a'), await attempt('b')];
  const waiting = async () => (await ask('runs', { outcome: 'waiting' })).runs.map((run) => run.id);
  assert.deepEqual(await waiting(), [other, stopped]);

  for (let click = 0; click < 2; click++) await attempt('a', { approve: () => true });
  assert.deepEqual(await waiting(), [other]);
  assert.equal((await ask('run', { id: stopped })).run.outcome, 'resumed');
  const { turns } = await ask('chat', { id: 'refund', tenant: 'a', limit: 9 });
  assert.deepEqual(
    turns.map(({ outcome, isResume, tools }) => [outcome, isResume, tools]),
    [
      ['resumed', false, ['refund']],
      ['ok', true, ['refund']],
      ['ok', true, []],
    ],
  );
});

test('a run that is cancelled on its way to a stop for approval does not wait', async () => {
  const refund = tool({ name: 'refund', description: '-', input: z.object({}), approval: true }, () => 'done');
  const model = {
    name: 'm',
    generate: () => ({ text: '', toolCalls: [{ id: '1', name: 'refund', arguments: '{}' }] }),
  };
  const billing = role({ name: 'billing', instructions: '-', model, tools: [refund] }, () => askModel('Refund it.'));
  const controller = new AbortController();
  const team = () => billing().catch(() => controller.abort() ?? billing());
  const cancelled = await record(team, { recordings: memoryRecordings(), signal: controller.signal });
  assert.equal((await ask('run', { id: cancelled })).run.outcome, 'cancelled');
});

test("an image counts in its agent's cost, and is taken for neither its prompt nor its reply", async () => {
  const fetch = async () => Response.json({ data: [], usage: { input_tokens: 100, output_tokens: 1000 } });
  const openai = instrument(new OpenAI({ apiKey: 'none', fetch }));
  const painter = role({ name: 'painter', instructions: 'Describe it.', model: scriptedModel(['A cat']) }, async () => {
    const prompt = await askModel('A pet');
    await openai.images.generate({ model: 'gpt-image-1', prompt });
    return prompt;
  });
  const { steps, texts, costs, suspects } = await ask('run', { id: await record(painter) });
  const { editable } = steps.find(({ kind }) => kind === 'agent');
  assert.deepEqual([texts[editable.instructions], texts[editable.output], suspects], ['Describe it.', 'A cat', []]);
  assert.equal(costs.model.find(({ name }) => name === 'gpt-image-1').usd, 0.0405);
});
