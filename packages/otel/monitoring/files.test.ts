import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { parser } from '@grafana/lezer-traceql';
import { parse } from 'yaml';
import { METRIC } from '../../sdk/src/telemetry/metric-names.js';
import { dashboard } from './dashboard.js';
import { DEPLOY, generatedFiles } from './files.js';
import { RULES } from './rules.js';

const read = (path) => readFileSync(new URL(path, DEPLOY), 'utf8').replaceAll('\r\n', '\n');
const panels = dashboard().panels.filter(({ type }) => type !== 'row');
const { services, volumes } = parse(read('compose.yml'));

function syntaxErrors(traceql) {
  const nodes = [];
  parser.parse(traceql).iterate({ enter: ({ type }) => void nodes.push(type) });
  return nodes.filter(({ isError }) => isError).length;
}

test('the shipped dashboard and rules are what the code generates', () => {
  for (const [path, text] of Object.entries(generatedFiles())) assert.equal(read(path), text, path);
});

test("the dashboard's TraceQL parses", () => {
  const searches = panels.flatMap(({ targets }) => targets).filter(({ queryType }) => queryType === 'traceql');
  assert.equal(searches.length, 4);
  for (const { query } of searches) {
    assert.equal(syntaxErrors(query), 0, query);
    assert.doesNotMatch(query, /undefined/);
  }
  assert.ok(syntaxErrors('{ span.a == }') > 0);
});

test('panels fit the grid and do not overlap', () => {
  const taken = new Set();
  for (const { title, gridPos } of dashboard().panels) {
    const { x, y, w, h } = gridPos;
    assert.ok(x + w <= 24, title);
    for (let cell = 0; cell < w * h; cell++) {
      const place = `${x + (cell % w)},${y + Math.floor(cell / w)}`;
      assert.ok(!taken.has(place), title);
      taken.add(place);
    }
  }
});

test('compose publishes on localhost alone, and mounts only what is there', () => {
  for (const [name, service] of Object.entries(services)) {
    assert.match(service.image, /:v?\d+\.\d+\.\d+$/);
    for (const port of service.ports ?? []) assert.match(port, /^127\.0\.0\.1:\d+:\d+$/, name);
    for (const [from] of (service.volumes ?? []).map((volume) => volume.split(':'))) {
      assert.ok(from.startsWith('./') ? existsSync(new URL(from, DEPLOY)) : from in volumes, from);
    }
  }
});

test("Tempo can be queried, and keeps prompts whole under the setting's name in its version", () => {
  const { server, distributor } = parse(read('tempo.yml'));
  const [major, minor] = services.tempo.image.split(':')[1].split('.').map(Number);
  const { receivers: _receivers, ...settings } = distributor;
  // Tempo does not start with a name that it does not know.
  assert.deepEqual(settings, major === 2 && minor < 8 ? { max_span_attr_byte: 0 } : { max_attribute_bytes: 0 });
  assert.deepEqual(services.tempo.ports, [`127.0.0.1:3200:${server.http_listen_port}`]);
});

test("every address in the stack's configuration is one of its services", () => {
  const { exporters } = parse(read('collector.yml'));
  const { alerting, scrape_configs } = parse(read('prometheus/prometheus.yml'));
  const { datasources } = parse(read('grafana/provisioning/datasources/spancast.yml'));
  const addresses = [
    ...[exporters['otlphttp/jaeger'], exporters['otlphttp/tempo']].map(({ endpoint }) => endpoint),
    ...[...alerting.alertmanagers, ...scrape_configs].map((one) => `http://${one.static_configs[0].targets[0]}`),
    ...datasources.map(({ url }) => url),
  ];
  for (const address of addresses) assert.ok(new URL(address).hostname in services, address);
});

test('the manual lists every metric and every rule', () => {
  const manual = read('../../../docs/metrics.md');
  for (const name of [...Object.values(METRIC).map((spec) => spec.name), ...RULES.map(({ alert }) => alert)]) {
    assert.ok(manual.includes(`\`${name}\``), name);
  }
});
