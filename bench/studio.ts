// The built studio in Chromium: the list of 100,000 runs, a run of 10,000 spans, and the bytes that it adds.
// npm run build && node --import tsx bench/studio.ts [FOLDER to keep the store in, as for many-runs.ts]
import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { ask, each, role, run } from 'spancast';
import { openTraces, startTelemetry } from 'spancast/otel';
import { studioIn } from '../test/studio/support.js';
import { launchChromium } from '../test/support/servers/chromium.js';

const ROUNDS = 5;
/** Each has three spans. */
const ITEMS = 3333;
/** Scrolls 20 rows in each of 300 frames, and gives the time between them. */
const SCROLL = `(async () => {
  const [rows, gaps] = [document.querySelector('.rows'), []];
  for (let last = await new Promise(requestAnimationFrame); gaps.length < 300; ) {
    rows.scrollTop += 560;
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
})()`;

const [kept] = process.argv.slice(2);
const dir = kept ?? mkdtempSync(join(tmpdir(), 'spancast-bench-'));
const quantile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] as number;
const print = (what: string, figure: string): void => console.log(`| ${what} | ${figure} |`);

if (!existsSync(join(dir, 'store')))
  execFileSync(process.execPath, ['--import', 'tsx', 'bench/many-runs.ts', 'fill', dir]);
const browser = await launchChromium();
const newPage = (): Promise<Page> => browser.newPage({ viewport: { width: 1440, height: 900 } });

/** The median time from `start`, which gives a URL, until `selector` is on a new page. */
async function timeOpening(what: string, start: () => Promise<string> | string, selector: string): Promise<void> {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const page = await newPage();
    const startMs = performance.now();
    await page.goto(await start());
    // Playwright's own waiting looks only twice a second.
    await page.evaluate(
      `(async () => { while (!document.querySelector('${selector}')) await new Promise(requestAnimationFrame); })()`,
    );
    times.push(performance.now() - startMs);
    await page.close();
  }
  print(what, `${(quantile(times, 0.5) / 1000).toFixed(2)} s`);
}

async function timeManyRuns(): Promise<void> {
  let studio: Awaited<ReturnType<typeof studioIn>> | undefined;
  async function restart(): Promise<string> {
    studio?.stop();
    studio = await studioIn(dir, ['--from', 'store']);
    return studio.url;
  }
  await timeOpening('100,000 runs: from the command to the list', restart, '.runs .name');
  await timeOpening('100,000 runs: the list opens', () => `${studio?.url}`, '.runs .name');
  await timeOpening('100,000 runs: filtered by score', () => `${studio?.url}#runs?score=helpful<1`, '.runs .name');
  await timeOpening('100,000 runs: trends by version', () => `${studio?.url}#trends?by=version`, '.chart canvas');
  studio?.stop();
}

/** The CPU time of the page's main thread, which a busy machine changes little. */
async function cpuClockOf(page: Page): Promise<() => Promise<number>> {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable', { timeDomain: 'threadTicks' });
  return async () => {
    const { metrics } = await session.send('Performance.getMetrics');
    return (metrics.find(({ name }) => name === 'TaskDuration')?.value ?? Number.NaN) * 1000;
  };
}

async function timeLargeRun(): Promise<void> {
  const store = mkdtempSync(join(dir, 'large-'));
  const telemetry = startTelemetry({ store });
  const model = {
    name: 'echo',
    generate: async () => ({ text: 'Filed.', usage: { inputTokens: 50, outputTokens: 2 } }),
  };
  const clerk = role({ name: 'clerk', instructions: 'You file forms.' }, (form: string) => ask(form, { model }));
  const { traceId } = await run(() => each(clerk)(Array.from({ length: ITEMS }, (_, n) => `Form ${n}`)));
  await telemetry.shutdown();
  const spans = `${(await openTraces(store).load(traceId)).spans.length.toLocaleString('en')} spans`;
  const { url, stop } = await studioIn(store, ['--from', store]);
  await timeOpening(`${spans}: the run opens`, () => `${url}#run?id=${traceId}`, '[role=treeitem]');
  for (const tab of ['timeline', 'sequence']) {
    const page = await newPage();
    await page.goto(`${url}#run?id=${traceId}&tab=${tab}`);
    await page.waitForSelector('.rows');
    const cpuMs = await cpuClockOf(page);
    const startMs = await cpuMs();
    const gaps: number[] = await page.evaluate(SCROLL);
    print(
      `${spans}: the page's CPU for a frame of the ${tab}`,
      `${(((await cpuMs()) - startMs) / gaps.length).toFixed(1)} ms`,
    );
    print(
      `${spans}: a frame of the scrolling ${tab}, p50 and p95`,
      [0.5, 0.95].map((share) => `${quantile(gaps, share).toFixed(0)} ms`).join(', '),
    );
    await page.close();
  }
  stop();
  rmSync(store, { recursive: true });
}

/** The page, the MCP library, the fork's process, the declarations, the servers' chunks, the guide and its picture. */
function addedBytes(): number {
  const files = ['dist', 'docs'].flatMap((top) =>
    readdirSync(top, { recursive: true }).map((file) => join(top, String(file))),
  );
  const sizes = files.filter((file) => /studio|fork-child/.test(file)).map((file) => statSync(file));
  return sizes.reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);
}

console.log(`| load ${loadavg()[0]?.toFixed(1)}, medians of ${ROUNDS} | |\n|---|--:|`);
print('added to the install', `${Math.round(addedBytes() / 1000)} kB`);
await timeManyRuns();
await timeLargeRun();
await browser.close();
if (!kept) rmSync(dir, { recursive: true });
