// The command against a real Jaeger and a real OTLP receiver, and its report in a real browser.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, type TestContext, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { each, parallel, pipeline } from 'spancast';
import { fails, says } from 'spancast/testing';
import { agent, desk, HOSTILE, treeOf, workspace } from '../cli/support.js';
import { until } from '../otel/support.js';
import { launchChromium } from '../support/servers/chromium.js';
import { startJaeger } from '../support/servers/jaeger.js';
import { startOtlpReceiver } from '../support/servers/otlp-receiver.js';

const jaeger = await startJaeger();
const browser = await launchChromium();
const spanProcessors = [new BatchSpanProcessor(new ZipkinExporter({ url: jaeger.zipkinUrl }))];
const { dir, record, spancast, json, spansOf } = workspace({ content: 'all', spanProcessors });
after(() => Promise.all([browser.close(), jaeger.stop()]));

const healthy = await record(() => desk()('What makes the tides?'));
const members = {
  slow: agent('slow', [says('Late', { delayMs: 60_000 })]),
  bad: agent('bad', [fails(400, { delayMs: 20 })]),
};
const failed = await record(() => pipeline([desk(), parallel({ members })])('What makes the tides?'));

test('a trace from Jaeger shows the same tree, totals and suspects as the stored one', async () => {
  for (const id of [healthy, failed]) {
    const from = ['--from', jaeger.queryUrl];
    const { length } = await spansOf(id);
    await until(async () =>
      (await json('list', ...from)).some(({ traceId, spans }) => traceId === id && spans === length),
    );
    const [stored, pulled] = [await spancast(['show', id]), await spancast(['show', id, ...from])];
    // This Jaeger is fed in Zipkin's format, which keeps an event but not its attributes.
    assert.equal(treeOf(pulled.stdout), treeOf(stored.stdout).replace(' (HTTP 503)', ''));
    assert.deepEqual(
      await json('cost', id, '--by', 'agent,purpose', ...from),
      await json('cost', id, '--by', 'agent,purpose'),
    );
    const blamed = async (...args: string[]) =>
      (await json('why', id, ...args)).suspects.map(({ spanId, kind }) => [spanId, kind]);
    assert.deepEqual(await blamed(...from), await blamed());
  }
});

test('export delivers a stored trace to a real receiver, as protobuf', async (t) => {
  const receiver = await startOtlpReceiver();
  t.after(() => receiver.stop());
  const env = { ...receiver.env, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf', OTEL_EXPORTER_OTLP_TIMEOUT: '60000' };
  assert.equal((await spancast(['export', healthy], env)).stderr, '');
  const shape = (spans) =>
    spans.map((span) => `${span.spanId} ${span.parentId ?? span.parentSpanId} ${span.name}`).sort();
  const stored = await spansOf(healthy);
  assert.deepEqual(shape(await receiver.spans(healthy, stored.length)), shape(stored));
});

/** Opens a run's report, and fails the test if the page loads anything or logs an error. */
async function open(t: TestContext, id: string, colorScheme: 'light' | 'dark' = 'light') {
  const file = join(dir, `${id}.html`);
  assert.equal((await spancast(['view', id, '--no-open', '-o', file])).code, 0);
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, colorScheme });
  const troubles: string[] = [];
  page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
  page.on('console', (message) => troubles.push(message.text()));
  page.on('pageerror', (error) => troubles.push(error.message));
  t.after(() => page.close().then(() => assert.deepEqual(troubles, [])));
  await page.goto(pathToFileURL(file).href);
  return page;
}

test('the report has the conversation, the waterfall, the tokens, the retention and each prompt', async (t) => {
  const page = await open(t, healthy);
  const said = (await page.locator('.exchange').allTextContents()).join('\n');
  assert.match(
    said,
    /reviewed to writer: task.*critic to reviewed: ✗ rejected Say how often.*critic to writer: feedback.*✓ passed/s,
  );
  assert.equal(await page.getByRole('treeitem').count(), 14);
  assert.equal(await page.locator('#tokens .stack').first().getAttribute('aria-label'), 'work 220, retry 110');
  assert.equal(await page.locator('#retention [role=option]').count(), 2);
  await page
    .getByRole('treeitem', { name: /chat scripted/ })
    .last()
    .click();
  assert.match(await page.locator('#detail').innerText(), /You are the critic\..*twice a day.*"passed": true/s);
});

test('a failed run opens at its suspect', async (t) => {
  const page = await open(t, failed);
  assert.match(await page.locator('#suspects li').first().innerText(), /^bad error/);
  assert.match(await page.locator('#detail').innerText(), /parallel › bad › chat scripted.*Scripted failure 400/s);
  assert.match((await page.locator('.span[aria-selected]').getAttribute('class')) ?? '', /failed.*suspected/);
});

test('the keyboard reaches every step, folds, searches and comes back', async (t) => {
  const page = await open(t, healthy);
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const focused = () => page.locator(':focus');
  const shown = () => page.getByRole('treeitem').count();
  for (let stops = 0; stops < 10 && !(await page.locator('.span:focus').count()); stops++) await press('Tab');
  await press('Home', 'ArrowDown', 'ArrowDown');
  assert.equal(await page.locator('#detail h2').innerText(), 'writer');
  await press('ArrowLeft');
  assert.equal(await shown(), 11);
  await press('ArrowRight', 'End', 'Enter');
  assert.deepEqual([await shown(), await focused().getAttribute('id')], [14, 'detail']);
  await press('Escape', 'ArrowLeft');
  assert.match(await focused().innerText(), /^critic/);
  await press('/');
  await page.keyboard.type('about tides');
  assert.equal(await page.locator('#matches').innerText(), '2 of 14');
});

test('it follows the system into the dark, and the button overrides that', async (t) => {
  const page = await open(t, healthy, 'dark');
  const red = () => page.evaluate('Number(/\\d+/.exec(getComputedStyle(document.body).backgroundColor))');
  assert.ok(Number(await red()) < 40);
  await page.getByRole('button', { name: /light and dark/ }).click();
  assert.ok(Number(await red()) > 220);
});

test("a model's markup stays text", async (t) => {
  const team = pipeline([agent(HOSTILE, [HOSTILE]), () => Promise.reject(new Error(HOSTILE))]);
  const page = await open(t, await record(() => team(HOSTILE), { name: HOSTILE, tenant: HOSTILE, goal: HOSTILE }));
  for (const row of await page.getByRole('treeitem').all()) {
    await row.click();
    assert.match(await page.locator('#detail').innerText(), /<\/script><img src=x/);
  }
  assert.deepEqual([await page.locator('img').count(), await page.locator('script').count()], [0, 2]);
  assert.match(await page.title(), /^<\/script><img/);
});

test('a run of 2,000 spans has every row, fits a narrow window and can be cut to its critical path', async (t) => {
  const all = each(agent('clerk', [says('Filed.', { delayMs: 2 })]), { concurrency: 8 });
  const page = await open(t, await record(() => all(Array.from({ length: 666 }, (_, n) => `Form ${n}`))));
  assert.equal(await page.locator('[role=treeitem]').count(), 2 + 666 * 2);
  await page.getByLabel('Critical path only').check();
  assert.ok((await page.locator('[role=treeitem]:not([hidden])').count()) < 666);
  await page.setViewportSize({ width: 390, height: 800 });
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 390);
});
