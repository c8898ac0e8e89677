import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { TestContext } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { context, ROOT_CONTEXT, SpanKind, trace } from '@opentelemetry/api';
import { NodeSDK } from '@opentelemetry/sdk-node';
import { InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { ask, configure, instrument, role, traced, withScope } from 'spancast';
import { storeProcessor } from 'spancast/otel';
import { fails, says, scriptedModel } from 'spancast/testing';
import { toTraceSpan } from '../../packages/otel/src/store/to-trace-span.js';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { tempDir } from '../otel/support.js';
import { BIN, type Result } from './support.js';

const usage = { inputTokens: 900, outputTokens: 100 };
const { client, settings } = scriptedModel((request) =>
  JSON.stringify(request).includes('BAD') ? fails(400) : says('Hello.', { usage }),
);
const openai = instrument(client);

/** Each costs $1, and fails for the word BAD. */
export const answer = role({ name: 'support', instructions: 'You answer.', ...settings }, (text: string) => ask(text));
export const direct = traced('direct', async (content: string) => {
  await openai.chat.completions.create({ model: 'scripted', messages: [{ role: 'user', content }] });
});

const exporter = new InMemorySpanExporter();
let current: ReturnType<typeof storeProcessor>;

/** Its sampler is the default, which follows the caller's. */
export function ownProvider(): void {
  const toStore = {
    onStart: (span, parent) => current.onStart(span, parent),
    onEnd: (span) => current.onEnd(span),
    forceFlush: async () => {},
    shutdown: async () => {},
  };
  const spanProcessors = [toStore, new SimpleSpanProcessor(exporter)];
  new NodeSDK({ autoDetectResources: false, logRecordProcessors: [], metricReaders: [], spanProcessors }).start();
  configure({ content: true, prices: { scripted: { input: 1000, output: 1000 } } });
}

export const newTraceId = (): string => randomBytes(16).toString('hex');

/** A store of the test's own, requests that go to it, and the command. */
export function application(t: TestContext) {
  const dir = tempDir(t);
  const store = join(dir, '.spancast');
  const processor = storeProcessor({ dir: store });
  current = processor;
  exporter.reset();
  t.after(() => processor.shutdown());

  /** Gives the trace's id. A request whose work throws is answered with 502. */
  async function request(work, { traceId = newTraceId(), tenant = 'a', sampled = true, serverSpan = true } = {}) {
    const parent = { traceId, spanId: '1234567890123456', traceFlags: Number(sampled), isRemote: true };
    const incoming = trace.setSpanContext(ROOT_CONTEXT, parent);
    const options = { kind: SpanKind.SERVER, attributes: { 'http.request.method': 'GET' } };
    const span = serverSpan ? trace.getTracer('http').startSpan('GET', options, incoming) : undefined;
    const status = await context
      .with(span ? trace.setSpan(incoming, span) : incoming, async () => withScope(tenant ? { tenant } : {}, work))
      .then(
        () => 200,
        () => 502,
      );
    span?.setAttribute('http.response.status_code', status).end();
    await processor.forceFlush();
    // A span's start is in whole milliseconds.
    await sleep(3);
    return traceId;
  }

  const spancast = (...args: string[]): Promise<Result> =>
    new Promise((resolve) => {
      execFile(
        process.execPath,
        [BIN, ...args],
        { cwd: dir, env: { PATH: process.env.PATH } },
        (error, stdout, stderr) => resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
      );
    });

  return {
    store,
    request,
    spancast,
    json: async (...args: string[]) => JSON.parse((await spancast(...args, '--json')).stdout),
    /** A file of what a backend has got. */
    exported(): string {
      const spans = exporter.getFinishedSpans().map((span) => toTraceSpan(span, span.spanContext().traceId, span));
      writeFileSync(join(dir, 'backend.json'), toOtlp(spans));
      return join(dir, 'backend.json');
    },
  };
}
