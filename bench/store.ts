// The local store: the cost of writing a run, and the time to list, find and read.
// node --import tsx bench/store.ts
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { trace } from '@opentelemetry/api';
import { openTraces, startTelemetry } from 'spancast/otel';

const RUNS = 10_000;
const LARGE_RUN_SPANS = 20_000;
const CALL = {
  'spancast.kind': 'llm',
  'gen_ai.operation.name': 'chat',
  'gen_ai.agent.name': 'writer',
  'gen_ai.request.model': 'model',
  'gen_ai.usage.input_tokens': 250,
  'gen_ai.usage.output_tokens': 60,
  'spancast.cost.usd': 0.0002,
  'gen_ai.input.messages': 'word '.repeat(200),
  'gen_ai.output.messages': 'word '.repeat(50),
};

function writeRun(calls: number): string {
  const tracer = trace.getTracer('bench');
  const attributes = { 'spancast.kind': 'agent', 'spancast.run.root': true, 'gen_ai.agent.name': 'writer' };
  return tracer.startActiveSpan('invoke_agent writer', { attributes }, (root) => {
    for (let call = 0; call < calls; call++) tracer.startSpan('chat model', { attributes: CALL }).end();
    root.end();
    return root.spanContext().traceId;
  });
}

async function time(what: string, work: () => Promise<unknown>): Promise<void> {
  const times: number[] = [];
  for (let round = 0; round < 5; round++) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  console.log(`${what}: ${times.sort((a, b) => a - b)[2]?.toFixed(0)} ms (median of 5)`);
}

const dir = mkdtempSync(join(tmpdir(), 'spancast-bench-'));
const telemetry = startTelemetry({ store: dir });
const large = writeRun(LARGE_RUN_SPANS - 1);
const before = process.cpuUsage();
const ids = Array.from({ length: RUNS - 1 }, () => writeRun(3));
await telemetry.shutdown();
const { user, system } = process.cpuUsage(before);
console.log(`make and write a run of 4 spans: ${((user + system) / ids.length).toFixed(0)} µs of CPU`);

const traces = openTraces(dir);
await time(`list ${(await traces.list()).length} runs`, () => traces.list());
await time('load a run by prefix', () => traces.load(ids[0]?.slice(0, 12)));
await time('load the latest run', () => traces.load());
await time(`load a run of ${(await traces.load(large)).spans.length} spans`, () => traces.load(large));
rmSync(dir, { recursive: true });
