import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, it } from 'node:test';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { traced } from 'spancast';
import { openTraces, startTelemetry } from 'spancast/otel';
import { withoutContentAliases } from '../../packages/sdk/src/telemetry/aliases.js';
import { summarize } from '../../packages/traces/src/read/summary.js';
import { collector, tempDir, until } from '../otel/support.js';
import { runTeam } from '../otel/team-run.js';
import { startJaeger } from '../support/servers/jaeger.js';
import { runOtlpPython } from '../support/servers/otlp-python.js';
import { startOtlpReceiver } from '../support/servers/otlp-receiver.js';

process.env.OTEL_EXPORTER_OTLP_TIMEOUT = '60000';

async function record(t, options, env = {}) {
  const store = tempDir(t);
  Object.assign(process.env, env);
  const telemetry = startTelemetry({ serviceName: 'shop', store, content: 'all', ...options });
  for (const name of Object.keys(env)) delete process.env[name];
  const { traceId, usage } = await runTeam();
  await telemetry.shutdown({ timeoutMs: 60_000 });
  assert.equal(telemetry.dropped, 0);
  return { traceId, usage, store, stored: await openTraces(store).load(traceId) };
}

/** Each span as the names from the root down to it. A span whose parent is missing fails here. */
function paths(spans: { spanId: string; parentId?: string; name: string }[]): string[] {
  const byId = new Map(spans.map((span) => [span.spanId, span]));
  const pathOf = ({ parentId, name }: (typeof spans)[number]): string =>
    parentId ? `${pathOf(byId.get(parentId) ?? assert.fail(`${name} has no parent`))} > ${name}` : name;
  return spans.map(pathOf).sort();
}

function assertWhole(spans): void {
  const all = paths(spans);
  const count = (end: string) => all.filter((path) => path.endsWith(end)).length;
  assert.equal(all.filter((path) => !path.includes(' > ')).length, 1, 'one root');
  assert.deepEqual(
    [
      'decide next step > invoke_agent supervisor > chat scripted',
      'invoke_workflow advisor > send supervisor > invoke_workflow supervisor > send finder',
      'send finder > invoke_agent finder > chat scripted',
      'send finder > invoke_agent finder > execute_tool search',
      'invoke_workflow advisor > review supervisor > invoke_agent checker > chat scripted',
      'chat scripted',
    ].map(count),
    [4, 2, 4, 2, 2, 10],
    all.join('\n'),
  );
}

describe('Jaeger', () => {
  it('gives back the run whole, with the same attributes and totals as the store', async (t) => {
    const jaeger = await startJaeger();
    t.after(() => jaeger.stop());
    const spanProcessors = [new BatchSpanProcessor(new ZipkinExporter({ url: jaeger.zipkinUrl }))];
    const { traceId, usage, stored } = await record(t, { spanProcessors });
    const source = openTraces(jaeger.queryUrl);
    await until(async () => (await source.list())[0]?.spans === stored.spans.length);

    assert.deepEqual(
      (await source.list()).map((summary) => summary.traceId),
      [traceId],
    );
    const read = await source.load(traceId.slice(0, 8));
    assertWhole(read.spans);
    // Zipkin's format has no attributes on events.
    const essentials = ({ spans }) =>
      new Map(
        spans.map(({ spanId, parentId, name, spanKind, attributes, status, service, events }) => [
          spanId,
          {
            parentId,
            name,
            spanKind,
            attributes: withoutContentAliases(attributes),
            status,
            service,
            events: events.map((event) => event.name),
          },
        ]),
      );
    assert.deepEqual(essentials(read), essentials(stored));
    assert.deepEqual({ ...summarize(read), durationMs: 0 }, { ...summarize(stored), durationMs: 0 });
    assert.deepEqual([summarize(read).inputTokens, summarize(read).calls], [usage.inputTokens, usage.calls]);

    const download = join(tempDir(t), 'trace.json');
    writeFileSync(download, await (await fetch(`${jaeger.queryUrl}/api/traces/${traceId}?prettyPrint=true`)).text());
    assert.deepEqual(essentials(await openTraces(download).load()), essentials(stored));
  });

  it("gives back a failed span's status", async (t) => {
    const jaeger = await startJaeger();
    t.after(() => jaeger.stop());
    const spanProcessors = [new BatchSpanProcessor(new ZipkinExporter({ url: jaeger.zipkinUrl }))];
    const telemetry = startTelemetry({ store: false, spanProcessors });
    assert.throws(traced('parse', () => assert.fail('no price')));
    await telemetry.shutdown({ timeoutMs: 60_000 });
    await until(async () => (await openTraces(jaeger.queryUrl).list()).length > 0);
    const read = await openTraces(jaeger.queryUrl).load();
    assert.deepEqual(
      [read.spans[0]?.status, summarize(read).outcome],
      [{ code: 'error', message: 'AssertionError (ERR_ASSERTION)' }, 'failed'],
    );
  });
});

describe("MLflow's OTLP receiver", () => {
  let receiver;
  before(async () => {
    receiver = await startOtlpReceiver();
  });
  after(() => receiver?.stop());

  for (const protocol of ['http/json', 'http/protobuf']) {
    it(`gives back the run whole, sent as ${protocol}`, async (t) => {
      const { traceId, usage, stored } = await record(
        t,
        {},
        { ...receiver.env, OTEL_EXPORTER_OTLP_PROTOCOL: protocol },
      );
      const spans = await receiver.spans(traceId, stored.spans.length);
      const tree = spans.map((span) => ({ ...span, parentId: span.parentSpanId }));
      assertWhole(tree);
      assert.deepEqual(paths(tree), paths(stored.spans));
      const values = (key) => spans.flatMap(({ attributes }) => attributes[key] ?? []);
      assert.equal(
        values('gen_ai.usage.input_tokens').reduce((sum, tokens) => sum + tokens),
        usage.inputTokens,
      );
      assert.deepEqual(new Set(values('spancast.review.passed')), new Set([true, false]));
      assert.deepEqual(
        spans
          .flatMap(({ events }) => events)
          .flatMap(({ attributes }) => attributes['http.response.status_code'] ?? []),
        [503],
      );
    });
  }
});

/** Parses each line strictly, so that an unknown field fails, and prints the spans as protobuf's own JSON. */
const CHECK = `
import base64, json, sys
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

def to_base64(fields):
    for key, size in (("traceId", 16), ("spanId", 8), ("parentSpanId", 8)):
        if key in fields:
            raw = bytes.fromhex(fields[key])
            assert len(raw) == size, key
            fields[key] = base64.b64encode(raw).decode()
    return fields

for line in sys.stdin:
    request = json_format.ParseDict(json.loads(line, object_hook=to_base64), ExportTraceServiceRequest())
    print(json.dumps(json_format.MessageToDict(request)))
`;

it('opentelemetry-proto reads the JSON that is stored and sent, and its own JSON reads the same', async (t) => {
  const server = await collector(t);
  const { traceId, store, stored } = await record(t, { endpoint: `${server.url}/v1/traces` });
  const reprinted = async (lines: string) => {
    const file = join(tempDir(t), 'trace.jsonl');
    writeFileSync(file, await runOtlpPython(CHECK, lines));
    return (await openTraces(file).load()).spans;
  };
  const lines = readFileSync(join(store, 'traces-v2', `${traceId}.jsonl`), 'utf8');
  assert.deepEqual(await reprinted(lines), stored.spans);
  assertWhole(await reprinted(server.requests.map(({ body }) => body).join('\n')));
  await assert.rejects(reprinted(lines.replace('"startTimeUnixNano"', '"startTime"')), /no field named "startTime"/);
});
