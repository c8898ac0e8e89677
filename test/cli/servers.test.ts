// The command in front of Jaeger and Tempo, which answer a search with only so many traces of only so much time.
// Each stand-in refuses what its server's API definition does not have: Jaeger's query_service.proto and its older
// query parser, and Tempo's ParseSearchRequest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openTraces } from 'spancast/otel';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';
import { collector } from '../otel/support.js';
import { times } from '../support/limits.js';
import { span, workspace } from './support.js';

const { spancast, json } = workspace();
const DAY_MS = 86_400_000;
const attributes = { 'gen_ai.operation.name': 'chat', 'gen_ai.usage.input_tokens': 10 };
const callAt = (n, startMs) =>
  span(1, undefined, 'chat', { traceId: String(n).padStart(32, 'a'), startMs, endMs: startMs + 1, attributes });
const now = Date.now();
const calls = [...times(130, (n) => callAt(n, now - 3_600_000 - n)), callAt(130, now - 20 * DAY_MS)];

const between = (held, start, end) => held.filter(({ startMs }) => start <= startMs && startMs <= end);
const withId = (held, path, prefix) => held.filter(({ traceId }) => path === prefix + traceId);
const hasJust = (query, ...names) => Object.keys(query).sort().join() === names.sort().join();
const otlpOr404 = (found, wrap = (otlp) => otlp) => (found.length > 0 ? wrap(JSON.parse(toOtlp(found))) : 404);

/** Each gives a status or a body. */
const SERVERS = {
  'an older Jaeger'(held, path, query) {
    if (path === '/api/services') return { data: held.length > 0 ? ['shop & co'] : null };
    if (path !== '/api/traces') return otlpOr404(withId(held, path, '/api/traces/'));
    if (!hasJust(query, 'service', 'start', 'end', 'limit') || query.service !== 'shop & co') return 400;
    if (!/^\d+$/.test(query.start + query.end)) return 400;
    return JSON.parse(toOtlp(between(held, query.start / 1000, query.end / 1000).slice(0, query.limit)));
  },
  Jaeger(held, path, query) {
    const wrap = (result) => ({ result });
    if (path === '/api/v3/services') return held.length > 0 ? { services: ['idle', 'shop & co'] } : {};
    if (path !== '/api/v3/traces') return otlpOr404(withId(held, path, '/api/v3/traces/'), wrap);
    const names = ['serviceName', 'startTimeMin', 'startTimeMax', 'searchDepth'].map((name) => `query.${name}`);
    const [service, min, max, depth] = names.map((name) => query[name]);
    if (!hasJust(query, ...names) || ![min, max].every((time) => /^[\d-]{10}T[\d:.]+Z$/.test(time))) return 400;
    const found = service === 'shop & co' ? between(held, Date.parse(min), Date.parse(max)) : [];
    return otlpOr404(found.slice(0, depth), wrap);
  },
  Tempo(held, path, query) {
    if (path !== '/api/search') return otlpOr404(withId(held, path, '/api/traces/'));
    const seconds = query.end - query.start;
    if (!hasJust(query, 'q', 'start', 'end', 'limit') || !/^\d+$/.test(query.start + query.end)) return 400;
    if (seconds <= 0 || seconds > 7 * 86_400) return 400;
    // It stops at the first that it finds, which here are the oldest.
    const found = between(held, query.start * 1000, query.end * 1000).reverse();
    const traces = found.map(({ traceId, startMs }) => ({ traceID: traceId, startTimeUnixNano: `${startMs}000000` }));
    return { ...(found.length > 0 && { traces: traces.slice(0, query.limit) }), metrics: {} };
  },
};

async function server(t, kind, held = calls) {
  const { url } = await collector(t, ({ path }, response) => {
    const { pathname, searchParams } = new URL(path, url);
    const answer = SERVERS[kind](held, pathname, Object.fromEntries(searchParams));
    if (typeof answer === 'number') return answer;
    response.end(JSON.stringify(answer));
  });
  return url;
}

for (const kind of Object.keys(SERVERS)) {
  test(`cost sums all that ${kind} has, and says how far back it has looked`, async (t) => {
    const from = await server(t, kind);
    const recent = await spancast(['cost', '--json', '--from', from]);
    assert.equal(JSON.parse(recent.stdout).total.inputTokens, 1300);
    assert.match(recent.stderr, /--since/);
    const month = await spancast(['cost', '--json', '--since', '30d', '--from', from]);
    assert.deepEqual([JSON.parse(month.stdout).total.inputTokens, month.stderr], [1310, '']);
  });

  test(`list finds a run in ${kind} that is not among the latest`, async (t) => {
    const found = await json('list', '--since', '30d', '--until', '10d', '--from', await server(t, kind));
    assert.deepEqual(
      found.map(({ traceId }) => traceId),
      [calls[130].traceId],
    );
  });

  test(`${kind} gives its latest run, and no error while it is empty`, async (t) => {
    assert.equal((await openTraces(await server(t, kind)).load()).traceId, calls[0].traceId);
    assert.deepEqual(await openTraces(await server(t, kind, [])).list(), []);
  });
}
