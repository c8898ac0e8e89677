// The example, scraped by a real Prometheus that has the shipped rules, with a real Alertmanager behind it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { after, before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { run } from '../support/servers/install.js';
import { HOST, startServer } from '../support/servers/process.js';
import { prometheusTools, startAlertmanager, startPrometheus } from '../support/servers/prometheus.js';

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const deployed = (path) => inRepository(`packages/otel/deploy/${path}`);
const read = (path) => readFileSync(deployed(path), 'utf8');
const targetOf = ({ url }) => [{ targets: [new URL(url).host] }];

const received = [];
const hook = createServer(async (request, response) => {
  received.push(...(await json(request)).alerts);
  response.end();
});
let example;
let alertmanager;
let prometheus;

before(async () => {
  await once(hook.listen(0, HOST), 'listening');
  const routing = parse(read('alertmanager.yml'));
  routing.route.group_wait = '0s';
  routing.receivers[0].webhook_configs = [{ url: `http://${HOST}:${hook.address().port}` }];
  alertmanager = await startAlertmanager(routing);

  example = await startServer({
    program: process.execPath,
    args: () => ['--import', import.meta.resolve('tsx'), inRepository('packages/examples/src/monitoring/main.ts')],
    env: ({ main }) => ({ OTEL_EXPORTER_PROMETHEUS_PORT: `${main}`, TSX_TSCONFIG_PATH: inRepository('tsconfig.json') }),
    ready: '/metrics',
  });

  const config = parse(read('prometheus/prometheus.yml'));
  config.global = { scrape_interval: '1s', evaluation_interval: '1s' };
  config.alerting.alertmanagers[0].static_configs = targetOf(alertmanager);
  // The second job stands in for OTLP's way, on which durations gain their unit.
  const suffix = { source_labels: ['__name__'], target_label: '__name__', replacement: `\${1}_seconds\${2}` };
  config.scrape_configs = [
    { job_name: 'scraped', static_configs: targetOf(example) },
    {
      job_name: 'pushed',
      static_configs: targetOf(example),
      metric_relabel_configs: [{ ...suffix, regex: '(.*(?:duration|chunk))(_bucket|_sum|_count)' }],
    },
  ];
  prometheus = await startPrometheus(config, { 'spancast.rules.yml': read('prometheus/spancast.rules.yml') });
});

after(async () => {
  await Promise.all([prometheus, alertmanager, example].map((server) => server?.stop()));
  hook.close().closeAllConnections();
});

async function eventually(what, look) {
  const deadline = Date.now() + 90_000;
  for (;;) {
    const found = await look();
    if (found) return found;
    assert.ok(Date.now() < deadline, `${what}\n${example.log()}`);
    await sleep(500);
  }
}

async function valuesOf(query) {
  const response = await fetch(`${prometheus.url}/api/v1/query`, {
    method: 'POST',
    body: new URLSearchParams({ query }),
  });
  const { status, data, error } = await response.json();
  assert.equal(status, 'success', `${query}: ${error}`);
  return data.result.map(({ value }) => Number(value[1]));
}

test('promtool accepts the configuration, and the rules pass their tests', async () => {
  const { promtool } = await prometheusTools();
  const cwd = deployed('prometheus');
  assert.match(await run(promtool, ['check', 'config', 'prometheus.yml'], { cwd }), /SUCCESS: 8 rules found/);
  assert.match(await run(promtool, ['test', 'rules', 'spancast.rules.test.yml'], { cwd }), /SUCCESS/);
  for (const { alert } of parse(read('prometheus/spancast.rules.yml')).groups[0].rules) {
    assert.ok(read('prometheus/spancast.rules.test.yml').includes(`alertname: ${alert}\n`), `${alert} has no test`);
  }
});

test("a tenant's spent budget goes through Alertmanager to a webhook", async () => {
  const spent = await eventually('No alert came.', () =>
    received.find(({ labels }) => labels.alertname === 'SpancastBudgetSpent'),
  );
  assert.deepEqual(
    [spent.status, spent.labels.spancast_budget_name, spent.annotations.summary],
    ['firing', 'plan', 'The budget plan is exhausted, and refuses calls.'],
  );
});

test('every query of the dashboard gives numbers, under either naming', async () => {
  const { panels, templating } = JSON.parse(read('grafana/dashboards/spancast.json'));
  const queries = panels.flatMap(({ title, targets = [] }) => targets.map(({ expr }) => ({ title, expr })));
  const promql = queries.filter(({ expr }) => expr);
  assert.ok(promql.length >= 25);
  // Nothing in the example is unpriced or lost, and a budget that is spent burns no more.
  const mayBeZero = /no price|Spans lost|burn/;
  for (const job of ['scraped', 'pushed']) {
    for (const { title, expr } of promql) {
      const query = expr.replaceAll('$job', job).replace(/\$__(rate_interval|range)/g, '5m');
      await eventually(`"${title}" has no data: ${query}`, async () =>
        (await valuesOf(query)).some((value) => value > 0 || (value === 0 && mayBeZero.test(title))),
      );
    }
  }
  assert.ok((await valuesOf('gen_ai_client_inference_duration_seconds_count{job="pushed"}')).length > 0);
  const [, series] = templating.list.find(({ name }) => name === 'job').query.match(/^label_values\((\w+), job\)$/);
  assert.equal((await valuesOf(`count by (job) (${series})`)).length, 2);
});

test('every series that a rule selects is one that the example has', async () => {
  const { rules } = parse(read('prometheus/spancast.rules.yml')).groups[0];
  const selectors = rules.flatMap(({ expr }) => expr.match(/(?<=\()spancast_\w+(\{[^}]*\})?(?=\[|\)(?! \())/g));
  assert.ok(new Set(selectors).size >= 10);
  for (const selector of new Set(selectors)) {
    await eventually(`No ${selector}`, async () => (await valuesOf(selector)).length > 0);
  }
});
