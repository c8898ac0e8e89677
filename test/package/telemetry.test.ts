// The tarball inside applications that have OpenTelemetry SDK 2, SDK 3 or none.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { it } from 'node:test';
import { openTraces } from 'spancast/otel';
import { collector, tempDir, until } from '../otel/support.js';
import { node24 } from '../support/servers/node24.js';
import { Project, tarball } from './project.js';

const WORK = `
import { ask, configure, role } from 'spancast';
import { scriptedModel } from 'spancast/testing';
configure(scriptedModel(['a secret reply']).settings);
const work = () => role({ name: 'writer', instructions: 'You write.' }, () => ask('a secret question'))();
`;

const ownProvider = (batching: string): string => `${WORK}
import { trace } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { NodeSDK } from '@opentelemetry/sdk-node';
import { flush, storeProcessor, withoutContent } from 'spancast/otel';
const exporter = new OTLPTraceExporter();
${batching}
new NodeSDK({ spanProcessors: [storeProcessor(), withoutContent(exporting)], metricReaders: [] }).start();
configure({ content: true });
await trace.getTracer('app').startActiveSpan('POST /chat', (span) => work().finally(() => span.end()));
await flush();
process.exit();
`;

const otel = (...names: string[]): string[] => names.map((name) => `@opentelemetry/${name}`);
const APPLICATIONS = [
  { name: 'no OpenTelemetry, on this Node', has: [] },
  { name: 'no OpenTelemetry, on Node 24', has: [], node: node24 },
  {
    name: 'an older SDK 2, on Node 24',
    node: node24,
    has: otel('api@1.9.0', 'sdk-node@0.208', 'exporter-trace-otlp-http@0.208', 'sdk-trace-base@2.2'),
    own: ownProvider(`import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
      const exporting = new BatchSpanProcessor(exporter);`),
  },
  {
    name: 'SDK 3, on Node 24',
    node: node24,
    has: otel('api@1.10', 'sdk-node@0.302', 'exporter-trace-otlp-http@0.302', 'sdk-trace@3'),
    own: ownProvider(`import { BatchSpanProcessor } from '@opentelemetry/sdk-trace';
      const exporting = new BatchSpanProcessor({ exporter });`),
  },
];

for (const { name, node, has, own } of APPLICATIONS) {
  it(`installs without a warning and delivers spans in an application with ${name}`, async (t) => {
    const app = new Project(undefined, await node?.());
    app.write('package.json', { type: 'module' });
    if (has.length > 0) await app.install(...has);
    assert.doesNotMatch((await app.install(await tarball())).stderr, /ERESOLVE|EBADENGINE/);
    const installed = Object.keys(JSON.parse(readFileSync(join(app.folder, 'package-lock.json'), 'utf8')).packages);
    assert.equal(installed.filter((path) => path.endsWith('@opentelemetry/api')).length, 1);

    async function delivered(source: string, ...flags: string[]): Promise<string[]> {
      const [server, store] = [await collector(t), tempDir(t)];
      const variables = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${server.url}/v1/traces`, SPANCAST_DIR: store };
      app.write('app.js', source);
      const { stderr } = await app.run(['node', ...flags, 'app.js'], variables);
      assert.equal(stderr, '');
      const { spans } = await openTraces(store).load();
      await until(() => server.count() === spans.length);
      assert.match(JSON.stringify(spans), /a secret reply/);
      assert.doesNotMatch(JSON.stringify(server.spans()), /secret/);
      return spans.map((span) => span.name).sort();
    }
    const names = ['chat scripted', 'invoke_agent writer'];
    for (const flag of ['--import', '--require']) {
      assert.deepEqual(await delivered(`${WORK} await work();`, flag, 'spancast/register'), names);
    }
    if (own) assert.deepEqual(await delivered(own), ['POST /chat', ...names]);
  });
}
