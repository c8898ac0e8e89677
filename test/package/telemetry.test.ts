// The tarball inside applications that have OpenTelemetry SDK 2, SDK 3 or none.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { after, before, it } from 'node:test';
import { promisify } from 'node:util';
import { openTraces } from 'spancast/otel';
import { collector, ROOT, tempDir, until } from '../otel/support.js';
import { node24 } from '../support/servers/node24.js';

const exec = promisify(execFile);
const packed = mkdtempSync(join(tmpdir(), 'spancast-packed-'));
let tarball: string;

before(async () => {
  const { stdout } = await exec('npm', ['pack', '--silent', '--pack-destination', packed], { cwd: ROOT });
  tarball = join(packed, stdout.trim().split('\n').at(-1) as string);
});
after(() => rmSync(packed, { recursive: true }));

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
    const cwd = tempDir(t);
    const PATH = [node ? await node() : dirname(process.execPath), process.env.PATH].join(delimiter);
    const outside = Object.entries(process.env).filter(([key]) => !/^(npm_(package|config_local)|NODE_TEST)/.test(key));
    const env = { ...Object.fromEntries(outside), PATH };
    const install = (...what: string[]) => exec('npm', ['install', '--no-audit', '--no-fund', ...what], { cwd, env });
    writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
    if (has.length > 0) await install(...has);
    assert.doesNotMatch((await install(tarball)).stderr, /ERESOLVE|EBADENGINE/);
    const installed = Object.keys(JSON.parse(readFileSync(join(cwd, 'package-lock.json'), 'utf8')).packages);
    assert.equal(installed.filter((path) => path.endsWith('@opentelemetry/api')).length, 1);

    async function delivered(source: string, ...flags: string[]): Promise<string[]> {
      const [server, store] = [await collector(t), tempDir(t)];
      const variables = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${server.url}/v1/traces`, SPANCAST_DIR: store };
      writeFileSync(join(cwd, 'app.js'), source);
      const { stderr } = await exec('node', [...flags, 'app.js'], { cwd, env: { ...env, ...variables } });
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
