import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { INestApplication } from '@nestjs/common';
import { Test } from '@nestjs/testing';
import { OpenAI } from 'openai';
import { type BudgetStatus, instrument } from 'spancast';
import {
  callsTool,
  recordSpans,
  type ScriptedModel,
  type ScriptedRequest,
  says,
  scriptedModel,
} from 'spancast/testing';
import { AppModule } from '../src/app.module';
import { SPENT } from '../src/budget.filter';
import { Alerts } from '../src/plan';
import { SupportService } from '../src/support.service';

const budgets = mkdtempSync(join(tmpdir(), 'budgets-'));
const recorder = recordSpans();
const alerts = { send: jest.fn() };
let app: INestApplication;
let model: ScriptedModel;

/** Looks up order A7 and tells its status. Asked for a refund, it promises one until it is reviewed. */
function answer({ messages, tools, response_format }: ScriptedRequest) {
  const last = String(messages.at(-1)?.content);
  const asked = String(messages.filter(({ role }) => role === 'user').at(-1)?.content);
  const usage = { inputTokens: 50, outputTokens: 10 };
  if (response_format) return says({ passed: !asked.includes('You get a refund'), comment: 'No promises.' }, { usage });
  if (!tools) return says('A summary.', { usage: { inputTokens: 50, outputTokens: 4000 }, delayMs: 5 });
  if (asked.includes('slowly')) return says('Late', { delayMs: 60_000 });
  if (asked.includes('refund') && !asked.includes('No promises.')) return says('You get a refund.', { usage });
  if (messages.at(-1)?.role !== 'tool') return { ...callsTool('orderStatus', { id: 'A7' }), usage, delayMs: 5 };
  return says(`Your order is ${last}.`, { usage });
}

beforeEach(async () => {
  process.env.BUDGETS_DIR = mkdtempSync(join(budgets, 'test-'));
  recorder.clear();
  alerts.send.mockClear();
  model = scriptedModel(answer);
  const module = await Test.createTestingModule({ imports: [AppModule] })
    .overrideProvider(OpenAI)
    .useValue(instrument(model.client))
    .overrideProvider(Alerts)
    .useValue(alerts)
    .compile();
  app = module.createNestApplication({ forceCloseConnections: true });
  await app.listen(0, '127.0.0.1');
});
afterEach(() => app.close());
afterAll(() => recorder.stop());
afterAll(() => rmSync(budgets, { recursive: true }));

async function call(key: string, path: string, text?: string, signal?: AbortSignal) {
  const headers = { 'x-api-key': key, 'content-type': 'application/json' };
  const post = text === undefined ? {} : { method: 'POST', body: JSON.stringify({ text }) };
  return fetch(`${await app.getUrl()}${path}`, { headers, signal, ...post });
}

/** What a chat window shows before each reset and at the end, and the last event. */
async function chat(key: string, id: string, text: string) {
  const stream = await (await call(key, `/chats/${id}`, text)).text();
  const events = [...stream.matchAll(/^event: (.*)\ndata: (.*)$/gm)].map(([, name, data]) => ({
    name,
    ...JSON.parse(data),
  }));
  const shown = [''];
  for (const { name, delta } of events) {
    if (name === 'text') shown[shown.length - 1] += delta;
    if (name === 'reset') shown.push('');
  }
  return { shown, last: events.at(-1) };
}

const spent = async (key: string) => ((await (await call(key, '/usage')).json()) as BudgetStatus).spent.tokens;

test('the key, the role guard and the pipe hold on a traced controller', async () => {
  const statuses = [call('wrong', '/usage'), call('acme-user', '/usage'), call('acme-admin', '/usage')];
  statuses.push(call('acme-user', '/summaries', ' '));
  expect((await Promise.all(statuses)).map(({ status }) => status)).toEqual([401, 403, 200, 400]);
});

test('two tenants chat at once, each with its own data, spans and spending', async () => {
  const keys = ['acme-user', 'globex-admin', 'acme-user', 'globex-admin', 'acme-user'];
  const chats = await Promise.all(keys.map((key, index) => chat(key, `c${index}`, 'Where is A7?')));
  for (const [index, { shown, last }] of chats.entries()) {
    const [tenant, user, status] = index % 2 ? ['globex', 'u3', 'delayed'] : ['acme', 'u2', 'shipped'];
    expect(shown).toEqual([`Your order is ${status}.`]);
    const ofRun = recorder.spans.filter((span) => span.traceId === last.traceId && span.attributes['spancast.run.id']);
    expect(ofRun.map(({ name }) => name)).toContain('Orders.statusOf');
    for (const { attributes } of ofRun) {
      expect(attributes).toMatchObject({
        'spancast.tenant': tenant,
        'user.id': user,
        'gen_ai.conversation.id': `c${index}`,
      });
    }
  }
  expect([await spent('acme-admin'), await spent('globex-admin')]).toEqual([3 * 180, 2 * 180]);
});

test('an answer that the reviewer rejects is never shown, and only the good one is remembered', async () => {
  expect((await chat('acme-user', 'c', 'I want a refund')).shown).toEqual(['Your order is shipped.']);
  const historyOf = async (key: string) => {
    const first = model.requests.length;
    await chat(key, 'c', 'And now?');
    return model.requests[first].messages.slice(1, -1);
  };
  expect(await historyOf('acme-user')).toEqual([
    { role: 'user', content: 'I want a refund' },
    { role: 'assistant', content: 'Your order is shipped.' },
  ]);
  expect(await historyOf('globex-admin')).toEqual([]);
});

test("a tenant's direct calls spend its month, with one alert, and the other tenant goes on", async () => {
  const summarize = async (key: string) => (await call(key, '/summaries', 'A long text')).status;
  const burst = (key: string) => Promise.all(Array.from({ length: 8 }, () => summarize(key)));
  const [globex, acme] = await Promise.all([burst('globex-admin'), burst('acme-user')]);
  expect(globex.sort()).toEqual([201, 201, 201, 201, 402, 402, 402, 402]);
  expect(acme).toEqual(Array(8).fill(201));
  expect(await spent('globex-admin')).toBeLessThanOrEqual(20_000);
  expect(alerts.send.mock.calls).toEqual([
    ['globex', 0.8],
    ['globex', 1],
  ]);
  expect((await chat('globex-admin', 'c', 'Where is A7?')).last).toMatchObject({ name: 'failed', message: SPENT });
  expect((await chat('acme-user', 'c', 'Where is A7?')).last).toMatchObject({ name: 'done', degraded: false });
});

test('a browser that leaves cancels the run', async () => {
  const leaving = new AbortController();
  // Node closes the connection of a response that nobody holds, which would be leaving too early.
  const response = await call('acme-user', '/chats/c', 'Answer slowly', leaving.signal);
  while (model.requests.length === 0) await new Promise(setImmediate);
  leaving.abort();
  await expect(response.text()).rejects.toMatchObject({ name: 'AbortError' });
  while (recorder.open.length > 0) await new Promise(setImmediate);
  const outcomes = [...recorder.ofKind('workflow'), ...recorder.ofKind('llm')];
  expect(outcomes.map(({ attributes }) => attributes['spancast.outcome'])).toEqual(Array(3).fill('cancelled'));
});

test('a call outside any request is refused', async () => {
  await expect(app.get(SupportService).summarize('A text')).rejects.toMatchObject({ code: 'TENANT_REQUIRED' });
  expect(model.requests).toEqual([]);
});
