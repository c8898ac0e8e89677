// Waits that only a real process and a real socket show.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { collector, program, until } from '../otel/support.js';
import { limit } from './page.js';
import { lasted } from './support.js';

describe('the collector', { concurrency: true }, () => {
  const START = 'startTelemetry({ endpoint });';
  const NOW = 'console.log(Date.now());';
  const STAY = 'setInterval(() => {}, 1000);';

  /** Ends a program, and gives the time that it printed. */
  async function stop({ child, ended }) {
    child.kill('SIGKILL');
    return Number((await ended).stdout);
  }

  test('Wait for the collector', async (t) => {
    const arrivals = [];
    const server = await collector(t, () => (arrivals.push(Date.now()) > 1 ? 200 : undefined));
    const env = { OTEL_METRICS_EXPORTER: 'none' };
    const running = program(t, `${START} ${NOW} span('a'); ${STAY}`, { endpoint: server.url, env });
    await until(() => server.count() === 1);
    lasted(limit(t.name), await stop(running), arrivals[1]);
  });

  test('Wait for the collector in process.exit()', async (t) => {
    const { url } = await collector(t, () => undefined);
    const { code, stdout } = await program(t, `${START} span('a'); ${NOW} process.exit(7);`, { endpoint: url }).ended;
    assert.equal(code, 7);
    lasted(limit(t.name), Number(stdout));
  });

  test('Time between exports of metrics', async (t) => {
    const arrivals = [];
    const { url } = await collector(t, ({ path }) => {
      if (path.endsWith('/v1/metrics')) arrivals.push(Date.now());
      return 200;
    });
    const env = { OTEL_METRIC_EXPORT_INTERVAL: '2000', OTEL_EXPORTER_OTLP_TIMEOUT: '60000' };
    const source = `${NOW} ${START} metrics.getMeter('test').createCounter('n').add(1); ${STAY}`;
    const running = program(t, source, { endpoint: url, env });
    await until(() => arrivals.length >= 2);
    const sinceMs = await stop(running);
    lasted(2000, sinceMs, arrivals[0]);
    lasted(4000, sinceMs, arrivals[1]);
  });
});
