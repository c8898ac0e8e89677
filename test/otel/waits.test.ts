// The waits of the real exporters, in front of a real socket.
import assert from 'node:assert/strict';
import dns from 'node:dns';
import { Socket } from 'node:net';
import { describe, test } from 'node:test';
import { metrics, trace } from '@opentelemetry/api';
import { configure } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { happensAt, mockClock, until } from '../support/limits.js';
import { collector, program } from './support.js';

/** Starts telemetry on a mock clock. Node times sockets with timers of its own, so these are put on it too. */
function start(t, endpoint) {
  mockClock(t);
  const timers = new Map();
  t.mock.method(Socket.prototype, 'setTimeout', function (ms) {
    clearTimeout(timers.get(this));
    timers.set(this, ms > 0 ? setTimeout(() => this.emit('timeout'), ms) : undefined);
    return this;
  });
  const faults = [];
  configure({ onFault: (fault) => faults.push(fault.message) });
  const telemetry = startTelemetry({ endpoint });
  t.after(() => {
    const stopped = telemetry.shutdown({ timeoutMs: 1 });
    t.mock.timers.tick(1);
    return stopped;
  });
  return { telemetry, faults };
}

describe('Wait for a silent collector', () => {
  const RECORD = {
    spans: () => trace.getTracer('test').startSpan('a').end(),
    metrics: () => metrics.getMeter('test').createCounter('n').add(1),
  };
  const timedOut = (faults, kind) => faults.some((fault) => fault.includes(`take ${kind} (Request timed out)`));

  test('that has the request', async (t) => {
    let silent = true;
    const server = await collector(t, ({ path }) => (silent && path.endsWith('/traces') ? undefined : 200));
    const { telemetry, faults } = start(t, server.url);
    RECORD.spans();
    telemetry.flush();
    await until(() => server.requests.some(({ path }) => path.endsWith('/traces')));
    await happensAt(t, 5000, () => timedOut(faults, 'spans'));
    silent = false;
    telemetry.flush();
    await until(() => server.count() === 1);
  });

  for (const [kind, record] of Object.entries(RECORD)) {
    test(`that is never connected to, with ${kind}`, async (t) => {
      const { url } = await collector(t);
      // A name that is never resolved holds a socket as a firewall that drops packets does.
      const lookup = t.mock.method(dns, 'lookup', () => {});
      const { telemetry, faults } = start(t, url.replace('127.0.0.1', 'localhost'));
      record();
      telemetry.flush();
      await until(() => lookup.mock.callCount() > 0);
      await happensAt(t, 5000, () => timedOut(faults, kind));
    });
  }
});

test('Wait for the collector in process.exit()', async (t) => {
  const { url } = await collector(t, () => undefined);
  const source = `
    const { wait } = Atomics;
    Atomics.wait = (state, index, value, ms) => {
      console.log(ms, wait(state, index, value, 100));
    };
    startTelemetry({ endpoint });
    span('a');
    process.exit(7);`;
  const { code, stdout, stderr } = await program(t, source, { endpoint: url }).ended;
  assert.deepEqual([code, stdout], [7, `${2000} timed-out\n`]);
  assert.match(stderr, /1 span/);
});

test('Time between exports of metrics', async (t) => {
  const { url, requests } = await collector(t);
  const { faults } = start(t, url);
  let readings = 0;
  const gauge = metrics.getMeter('test').createObservableGauge('readings');
  gauge.addCallback((result) => result.observe(++readings));
  for (const count of [1, 2]) {
    await happensAt(t, 60_000, () => readings === count);
    await until(() => requests.length === count);
  }
  assert.deepEqual([requests.map(({ path }) => path), faults], [['/v1/metrics', '/v1/metrics'], []]);
});
