import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { openTraces } from 'spancast/otel';
import { collector, PATIENT_EXIT, program, tempDir, until } from './support.js';

const START = `${PATIENT_EXIT} const telemetry = startTelemetry({ endpoint });`;
/** On a loaded machine a healthy export can outlast the default timeout. */
const PATIENT = { OTEL_EXPORTER_OTLP_TIMEOUT: '60000' };
const IMPATIENT = { OTEL_EXPORTER_OTLP_TIMEOUT: '300' };

describe('delivery', { concurrency: 3 }, () => {
  const slowly = () => sleep(300, 200);

  for (const [ending, source, exitCode] of [
    ['flush() and process.exit()', 'await telemetry.flush(); process.exit(0);', 0],
    ['a script that just ends', '', 0],
    ['process.exit() with no flush', 'process.exit(3);', 3],
    ['an uncaught error', 'throw new Error("crash");', 1],
  ] as const) {
    it(`reaches a slow collector after ${ending}`, async (t) => {
      const server = await collector(t, slowly);
      const env = { ...PATIENT, OTEL_EXPORTER_OTLP_HEADERS: 'authorization=Bearer%20a=b,x-share=100%,x-team=one' };
      const { code, dir } = await program(t, `${START} span('one'); ${source}`, { endpoint: server.url, env }).ended;
      await until(() => server.count() === 1);
      const sent = server.requests.filter(({ path }) => path === '/v1/traces');
      assert.equal(code, exitCode);
      assert.equal(sent.length, 1);
      assert.equal(sent[0]?.headers.authorization, 'Bearer a=b');
      assert.equal(sent[0]?.headers['content-type'], 'application/json');
      assert.deepEqual(readdirSync(dir), [], 'with an endpoint there is no store');
    });
  }

  it('loses none of 10,000 spans that end in one burst', async (t) => {
    const server = await collector(t);
    const source = `${START} for (let n = 0; n < 10000; n++) span('burst');
      await telemetry.shutdown({ timeoutMs: 60000 }); console.log(telemetry.dropped);`;
    const { stdout, stderr } = await program(t, source, { endpoint: server.url, env: PATIENT }).ended;
    assert.deepEqual([server.spans().length, stdout, stderr], [10_000, '0\n', '']);
  });

  it('counts what does not fit in the queue: on the handle, in the metric and to onFault', async (t) => {
    const server = await collector(t);
    const source = `let reported = 0;
      configure({ onFault: (error) => { reported += error.count; } });
      const telemetry = startTelemetry({ endpoint, prometheus: 0 });
      for (let n = 0; n < 250; n++) span('burst');
      await telemetry.flush();
      console.log(telemetry.dropped, reported, await (await fetch(await telemetry.metricsUrl)).text());`;
    const env = { ...PATIENT, OTEL_BSP_MAX_QUEUE_SIZE: '100' };
    const { stdout } = await program(t, source, { endpoint: server.url, env }).ended;
    assert.equal(server.count(), 100);
    assert.match(stdout, /^150 150 /);
    assert.match(stdout, /spancast_spans_dropped_total\{reason="queue_full"[^}]*\} 150\n/);
    assert.match(stdout, /spancast_spans_dropped_total\{reason="rejected"[^}]*\} 0\n/);
  });

  it('counts the spans that a collector refuses in a partial success', async (t) => {
    const server = await collector(t, (_request, response) => {
      response.end('{"partialSuccess":{"rejectedSpans":"2"}}');
      return undefined;
    });
    const source = `${START} for (let n = 0; n < 5; n++) span('one');
      await telemetry.flush(); console.log(telemetry.dropped);`;
    assert.equal((await program(t, source, { endpoint: server.url, env: PATIENT }).ended).stdout, '2\n');
  });

  it('halves a batch that is too large for the collector', async (t) => {
    const server = await collector(t, ({ body }) => (body.length > 20_000 ? 413 : 200));
    const source = `${START} for (let n = 0; n < 20; n++) span('fits', { text: 'x'.repeat(3000) });
      span('never fits', { text: 'x'.repeat(30000) }); await telemetry.flush(); console.log(telemetry.dropped);`;
    const { stdout } = await program(t, source, { endpoint: server.url, env: PATIENT }).ended;
    assert.deepEqual([server.count(), stdout], [20, '1\n']);
  });

  it('sends protobuf through the standard variable, at exit too', async (t) => {
    const server = await collector(t);
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `${server.url}/base/`, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/protobuf' };
    await program(t, `${START} span('first'); await flush(); span('last'); process.exit();`, { env }).ended;
    await until(() => server.requests.some(({ body }) => body.includes('last')));
    assert.deepEqual(server.requests.map(({ path }) => path).sort(), [
      '/base/v1/metrics',
      '/base/v1/traces',
      '/base/v1/traces',
    ]);
    for (const { headers, body } of server.requests) {
      assert.deepEqual([headers['content-type'], body[0]], ['application/x-protobuf', 0x0a]);
    }
  });
});

describe('a failing collector', { concurrency: 3 }, () => {
  it('that is dead leaves the exit code alone, and the loss is told', async (t) => {
    const server = await collector(t);
    await server.goDown();
    const source = `${START} span('a'); span('b'); process.exitCode = 7;`;
    const { code, stderr } = await program(t, source, { endpoint: server.url }).ended;
    assert.equal(code, 7);
    assert.match(stderr, /SpancastWarning: 2 spans were lost: .*ECONNREFUSED/);
  });

  it('that never answers holds neither flush(), shutdown() nor the exit', async (t) => {
    const server = await collector(t, () => undefined);
    const source = `${START} span('a'); await telemetry.flush({ timeoutMs: 20 });
      await telemetry.shutdown({ timeoutMs: 20 }); console.log(telemetry.dropped);`;
    const { code, stdout } = await program(t, source, { endpoint: server.url, env: IMPATIENT }).ended;
    assert.deepEqual([code, stdout], [0, '1\n']);
  });

  it('that comes back gets the spans of the outage', async (t) => {
    const server = await collector(t);
    await server.goDown();
    const source = `${START} span('before'); await telemetry.flush(); span('during'); console.log('down');
      process.stdin.resume().on('end', () => console.log(telemetry.dropped));`;
    const { child, printed, ended } = program(t, source, { endpoint: server.url, env: IMPATIENT });
    await printed('down');
    server.reopen();
    await until(() => server.count() === 2);
    child.stdin?.end();
    const { stdout, stderr } = await ended;
    assert.equal(stdout, 'down\n0\n');
    assert.match(stderr, /They are kept, and will be sent again/);
  });

  it('that always fails on one batch still gets the later ones', async (t) => {
    const server = await collector(t, ({ body }) => (body.includes('poison') ? 503 : 200));
    const source = `${START} span('poison'); await telemetry.flush(); span('later'); process.stdin.resume();`;
    program(t, source, { endpoint: server.url, env: IMPATIENT });
    await until(() => server.count() > 0);
    assert.equal(server.spans()[0]?.name, 'later');
  });

  it('that refuses is not asked again, and the warning names the status', async (t) => {
    const server = await collector(t, () => 401);
    const source = `${START} span('a'); await telemetry.flush(); console.log(telemetry.dropped);`;
    const { stdout, stderr } = await program(t, source, { endpoint: `${server.url}/v1/traces` }).ended;
    assert.deepEqual([stdout, server.requests.length], ['1\n', 1]);
    assert.match(stderr, /1 span was lost: the collector refused them.*HTTP 401/);
  });

  it('that takes no metrics is asked once, without a word', async (t) => {
    const server = await collector(t, ({ path }) => (path === '/v1/metrics' ? 404 : 200));
    const source = `${START} span('a'); await flush(); await flush(); await telemetry.shutdown();`;
    const { stderr } = await program(t, source, { endpoint: server.url, env: PATIENT }).ended;
    assert.deepEqual(server.requests.map(({ path }) => path).sort(), ['/v1/metrics', '/v1/traces']);
    assert.equal(stderr, '');
  });
});

it('connects with the certificates that the variables name, and reports one that cannot be read', async (t) => {
  const dir = tempDir(t);
  for (const name of ['root', 'chain', 'key']) writeFileSync(join(dir, name), `the ${name}`);
  const env = {
    OTEL_EXPORTER_OTLP_CERTIFICATE: 'root',
    OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: 'chain',
    OTEL_EXPORTER_OTLP_TRACES_CLIENT_KEY: 'key',
    OTEL_EXPORTER_OTLP_METRICS_CLIENT_KEY: 'missing',
  };
  const source = `import tls from 'node:tls';
    tls.connect = ({ ca, cert, key }) => {
      console.log(JSON.stringify([ca, cert, key]));
      throw new Error('No connection is made.');
    };
    ${START} span('a'); metrics.getMeter('test').createCounter('n').add(1); await telemetry.shutdown();`;
  const endpoint = (await collector(t)).url.replace('http', 'https');
  const { stdout, stderr } = await program(t, source, { endpoint, env, dir }).ended;
  assert.deepEqual(
    new Set(stdout.trim().split('\n')),
    new Set(['["the root","the chain","the key"]', '["the root","the chain",null]']),
  );
  assert.match(stderr, /METRICS_CLIENT_KEY.*a file that can be read/);
});

describe('signals', { concurrency: 2 }, () => {
  it("let the application's own handler finish, and its spans arrive", async (t) => {
    const server = await collector(t);
    const source = `${START} setInterval(() => {}, 1000);
      process.on('SIGTERM', async () => { await sleep(500); span('drained'); process.exit(5); });
      console.log('ready');`;
    const { child, printed, ended } = program(t, source, { endpoint: server.url });
    await printed('ready');
    child.kill('SIGTERM');
    assert.equal((await ended).code, 5);
    await until(() => server.count() === 1);
  });

  for (const signal of ['SIGTERM', 'SIGINT', 'SIGKILL'] as const) {
    it(`${signal} ends a busy process at once, and its finished model call is in the store`, async (t) => {
      const source = `import { writeSync } from 'node:fs';
        startTelemetry();
        tracer.startActiveSpan('run', () => span('chat', { 'spancast.kind': 'llm' }));
        writeSync(1, 'ready');
        for (;;);`;
      const { child, printed, ended, dir } = program(t, source);
      await printed('ready');
      child.kill(signal);
      assert.equal((await ended).signal, signal);
      const [summary] = await openTraces(join(dir, '.spancast')).list();
      assert.deepEqual([summary?.calls, summary?.outcome], [1, 'unfinished']);
    });
  }
});
