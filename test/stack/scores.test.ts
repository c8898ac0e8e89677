import assert from 'node:assert/strict';
import { it } from 'node:test';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { score } from 'spancast';
import { openTraces, startTelemetry } from 'spancast/otel';
import { findRuns, statsOf } from '../../packages/traces/src/internal.js';
import { tempDir, until } from '../otel/support.js';
import { runTeam } from '../otel/team-run.js';
import { startJaeger } from '../support/servers/jaeger.js';

it('a late score hangs from its run in Jaeger, which gives the same statistics as the store', async (t) => {
  const jaeger = await startJaeger();
  t.after(() => jaeger.stop());
  const store = tempDir(t);
  async function inProcess<T>(serviceName: string, work: () => Promise<T>): Promise<T> {
    const spanProcessors = [new BatchSpanProcessor(new ZipkinExporter({ url: jaeger.zipkinUrl }))];
    const telemetry = startTelemetry({ serviceName, store, content: 'all', spanProcessors });
    return work().finally(() => telemetry.shutdown({ timeoutMs: 60_000 }));
  }
  const { traceId } = await inProcess('shop', runTeam);
  await inProcess('feedback', () => score('helpful', 0.25, { traceId, comment: 'Wrong teapot.' }));

  const [remote, local] = [openTraces(jaeger.queryUrl), openTraces(store)];
  const { spans: stored } = await local.load(traceId);
  await until(async () => (await remote.load(traceId).catch(() => undefined))?.spans.length === stored.length);
  const { spans } = await remote.load(traceId);
  assert.equal(
    spans.find(({ name }) => name === 'score helpful')?.parentId,
    spans.find(({ parentId }) => !parentId)?.spanId,
  );
  const { runs } = await findRuns(remote, { text: 'teapot', score: [{ name: 'helpful', is: ['=', 0.25] }] });
  assert.deepEqual(
    runs.map(({ outcome, service }) => [outcome, service]),
    [['ok', 'shop']],
  );
  const rows = async (source) =>
    (await statsOf(source, ['version'])).groups.map(({ key, count, usd, scores }) => [key, count, usd, scores]);
  assert.deepEqual(await rows(remote), await rows(local));
});
