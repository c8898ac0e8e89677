// The built command on a store of 100,000 runs, and on trace files of 480 MB: time from start to exit, and peak memory.
// npm run build && node --import tsx bench/many-runs.ts [store|files|fill] [FOLDER to keep the data in]
import { closeSync, existsSync, mkdtempSync, openSync, rmSync, utimesSync, writeFileSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ask, pipeline, role, run, score, tool } from 'spancast';
import { openTraces, startTelemetry, type TraceSpan } from 'spancast/otel';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { createFolder, folderOf, toOtlp, traceFile } from '../packages/traces/src/internal.js';
import { HEADING, timeCommand } from './command.js';
import { seeded } from './random.js';

const RUNS = 100_000;
const FILE_BYTES = 480_000_000;
const DAYS = 30;
const REQUESTS = [
  'My order ORDER arrived with a cracked lid, and I would like a refund or a new one by Friday.',
  'The parcel for order ORDER has not moved for a week. Can you tell me where it is?',
  'Meine Bestellung ORDER kam in der falschen Größe an. Wie kann ich sie zurückschicken?',
  '我的订单ORDER还没有收到，请帮我查一下物流，如果丢了就退款。',
];

const [only, kept] = process.argv.slice(2);
const dir = kept ?? mkdtempSync(join(tmpdir(), 'spancast-bench-'));
const random = seeded(1);
const hex = (digits: number): string =>
  Array.from({ length: digits }, () => Math.floor(random() * 16).toString(16)).join('');

/** Real runs of two roles, three model calls and a tool call, in three languages and two versions. Half have a score. */
async function samples(): Promise<TraceSpan[][]> {
  const telemetry = startTelemetry({ store: join(dir, 'samples') });
  const { settings } = scriptedModel(({ messages, tools }) =>
    tools && messages.at(-1)?.role === 'user' ? callsTool('find', { id: 'ORDER' }) : `Noted: ${messages[1]?.content}`,
  );
  const input = z.object({ id: z.string() });
  const find = tool({ name: 'find', description: 'Finds an order.', input, readOnly: true }, ({ id }) => ({
    id,
    state: 'sent',
  }));
  const all: TraceSpan[][] = [];
  for (let n = 0; n < 16; n++) {
    const finder = role({ name: 'finder', instructions: 'You look up orders.', tools: [find] }, (text: string) =>
      ask(text),
    );
    const writer = role({ name: 'writer', instructions: 'You answer.', version: n < 8 ? 'v1' : 'v2' }, (text: string) =>
      ask(text),
    );
    const options = { ...settings, tenant: 'TENANT', conversationId: 'CHAT' };
    const { traceId } = await run(() => pipeline([finder, writer])(REQUESTS[n % 4] as string), options);
    if (n % 8 < 4) await score('helpful', n % 3 > 0, { traceId });
    all.push((await openTraces(telemetry.store).load(traceId)).spans);
  }
  await telemetry.shutdown();
  return all;
}

const SAMPLES = await samples();

/** The spans of run `n` of `count`, as one OTLP request. */
function copy(n: number, count: number, traceId: string, change = (span: TraceSpan) => span): string {
  const spans = SAMPLES[(n < count / 2 ? 0 : 8) + (n % 8)] as TraceSpan[];
  const [firstMs, startMs] = [spans[0]?.startMs as number, Date.now() - (1.001 - n / count) * DAYS * 86_400_000];
  const slowness = 100 + random() * 100;
  const moved = (ms: number): number => startMs + (ms - firstMs) * slowness;
  const own = (id: string): string => id.slice(0, 10) + n.toString(16).padStart(6, '0');
  const copies = spans.map(({ spanId, parentId, ...span }) =>
    change({
      ...span,
      traceId,
      spanId: own(spanId),
      parentId: parentId && own(parentId),
      startMs: moved(span.startMs),
      endMs: moved(span.endMs),
    }),
  );
  return toOtlp(copies)
    .replaceAll('ORDER', `A${n}X`)
    .replaceAll('TENANT', `shop-${n % 50}`)
    .replaceAll('CHAT', `chat-${n >> 2}`);
}

function timeStore(): void {
  const store = join(dir, 'store');
  const folder = folderOf(store);
  if (!existsSync(folder)) {
    createFolder(folder);
    const written = new Date(Date.now() - 3_600_000);
    for (let n = 0; n < RUNS; n++) {
      const traceId = hex(32);
      writeFileSync(traceFile(folder, traceId), `${copy(n, RUNS, traceId)}\n`);
      utimesSync(traceFile(folder, traceId), written, written);
    }
    timeCommand(['list'], store, 1, 'list, with no index yet');
    if (only !== 'fill') timeCommand(['list', '--text', 'A17X'], store, 1, 'the first search');
  }
  if (only === 'fill') return;
  for (const command of [
    '--version',
    'list',
    'list --score helpful<1',
    'stats',
    'stats --by day,tenant',
    'stats --by model',
  ]) {
    timeCommand(command.split(' '), store);
  }
  for (const word of ['A17X', '退款']) timeCommand(['list', '--text', word], store, 3);
}

function timeFiles(): void {
  const [oneTrace, padding] = [hex(32), 'Some more words of a long prompt. '.repeat(600)];
  const padded = (span: TraceSpan): TraceSpan =>
    span.attributes['spancast.kind'] === 'llm'
      ? { ...span, attributes: { ...span.attributes, 'gen_ai.system_instructions': padding } }
      : span;
  const inner = (request: string): string => request.slice('{"resourceSpans":['.length, -2);
  const files: [name: string, item: (n: number) => string, around: string[]][] = [
    ['many-runs.jsonl', (n) => copy(n, RUNS, hex(32)), ['', '\n', '\n']],
    ['many-runs.json', (n) => inner(copy(n, RUNS, hex(32))), ['{"resourceSpans":[', ',', ']}']],
    ['one-run-of-long-prompts.jsonl', (n) => copy(n, RUNS, oneTrace, padded), ['', '\n', '\n']],
    ['one-run-of-short-spans.jsonl', (n) => copy(n, RUNS, oneTrace), ['', '\n', '\n']],
  ];
  for (const [name, item, [before = '', between, after = '']] of files) {
    const file = join(dir, name);
    if (!existsSync(file)) {
      const descriptor = openSync(file, 'w');
      for (let n = 0, bytes = 0; bytes < FILE_BYTES; n++)
        bytes += writeSync(descriptor, (n ? between : before) + item(n));
      writeSync(descriptor, after);
      closeSync(descriptor);
    }
    for (const command of name.startsWith('many') ? ['show', 'list'] : ['show']) {
      timeCommand([command, '--from', file], dir, 1, `${command}, ${name}`);
    }
    if (!kept) rmSync(file);
  }
}

console.log(HEADING);
if (only !== 'files') timeStore();
if (only !== 'store' && only !== 'fill') timeFiles();
if (!kept) rmSync(dir, { recursive: true });
