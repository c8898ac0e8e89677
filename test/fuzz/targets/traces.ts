// Trace files, the files of the local store and the answers of backends, through the commands that read them.
import assert from 'node:assert/strict';
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadRecording, openTraces } from 'spancast/otel';
import { main } from '../../../packages/cli/src/program.js';
import { parseSpans } from '../../../packages/traces/src/read/parse.js';
import { partsOf } from '../../../packages/traces/src/read/parts.js';
import { toOtlp } from '../../../packages/traces/src/read/to-otlp.js';
import { serveModel } from '../../support/http-model.js';
import type { Dice } from '../mutate.js';
import { FORMATS, inFile, inFolder, outcomeOf, RAW, type Sample, sampleNames, sampleText } from '../target.js';

const COMMANDS = [
  ...['show', 'show --log', 'show --json', 'why', 'why --wrong 17', 'why --all', 'diff latest latest', 'cost'],
  ...['list', 'list --text order', 'stats', 'fixture -o -'],
];

/** Three of the commands, which may refuse their source only in words of their own. */
async function commands(from: string, dice: Dice): Promise<void> {
  const { write } = process.stderr;
  let errors = '';
  process.stderr.write = (text) => {
    errors += text;
    return true;
  };
  try {
    for (const command of [1, 2, 3].map(() => dice.pick(COMMANDS))) {
      await main(['node', 'spancast', ...command.split(' '), '--from', from]);
      assert.ok(!RAW.test(errors) && process.exitCode !== 2, `spancast ${command}: ${errors}`);
    }
  } finally {
    process.stderr.write = write;
  }
}

async function readAll(from: string, dice: Dice): Promise<void> {
  await openTraces(from).load();
  await outcomeOf(() => loadRecording(undefined, { from }));
  await commands(from, dice);
}

async function asFile(text: string, dice: Dice): Promise<void> {
  const bytes = Buffer.from(text);
  const { spans, warnings } = parseSpans(bytes, 'file');
  const ids = (found: typeof spans): string[] => found.map(({ spanId }) => spanId);
  assert.deepEqual(ids(parseSpans(Buffer.from(toOtlp(spans)), 'file').spans), ids(spans));
  // A sound file has the same spans when it is read in small parts, as a large one is.
  const source = { size: bytes.length, read: (start: number, end: number) => bytes.subarray(start, end) };
  const inParts = [...partsOf(source, 'file', { part: 4096, whole: 8192 })].flatMap((part) => part().spans);
  if (warnings.length === 0 && spans.length > 0 && /^\{"|^\{\n/.test(text)) assert.deepEqual(ids(inParts), ids(spans));
  await inFile('traces.json', bytes, (file) => readAll(file, dice));
}

const inStore = (store: string, file: string): Sample => [
  sampleText(`${store}/${file}`),
  (text, dice) =>
    inFolder(async (folder) => {
      cpSync(new URL(store, FORMATS), folder, { recursive: true });
      writeFileSync(join(folder, file), text);
      // The index is only a cache.
      if (file.endsWith('index')) assert.equal((await openTraces(folder).list()).length, 1);
      await readAll(folder, dice);
    }),
];

/** A backend's answers by the start of their path. Each is a sample, and the others stay sound. */
const backend = (answers: Record<string, string>): Sample[] =>
  Object.entries(answers).map(([damaged, sample]) => [
    sample,
    async (text, dice) => {
      const server = await serveModel((_body, response, { url = '' }) => {
        const path = Object.keys(answers).find((start) => url.startsWith(start));
        response.writeHead(path ? 200 : 404).end(path === damaged ? text : answers[path ?? '']);
      });
      await readAll(new URL(server.baseURL).origin, dice).finally(() => server.close());
    },
  ]);

function asJaeger(otlp: string): string {
  const tags = (attributes: object) =>
    Object.entries(attributes).map(([key, value]) => ({ key, type: 'string', value }));
  const spans = parseSpans(Buffer.from(otlp), 'sample').spans.map((span) => ({
    ...{ traceID: span.traceId, spanID: span.spanId, operationName: span.name, processID: 'p1' },
    ...{ startTime: span.startMs * 1000, duration: (span.endMs - span.startMs) * 1000, tags: tags(span.attributes) },
    references: [{ refType: 'CHILD_OF', traceID: span.traceId, spanID: span.parentId }],
    logs: span.events.map(({ name, attributes }) => ({ timestamp: 1, fields: tags({ event: name, ...attributes }) })),
  }));
  return JSON.stringify({ data: [{ spans, processes: { p1: { serviceName: 'shop', tags: [] } } }] });
}

export function samples(): Sample[] {
  const otlp = sampleText('recording-v1/trace.jsonl');
  const others = ['ai-4', 'ai-6', 'openinference-agents'].map((name) => sampleText(`other-sdks/${name}.json`));
  const found = { traces: [{ traceID: /"traceId":"(\w+)"/.exec(otlp)?.[1], startTimeUnixNano: '1' }], metrics: {} };
  return [
    ...[otlp, otlp, otlp, asJaeger(otlp), asJaeger(otlp), ...others].map((text): Sample => [text, asFile]),
    ...[1, 2].flatMap((version) => {
      const [store, folder] = [`store-v${version}`, `traces-v${version}`];
      const files = sampleNames(`${store}/${folder}`).filter((name) => name !== 'blobs');
      return files.map((name) => inStore(store, `${folder}/${name}`));
    }),
    ...backend({ '/api/services': '{"data":["shop"]}', '/api/traces': asJaeger(otlp) }),
    ...backend({ '/api/search': JSON.stringify(found), '/api/traces/': otlp }),
  ];
}
