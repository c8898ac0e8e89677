import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { Budget, configure, memoryBudgets, run, webhook } from 'spancast';
import { recordSpans } from 'spancast/testing';
import { asker, costing, distant, times, until } from './support.js';

const ALERT = { budget: 'plan', tenant: 'acme', threshold: 0.8, exhausted: false, unit: 'usd', spent: 40.5, limit: 50 };

/** Answers with each of `statuses` in turn. 0 is no answer. */
async function receiver(t, ...statuses) {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push({ headers: request.headers, body: await json(request) });
    const status = statuses.shift() ?? 200;
    if (status) response.writeHead(status, { location: '/elsewhere' }).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return { posts, url: `http://127.0.0.1:${server.address().port}/secret` };
}

test('each threshold and exhaustion alerts once for each tenant, to the handler and on the span', async (t) => {
  const recorder = recordSpans();
  t.after(() => recorder.stop());
  const alerts = [];
  const onAlert = (alert) => alerts.push(alert);
  const budget = new Budget({ name: 'plan', tokens: 1000, perTenant: true, alertAt: [0.9, 0.3, 0.3], onAlert });
  const spend = (tenant) =>
    run(() => Promise.allSettled(times(9, () => asker('Hi'))), { ...costing(50, 100).settings, budget, tenant });
  const { traceId } = await spend('a');
  await spend('a');
  await spend('b');
  const first = { budget: 'plan', tenant: 'a', unit: 'tokens', limit: 1000, traceId };
  assert.deepEqual(alerts[0], { ...first, threshold: 0.3, exhausted: false, spent: 300 });
  const expected = ['a', 'b'].flatMap((tenant) => [0.3, 0.9, 1].map((threshold) => [tenant, threshold]));
  assert.deepEqual(
    alerts.map(({ tenant, threshold }) => [tenant, threshold]),
    expected,
  );
  const onSpans = recorder.spans.flatMap(({ events, attributes }) =>
    events.map((event) => [attributes['spancast.tenant'], event.attributes['spancast.budget.threshold']]),
  );
  assert.deepEqual(onSpans.sort(), expected);
});

test('a budget with two limits alerts once, in the unit that is nearer', async () => {
  configure({ prices: { scripted: { input: 1000, output: 1000 } } });
  const alerts = [];
  const budget = new Budget({ name: 'b', tokens: 290, usd: 0.28, onAlert: (alert) => alerts.push(alert) });
  await asker('Hi', { ...costing(50, 100).settings, budget });
  assert.deepEqual(
    alerts.map(({ unit, spent, threshold }) => [unit, spent, threshold]),
    [['usd', 0.15, 0.5]],
  );
});

test('processes that share a store alert once between them', async () => {
  const books = memoryBudgets();
  const alerts = [];
  const onAlert = ({ threshold }) => alerts.push(threshold);
  const pods = times(4, () => new Budget({ name: 'b', tokens: 5000, store: distant(books), onAlert }));
  const model = costing(50, 100);
  await Promise.allSettled(times(80, (i) => asker('Hi', { ...model.settings, maxTokens: 100, budget: pods[i % 4] })));
  assert.deepEqual(alerts.sort(), [0.5, 0.8, 1]);
  assert.ok(model.bill.tokens <= 5000);
});

test('one prompt larger than the whole budget does not use up the alert for exhaustion', async () => {
  const alerts = [];
  const budget = new Budget({ name: 'b', tokens: 200, alertAt: [], onAlert: ({ spent }) => alerts.push(spent) });
  const options = { ...costing(50, 100).settings, budget };
  await assert.rejects(asker('x '.repeat(500), options), { code: 'BUDGET_EXCEEDED' });
  await asker('Hi', options);
  await assert.rejects(asker('Hi', options), { code: 'BUDGET_EXCEEDED' });
  assert.deepEqual(alerts, [150]);
});

test('a handler that hangs, throws or rejects does not touch the run', async () => {
  const faults = [];
  configure({ onFault: (_error, source) => faults.push(source) });
  for (const onAlert of [() => new Promise(() => {}), () => assert.fail(), async () => assert.fail()]) {
    assert.equal(await asker('Hi', { ...costing(50, 100).settings, budget: { tokens: 290, onAlert } }), 'An answer.');
  }
  assert.deepEqual(faults, ['onAlert', 'onAlert']);
});

test("webhook posts a run's alert, with a text for Slack", async (t) => {
  const { url, posts } = await receiver(t);
  const onAlert = webhook(url, { headers: { authorization: 'Bearer x' } });
  const budget = new Budget({ name: 'daily', tokens: 290, onAlert });
  const { traceId } = await run(() => asker('Hi'), { ...costing(50, 100).settings, budget });
  await until(() => posts.length > 0);
  const [{ headers, body }] = posts;
  assert.equal(body.text, `Budget \`daily\` has reached 50%: 150 tokens of 290 tokens. Trace ${traceId}.`);
  assert.deepEqual([headers.authorization, headers['content-type'], body.spent], ['Bearer x', 'application/json', 150]);
});

test("a tenant's name stays text in Slack", async (t) => {
  const { url, posts } = await receiver(t);
  const tenant = '`<!channel>\n<https://example.com|x> &';
  await webhook(url)({ ...ALERT, tenant });
  const name = '` &lt;!channel&gt; &lt;https://example.com|x&gt; &amp;`';
  assert.equal(posts[0].body.text, `Budget \`plan\` of tenant ${name} has reached 80%: $40.50 of $50.00.`);
  assert.equal(posts[0].body.tenant, tenant);
});

test('webhook tries again after a 503 or silence, and not after a refusal or a redirect', async (t) => {
  const flaky = await receiver(t, 503, 0);
  await webhook(flaky.url, { timeoutMs: 1500, attempts: 5 })(ALERT);
  assert.ok(flaky.posts.length >= 3);
  for (const status of [404, 307]) {
    const { url, posts } = await receiver(t, status);
    const error = await webhook(url)(ALERT).catch((thrown) => thrown);
    assert.match(error.message, new RegExp(`answered ${status}`));
    assert.doesNotMatch(error.message, /secret/);
    assert.equal(posts.length, 1);
  }
});

test('webhook refuses what is no http URL, without showing it', () => {
  for (const url of [undefined, '', 'hooks.example.com/secret', 'ftp://example.com/secret', 'https://a:secret@b.c']) {
    assert.throws(
      () => webhook(url),
      ({ code, message }) => code === 'INVALID_OPTION' && !message.includes('secret'),
    );
  }
});

test('budgets with one name share their spending, and each judges it by its own terms, in any order', async () => {
  for (const reversed of [false, true]) {
    const store = distant();
    const heard = [];
    const twin = (who, tokens, alertAt) => {
      const onAlert = ({ threshold, limit }) => heard.push(`${who} ${threshold} of ${limit}`);
      return new Budget({ name: 'b', tokens, alertAt, store, onAlert });
    };
    const budget = [twin('low', 500, [0.5]), twin('same', 500, [0.5, 0.8]), twin('high', 800, [0.5])];
    const options = { ...costing(50, 100).settings, budget: reversed ? budget.reverse() : budget };
    for (let i = 0; i < 3; i++) await asker('Hi', options);
    await assert.rejects(asker('Hi', options), { limit: 500, spent: 450, message: /450 tokens of 500 tokens/ });
    const expected = ['high 0.5 of 800', 'low 0.5 of 500', 'low 1 of 500', 'same 0.5 of 500', 'same 0.8 of 500'];
    assert.deepEqual(heard.sort(), [...expected, 'same 1 of 500']);
  }
});

test('a limit that is raised has alerts of its own', async () => {
  const heard = [];
  const onAlert = ({ threshold, limit }) => heard.push([threshold, limit]);
  const { settings } = costing(50, 100);
  for (const tokens of [500, 500, 2000]) {
    const call = () => asker('Hi', { ...settings, budget: new Budget({ name: 'b', tokens, alertAt: [0.5], onAlert }) });
    await Promise.allSettled(times(20, call));
  }
  assert.deepEqual(heard.flat(), [0.5, 500, 1, 500, 0.5, 2000, 1, 2000]);
});

test('an alert that was marked without its limit is not raised again', async () => {
  const store = memoryBudgets();
  await store.mark({ key: JSON.stringify([1, 'b', null, null]), limit: {} }, '0.5');
  const heard = [];
  const budget = new Budget({ name: 'b', tokens: 500, store, onAlert: ({ threshold }) => heard.push(threshold) });
  for (let i = 0; i < 3; i++) await asker('Hi', { ...costing(50, 100).settings, budget });
  assert.deepEqual(heard, [0.8]);
});
