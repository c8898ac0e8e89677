// Sends the advisor's run to a real Jaeger, and saves the trace's page as docs/images/jaeger.png.
// node --import tsx scripts/jaeger-screenshot.ts
import { setTimeout as sleep } from 'node:timers/promises';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { run } from 'spancast';
import { openTraces, startTelemetry } from 'spancast/otel';
import { offlineModel } from '../packages/examples/src/advisor/offline-model.js';
import { advise } from '../packages/examples/src/advisor/team.js';
import { launchChromium } from '../test/support/servers/chromium.js';
import { startJaeger } from '../test/support/servers/jaeger.js';

const QUESTION =
  'I need a light laptop under $1,200 and noise-cancelling headphones. Can I return them if I change my mind?';
const WIDTH = 1000;

const runAdvisor = () =>
  run(() => advise(QUESTION), { name: 'advisor', client: offlineModel().client, model: 'offline-rules' });

// The first run loads modules, which would fill most of the timeline.
await runAdvisor();

const jaeger = await startJaeger();
const browser = await launchChromium();
try {
  const spanProcessors = [new BatchSpanProcessor(new ZipkinExporter({ url: jaeger.zipkinUrl }))];
  const telemetry = startTelemetry({ serviceName: 'advisor', store: false, spanProcessors });
  const { traceId } = await runAdvisor();
  await telemetry.shutdown();
  // Jaeger stores spans a moment after it has taken them.
  await sleep(2000);
  const { spans } = await openTraces(jaeger.queryUrl).load(traceId);

  const page = await browser.newPage({ viewport: { width: WIDTH, height: 40 * spans.length } });
  await page.route(
    (url) => url.origin !== jaeger.queryUrl,
    (route) => route.abort(),
  );
  await page.goto(`${jaeger.queryUrl}/trace/${traceId}`);
  // These icons are a font that Jaeger fetches from the internet.
  await page.addStyleTag({ content: '.anticon { visibility: hidden }' });
  await page.locator('.TracePageHeader--detailToggle').click();

  await page.locator('[class$="Resizer--dragger"]').hover();
  await page.mouse.down();
  await page.mouse.move(WIDTH * 0.48, 120, { steps: 5 });
  await page.mouse.up();

  // Each kind of step is shown open once, and folded after that.
  const rows = page.locator('.span-row');
  for (const step of ['decide next step', 'send finder', 'send writer']) {
    const same = await rows.filter({ hasText: step }).all();
    for (const row of same.slice(1)) await row.locator('.SpanTreeOffset').click();
  }
  await page.mouse.move(0, 0);
  const last = await rows.last().boundingBox();
  if (!last) throw new Error("Jaeger's page shows no span.");
  const clip = { x: 0, y: 0, width: WIDTH, height: last.y + last.height };
  await page.screenshot({ path: 'docs/images/jaeger.png', animations: 'disabled', clip });
} finally {
  await browser.close();
  await jaeger.stop();
}
