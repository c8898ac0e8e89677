// npm run load -- [--runs 100000] [--at-once 500] [--seed 1]
// Runs mixed teams against failing servers on loopback, then checks the books. It exits with 1 if a check fails.
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { OpenAI } from 'openai';
import { Budget, configure, run, SpancastError } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { seeded } from '../random.js';
import type { CollectorState, ServerCounts } from './servers.js';
import { TEAMS } from './teams.js';

const TENANTS = 20;
const TOKENS_A_REPLY = 60;
/** Heap may differ by this much between the first quiet point and the last. */
const HEAP_SLACK_MB = 10;

const number = (fallback: string): { type: 'string'; default: string } => ({ type: 'string', default: fallback });
const { values } = parseArgs({ options: { runs: number('100000'), 'at-once': number('500'), seed: number('1') } });
const [runs, atOnce] = [Number(values.runs), Number(values['at-once'])];
const random = seeded(Number(values.seed));

const servers = fork(new URL('servers.ts', import.meta.url), [values.seed]);
const [ports] = await once(servers, 'message');
const store = mkdtempSync(join(tmpdir(), 'spancast-load-'));

class Tally extends Map<string, number> {
  add(key: string, amount = 1): void {
    this.set(key, this.of(key) + amount);
  }
  of(key: string): number {
    return this.get(key) ?? 0;
  }
}
const [seen, endings, dropped, spent] = [new Tally(), new Tally(), new Tally(), new Tally()];

process.on('unhandledRejection', () => seen.add('unhandled'));
const settled = async (): Promise<void> => {};
const telemetry = startTelemetry({
  endpoint: `http://127.0.0.1:${ports.collector}/v1/traces`,
  store: { dir: store, maxBytes: 8e9 },
  spanProcessors: [
    { onStart: () => seen.add('started'), onEnd: () => seen.add('ended'), forceFlush: settled, shutdown: settled },
  ],
});

// One tenant in five has too little for its share of the runs.
const limitOf = (tenant: string): number => (Number(tenant) % 5 === 0 ? 5000 + runs * 4 : runs * 10_000);
const budget = new Budget({ name: 'tenants', tokens: limitOf, perTenant: true });
configure({
  client: new OpenAI({ baseURL: `http://127.0.0.1:${ports.model}/v1`, apiKey: 'none' }),
  model: 'load',
  maxTokens: 50,
  idleTimeoutMs: 3000,
  retry: { baseDelayMs: 5 },
  onUsage: ({ tenant = '', inputTokens, outputTokens, estimated }) => {
    spent.add(tenant, inputTokens + outputTokens);
    seen.add(estimated ? 'estimated calls' : 'counted calls');
    if (!estimated) seen.add('counted tokens', inputTokens + outputTokens);
  },
  onFault: (error, source) => {
    const { reason, count } = error as { reason?: string; count?: number };
    if (reason && count) dropped.add(reason, count);
    else if (source !== 'span export') seen.add(`fault: ${source}`);
  },
});

async function oneRun(index: number): Promise<void> {
  const team = TEAMS[Math.floor(random() * TEAMS.length)] as (typeof TEAMS)[number];
  const controller = new AbortController();
  const timer = random() < 0.05 ? setTimeout(() => controller.abort(), random() * 300) : undefined;
  const options = { tenant: String(index % TENANTS), budget, signal: controller.signal, timeoutMs: 30_000 };
  const start = (): Promise<unknown> => team(`Request ${index}`);
  try {
    const { degraded } = await (random() < 0.2 ? run.stream(start, options).result : run(start, options));
    endings.add(degraded ? 'degraded' : 'ok');
  } catch (error) {
    endings.add(error instanceof SpancastError ? error.code : `UNTYPED ${error}`);
  }
  clearTimeout(timer);
}

let next = 0;
async function phase(until: number, collector: CollectorState, disk: 'free' | 'full'): Promise<void> {
  servers.send(collector);
  // A limit of zero on file size fails every write, as a full disk does, and needs no privileges.
  const limitFiles = (size: string): unknown => execFileSync('prlimit', [`--pid=${process.pid}`, `--fsize=${size}:`]);
  if (disk === 'full') limitFiles('0');
  const lane = async (): Promise<void> => {
    while (next < runs * until) await oneRun(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, lane));
  limitFiles('unlimited');
  console.error(`${next} runs: collector ${collector}, disk ${disk}, ${Math.round(process.uptime())} s`);
}

/** What the process holds once its queue is delivered and idle connections have closed. */
async function atRest(): Promise<{ heapMb: number; sockets: number; timers: number }> {
  await telemetry.flush({ timeoutMs: 180_000 });
  await sleep(6000);
  globalThis.gc?.();
  const report = process.report.getReport() as { libuv: { type: string }[] };
  return {
    heapMb: Math.round(process.memoryUsage().heapUsed / 1e6),
    sockets: report.libuv.filter(({ type }) => type === 'tcp').length,
    timers: process.getActiveResourcesInfo().filter((type) => type === 'Timeout').length,
  };
}

function storedSpans(): number {
  const files = readdirSync(store, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.jsonl'));
  return files.reduce((sum, file) => sum + readFileSync(join(store, file), 'utf8').split('"spanId":').length - 1, 0);
}

// A budget loads this once it is near its limit, and that is no growth.
await import('gpt-tokenizer/encoding/cl100k_base');
await phase(0.1, 'up', 'free');
const before = await atRest();
await phase(0.25, 'slow', 'free');
await phase(0.5, 'down', 'full');
await phase(0.9, 'up', 'full');
await phase(1, 'up', 'free');
const after = await atRest();
await telemetry.shutdown();
servers.send('counts');
const [{ answers, spans: delivered }] = (await once(servers, 'message')) as [ServerCounts];
servers.disconnect();
const stored = storedSpans();
rmSync(store, { recursive: true });

const ended = seen.of('ended');
const unsent = [...dropped].reduce((sum, [reason, count]) => sum + (reason === 'store_failed' ? 0 : count), 0);
const [counted, estimated] = [seen.of('counted calls'), seen.of('estimated calls')];
const sum = (...kinds: string[]): number => kinds.reduce((total, kind) => total + (answers[kind] ?? 0), 0);
const accounts = await Promise.all(
  [...spent].map(async ([tenant, tokens]) => ({ tenant, tokens, ...(await budget.status(tenant)) })),
);
const fullest = Math.max(...accounts.map(({ tenant, tokens }) => tokens / limitOf(tenant)));

const checks: [passed: boolean, what: string][] = [
  [
    ![...endings.keys()].some((key) => key.startsWith('UNTYPED')),
    `every run ended in a result or a typed error: ${JSON.stringify(Object.fromEntries(endings))}`,
  ],
  [seen.of('unhandled') === 0, `${seen.of('unhandled')} unhandled rejections`],
  [
    ![...seen.keys()].some((key) => key.startsWith('fault')),
    `no fault but the collector's and the disk's ${[...seen.keys()].filter((key) => key.startsWith('fault'))}`,
  ],
  [seen.of('started') === ended, `${seen.of('started')} spans started, ${ended} ended`],
  [delivered + unsent === ended, `collector: ${delivered} delivered, ${unsent} counted as dropped`],
  [
    stored + dropped.of('store_failed') === ended && stored < ended,
    `store: ${stored} written, ${dropped.of('store_failed')} counted as dropped`,
  ],
  [
    seen.of('counted tokens') === counted * TOKENS_A_REPLY &&
      counted <= sum('ok', 'wrong') &&
      sum('ok', 'wrong', 'reset', 'stall', 'cut') <= counted + estimated,
    `usage: ${counted} calls counted and ${estimated} estimated; the server answered ${JSON.stringify(answers)}`,
  ],
  [
    fullest <= 1 &&
      endings.has('BUDGET_EXCEEDED') &&
      accounts.every((a) => a.reserved.tokens === 0 && a.spent.tokens === a.tokens),
    `budgets: the fullest is at ${(fullest * 100).toFixed(1)}%, nothing is left reserved, and each agrees with onUsage`,
  ],
  [
    after.heapMb <= before.heapMb + HEAP_SLACK_MB && after.sockets <= before.sockets && after.timers <= before.timers,
    `at rest, after a tenth of the runs and after all: ${JSON.stringify(before)}, ${JSON.stringify(after)}`,
  ],
];
for (const [passed, what] of checks) console.log(`${passed ? 'ok  ' : 'FAIL'} ${what}`);
process.exitCode = checks.every(([passed]) => passed) ? 0 : 1;
