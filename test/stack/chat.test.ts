// A streaming chat in a real browser, and one customer's answer in a real Jaeger.
import assert from 'node:assert/strict';
import { EventEmitter, once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { it } from 'node:test';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { AbortError, ask, reviewed, role, run, withScope } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { says, scriptedModel } from 'spancast/testing';
import { until } from '../otel/support.js';
import { launchChromium } from '../support/servers/chromium.js';
import { startJaeger } from '../support/servers/jaeger.js';

const writer = role({ name: 'writer', instructions: 'You answer.' }, (question: string) => ask(question));

it('a browser shows the answer that passed, as text, and closing its page cancels the run', async (t) => {
  const good = 'Zoë says:\n\n<b>yes</b>\u2028 🙂';
  const model = scriptedModel(['A bad answer', good, says('Late', { delayMs: 600_000 })]);
  const team = reviewed({ worker: writer, reviewer: (text) => ({ passed: text === good }) });
  const runs = new EventEmitter();
  const server = createServer((request, response) => {
    if (!request.url?.startsWith('/chat')) {
      response.writeHead(200, { 'content-type': 'text/html' }).end(readFileSync('test/stack/chat.html'));
      return;
    }
    const stream = run.stream(() => team('Well?'), model.settings);
    runs.emit('run', stream);
    stream.sendTo(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage();
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/?q=Well`;

  await page.goto(url);
  assert.equal(await page.locator('#answer.done').textContent(), good);

  const started = once(runs, 'run');
  await page.goto(url);
  const [stream] = await started;
  await page.close();
  await assert.rejects(stream.result, AbortError);
});

it("Jaeger finds one customer's conversation by its tags", async (t) => {
  const jaeger = await startJaeger();
  t.after(() => jaeger.stop());
  const spanProcessors = [new BatchSpanProcessor(new ZipkinExporter({ url: jaeger.zipkinUrl }))];
  const telemetry = startTelemetry({ serviceName: 'desk', store: false, spanProcessors });
  const { settings } = scriptedModel(() => 'Hi');
  const chat = (tenant: string, conversationId: string) =>
    withScope({ tenant, conversationId }, () => run(() => writer('Hello'), settings));
  const [wanted] = await Promise.all([chat('acme', 'c1'), chat('acme', 'c2'), chat('globex', 'c1')]);
  await telemetry.shutdown({ timeoutMs: 60_000 });

  async function find(tags: object): Promise<string[]> {
    const query = new URLSearchParams({ service: 'desk', tags: JSON.stringify(tags) });
    const found = await (await fetch(`${jaeger.queryUrl}/api/traces?${query}`)).json();
    return ((found as { data?: { traceID: string }[] }).data ?? []).map(({ traceID }) => traceID.padStart(32, '0'));
  }
  await until(async () => (await find({})).length === 3);
  assert.deepEqual(await find({ 'spancast.tenant': 'acme', 'gen_ai.conversation.id': 'c1' }), [wanted.traceId]);
});
