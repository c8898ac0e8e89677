// Takes docs/images/studio.png. Reduce it to 256 colours afterwards, which makes it a third of the size.
// npm run build && node --import tsx test/studio/picture.ts
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { configure, run, score } from 'spancast';
import { openTraces, startTelemetry } from 'spancast/otel';
import { startStudio } from '../../packages/studio/src/internal.js';
import { launchChromium } from '../support/servers/chromium.js';
import { GOAL, trip } from './trip.js';

const dir = mkdtempSync(join(tmpdir(), 'spancast-picture-'));
const store = join(dir, 'travel', '.spancast');
mkdirSync(store, { recursive: true });
const telemetry = startTelemetry({ serviceName: 'travel', store });
configure({ prices: { scripted: { input: 10, output: 40 } } });
const { traceId } = await run(() => trip()(GOAL), { tenant: 'acme' });
await score('helpful', 0, { traceId });
await telemetry.shutdown();

const studio = await startStudio({ source: openTraces(store) });
const browser = await launchChromium();
const page = await browser.newPage({ viewport: { width: 1280, height: 813 }, deviceScaleFactor: 1.5 });
await page.goto(`${studio.url}#run?id=${traceId}`);
await page.getByRole('tree').waitFor();
await page.screenshot({ path: 'docs/images/studio.png' });
await Promise.all([browser.close(), studio.close()]);
rmSync(dir, { recursive: true });
