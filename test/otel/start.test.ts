import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { configure } from 'spancast';
import { openTraces, startTelemetry, storeProcessor, withoutContent } from 'spancast/otel';
import { reset } from 'spancast/testing';
import { toPlan } from '../../packages/otel/src/options.js';
import { collector, program, ROOT, tempDir } from './support.js';

/** Node has an `exit` listener of its own while a module awaits at its top level. */
const LISTENERS = `console.log(['exit', 'beforeExit', 'SIGINT', 'SIGTERM']
  .flatMap((event) => process.listeners(event)).filter(({ name }) => name !== 'handleProcessExit').length);`;

function planWith(env, options = {}) {
  const faults: string[] = [];
  configure({ onFault: (_error, source) => faults.push(source) });
  Object.assign(process.env, env);
  try {
    const { traces, metrics, store, content, prometheus } = toPlan(options);
    return { traces: traces?.url, metrics: metrics?.url, store: store !== undefined, content, prometheus, faults };
  } finally {
    for (const name of Object.keys(env)) delete process.env[name];
    reset();
  }
}

describe('options and variables', () => {
  const nothing = { traces: undefined, metrics: undefined, store: false, content: 'local', prometheus: undefined };
  const both = (base) => ({ traces: `${base}/v1/traces`, metrics: `${base}/v1/metrics` });
  const ENDPOINT = 'OTEL_EXPORTER_OTLP_ENDPOINT';
  const CAPTURE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT';
  const OLD_CAPTURE = 'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT';
  const rows = [
    [{}, {}, { store: true }],
    [{ [ENDPOINT]: ' ' }, {}, { store: true }],
    [{ [ENDPOINT]: 'http://a.test:4318/' }, {}, both('http://a.test:4318')],
    [{ [ENDPOINT]: 'http://a.test' }, { endpoint: 'https://b.test/otlp' }, both('https://b.test/otlp')],
    [{ [ENDPOINT]: 'http://a.test', SPANCAST_DIR: 'd' }, {}, { ...both('http://a.test'), store: true }],
    [{ [ENDPOINT]: 'http://a.test', OTEL_METRICS_EXPORTER: 'none' }, {}, { traces: 'http://a.test/v1/traces' }],
    [{ [ENDPOINT]: 'http://a.test', OTEL_SDK_DISABLED: 'TRUE' }, { store: true }, { content: 'none' }],
    [{ [ENDPOINT]: 'a.test:4318' }, {}, { store: true, faults: [ENDPOINT, ENDPOINT] }],
    [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'http://a.test/in' }, {}, { traces: 'http://a.test/in' }],
    [{ OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: 'http://a.test/m' }, {}, { metrics: 'http://a.test/m', store: true }],
    [{}, { endpoint: 'http://a.test/v1/traces', store: 'd' }, { traces: 'http://a.test/v1/traces', store: true }],
    [{ OTEL_TRACES_EXPORTER: 'otlp' }, {}, { traces: 'http://localhost:4318/v1/traces' }],
    [{ OTEL_TRACES_EXPORTER: 'none' }, {}, {}],
    [{ OTEL_TRACES_EXPORTER: 'zipkin' }, {}, { store: true, faults: ['OTEL_TRACES_EXPORTER'] }],
    [{ OTEL_METRICS_EXPORTER: 'prometheus' }, { store: false }, { prometheus: { host: '127.0.0.1', port: 9464 } }],
    [{ [CAPTURE]: 'SPAN_ONLY' }, { store: false }, { content: 'all' }],
    [{ [CAPTURE]: 'SPAN_ONLY' }, { store: false, content: 'local' }, {}],
    [{ [CAPTURE]: 'NO_CONTENT', [OLD_CAPTURE]: 'true' }, { store: false }, { content: 'none' }],
    [{ [OLD_CAPTURE]: 'true' }, { store: false }, { content: 'all' }],
    [{ [CAPTURE]: 'maybe' }, { store: false }, { content: 'none', faults: [CAPTURE] }],
  ];
  for (const [env, options, plan] of rows) {
    it(JSON.stringify([env, options]), () => {
      assert.deepEqual(planWith(env, options), { ...nothing, faults: [], ...plan });
    });
  }

  it('refuses wrong options before it starts anything', () => {
    const wrong = [
      [{ endpont: 'http://a.test' }, /has no option "endpont". Use one of: serviceName, endpoint/],
      [{ endpoint: 'localhost:4318' }, /endpoint must be an http or https URL/],
      [{ content: true }, /content must be 'local', 'all' or 'none'/],
      [{ store: '' }, /store must be a string that is not empty/],
      [{ store: { maxBytes: 0 } }, /maxBytes must be a number of at least/],
      [{ prometheus: 70_000 }, /port must be a whole number from 0 to 65535/],
      [{ spanProcessors: [{ export() {} }] }, /wrap an exporter in a BatchSpanProcessor/],
    ];
    for (const [options, message] of wrong) assert.throws(() => startTelemetry(options as never), message as RegExp);
    assert.throws(() => storeProcessor('dir' as never), /the options must be an object/);
    assert.throws(() => withoutContent(undefined as never), /must be a span processor/);
  });
});

describe('starting', { concurrency: 3 }, () => {
  it('with nothing configured opens no socket, and names neither the user nor the command line', async (t) => {
    const source = `import { Socket } from 'node:net';
      Socket.prototype.connect = () => { console.log('a socket'); process.exit(1); };
      const telemetry = startTelemetry();
      span('a'); metrics.getMeter('test').createCounter('n').add(1);
      await telemetry.shutdown();`;
    const env = { OTEL_SERVICE_NAME: 'shop', OTEL_RESOURCE_ATTRIBUTES: 'team=blue' };
    const { stdout, stderr, code, dir } = await program(t, source, { env }).ended;
    assert.deepEqual([stdout, stderr, code], ['', '', 0]);
    const [span] = (await openTraces(join(dir, '.spancast')).load()).spans;
    assert.equal(span?.service, 'shop');
    assert.deepEqual(
      Object.keys(span.resource)
        .filter((key) => !key.startsWith('telemetry.sdk.'))
        .sort(),
      ['service.instance.id', 'service.name', 'team'],
    );
  });

  it('does not happen on import', async (t) => {
    const source = `span('a'); await flush(); ${LISTENERS}`;
    const { stdout, dir } = await program(t, source).ended;
    assert.deepEqual([stdout, readdirSync(dir)], ['0\n', []]);
  });

  for (const flag of ['--import', '--require']) {
    it(`happens with ${flag} spancast/register, and a second start with options is refused`, async (t) => {
      const store = tempDir(t);
      const source = `span('a'); console.log(startTelemetry().store);
        try { startTelemetry({ content: 'none' }); } catch (error) { console.log(error.code); }`;
      const options = { flags: [flag, 'spancast/register'], env: { SPANCAST_DIR: store } };
      assert.equal((await program(t, source, options).ended).stdout, `${store}\nTELEMETRY_RUNNING\n`);
      assert.equal((await openTraces(store).list()).length, 1);
    });
  }

  for (const [format, extension] of [
    ['esm', 'mjs'],
    ['cjs', 'cjs'],
  ] as const) {
    it(`works in an application that is bundled as ${format}`, async (t) => {
      const [server, outfile] = [await collector(t), join(tempDir(t), `app.${extension}`)];
      const contents = `import { trace } from '@opentelemetry/api';
        import { startTelemetry } from './dist/esm/otel/src/index.js';
        startTelemetry({ endpoint: '${server.url}' });
        trace.getTracer('app').startSpan('bundled').end();`;
      await build({ stdin: { contents, resolveDir: ROOT }, outfile, format, bundle: true, platform: 'node' });
      await promisify(execFile)(process.execPath, [outfile]);
      assert.equal(server.spans()[0]?.name, 'bundled');
    });
  }

  it('works again after shutdown(), and leaves no listener', async (t) => {
    const source = `for (const store of ['one', 'two']) {
        const telemetry = startTelemetry({ store });
        trace.getTracer('test').startSpan(store).end();
        await Promise.all([telemetry.shutdown(), telemetry.shutdown(), telemetry.flush()]);
      }
      ${LISTENERS}`;
    const { stdout, stderr, dir } = await program(t, source).ended;
    assert.deepEqual([stdout, stderr], ['0\n', '']);
    for (const name of ['one', 'two']) assert.equal((await openTraces(join(dir, name)).load()).spans[0]?.name, name);
  });

  it("keeps a failing or hanging processor of the user's from the application", async (t) => {
    const source = `const fail = () => { throw new Error('broken'); };
      const hang = () => new Promise(() => {});
      const telemetry = startTelemetry({ spanProcessors: [
        { onStart: fail, onEnd: fail, forceFlush: fail, shutdown: fail },
        { onStart() {}, onEnd: (span) => console.log(span.name), forceFlush: hang, shutdown: hang },
      ] });
      span('seen'); await telemetry.flush({ timeoutMs: 20 }); await telemetry.shutdown({ timeoutMs: 20 });`;
    const { code, stdout, stderr } = await program(t, source).ended;
    assert.deepEqual([code, stdout], [0, 'seen\n']);
    assert.match(stderr, /span processor: broken/);
  });
});

describe('prometheus', () => {
  it("listens on loopback, and a scraper's open connection does not keep the process alive", async (t) => {
    const source = `console.log(await startTelemetry({ prometheus: 0 }).metricsUrl); process.stdin.resume();`;
    const { child, ended } = program(t, source);
    const url = new URL(String(await once(child.stdout as never, 'data')));
    assert.equal(url.hostname, '127.0.0.1');
    const socket = connect(Number(url.port), url.hostname).on('error', () => {});
    socket.write('GET /metrics HTTP/1.1\r\nHost: a\r\n\r\nGET /metrics HTTP/1.1\r\n');
    assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 200/);
    const trickle = setInterval(() => socket.write('a: b\r\n'), 100);
    t.after(() => clearInterval(trickle));
    child.stdin?.end();
    assert.equal((await ended).code, 0);
  });

  it('warns of a port that is taken, and the application goes on', async (t) => {
    const { port } = new URL((await collector(t)).url);
    const { code, stdout, stderr } = await program(
      t,
      `console.log(await startTelemetry({ prometheus: ${port} }).metricsUrl);`,
    ).ended;
    assert.deepEqual([code, stdout], [0, 'undefined\n']);
    assert.match(stderr, /EADDRINUSE.*Give another port/);
  });
});
