import type { Builder } from '@grafana/grafana-foundation-sdk/cog';
import { StackingConfigBuilder, StackingMode } from '@grafana/grafana-foundation-sdk/common';
import * as grafana from '@grafana/grafana-foundation-sdk/dashboard';
import * as prometheus from '@grafana/grafana-foundation-sdk/prometheus';
import * as stat from '@grafana/grafana-foundation-sdk/stat';
import * as table from '@grafana/grafana-foundation-sdk/table';
import * as tempo from '@grafana/grafana-foundation-sdk/tempo';
import * as timeseries from '@grafana/grafana-foundation-sdk/timeseries';
import { ATTR, EVENT, METRIC, type MetricSpec } from '../../sdk/src/internal.js';
import { L, select, sum } from './promql.js';

type Panel = Builder<grafana.Panel>;

const source = (type: string): { type: string; uid: string } => ({ type, uid: `\${${type}}` });
const JOB = 'job=~"$job"';
const DOLLARS = 'currencyUSD';
const SHARE = 'percentunit';

const of = (spec: MetricSpec, ...matchers: string[]): string => select(spec, JOB, ...matchers);
const rate = (by: string[], series: string): string => sum(by, `rate(${series}[$__rate_interval])`);
const total = (series: string): string => sum([], `increase(${series}[$__range])`);
const perBudget = (inner: string): string => `max by (${L.budget}) (${inner})`;
const legend = (by: string[]): string => by.map((label) => `{{${label}}}`).join(' ');

/** A part that has no series yet is a share of 0, not "no data". */
const share = (part: string, whole: string): string => `(${part} or ${whole} * 0) / ${whole}`;

function query(expr: string, refId = 'A'): prometheus.DataqueryBuilder {
  return new prometheus.DataqueryBuilder().refId(refId).datasource(source('prometheus')).expr(expr);
}

function figure(title: string, description: string, unit: string, expr: string): Panel {
  return new stat.PanelBuilder()
    .title(title)
    .description(description)
    .unit(unit)
    .colorScheme(new grafana.FieldColorBuilder().mode(grafana.FieldColorModeId.Fixed).fixedColor('text'))
    .span(4)
    .height(4)
    .datasource(source('prometheus'))
    .withTarget(query(expr).instant());
}

function graph(title: string, unit: string, ...lines: [expr: string, legend: string][]): timeseries.PanelBuilder {
  return new timeseries.PanelBuilder()
    .title(title)
    .unit(unit)
    .min(0)
    .span(8)
    .height(8)
    .datasource(source('prometheus'))
    .targets(lines.map(([expr, name], index) => query(expr, 'ABC'[index]).range().legendFormat(name)));
}

/** A counter's rate for each `seconds`, stacked by labels. */
function flow(
  title: string,
  unit: string,
  seconds: number,
  spec: MetricSpec,
  ...by: string[]
): timeseries.PanelBuilder {
  return graph(title, unit, [`${rate(by, of(spec))} * ${seconds}`, legend(by)])
    .fillOpacity(30)
    .stacking(new StackingConfigBuilder().mode(StackingMode.Normal));
}

function latency(title: string, spec: MetricSpec, by: string): Panel {
  const quantile = (percent: number): [string, string] => [
    `histogram_quantile(${percent / 100}, ${rate(['le', by], of(spec))})`,
    `${legend([by])} p${percent}`,
  ];
  return graph(title, 's', quantile(50), quantile(95));
}

function traces(title: string, traceql: string): Panel {
  const search = new tempo.DataqueryBuilder()
    .refId('A')
    .datasource(source('tempo'))
    .queryType('traceql')
    .query(traceql)
    .tableType(tempo.SearchTableType.Traces)
    .limit(20);
  return new table.PanelBuilder().title(title).span(12).height(9).datasource(source('tempo')).withTarget(search);
}

const tokens = of(METRIC.tokens);
const tokensFor = (purpose: string): string => of(METRIC.tokens, `${L.purpose}="${purpose}"`);
const passed = of(METRIC.reviews, `${L.passed}="true"`);
const runsThat = (outcome: string): string => of(METRIC.runs, `${L.outcome}="${outcome}"`);
// Unquoted, a name that begins with "span" is a syntax error to Grafana's parser.
const field = (name: string): string => `span."${name}"`;
const root = `${field(ATTR.runRoot)} = true`;

function rows(): Record<string, Panel[]> {
  return {
    'In this time range': [
      figure('Cost', 'Calls whose price is unknown are not in it.', DOLLARS, total(of(METRIC.cost))),
      figure('Tokens', 'Input and output.', 'short', total(tokens)),
      figure(
        'Coordination share',
        'Tokens spent on supervising, reviewing and deciding.',
        SHARE,
        share(total(tokensFor('coordination')), total(tokens)),
      ),
      figure('Review pass rate', 'All layers.', SHARE, share(total(passed), total(of(METRIC.reviews)))),
      figure(
        'Degraded runs',
        'Runs that ended in a fallback result.',
        SHARE,
        share(total(runsThat('degraded')), total(of(METRIC.runs))),
      ),
      figure(
        'Calls with no price',
        'Set their prices with configure({ prices }).',
        'short',
        `${total(of(METRIC.unpriced))} or ${total(of(METRIC.calls))} * 0`,
      ),
    ],
    'Tokens and cost': [
      flow('Cost an hour, by agent', DOLLARS, 3600, METRIC.cost, L.agent),
      flow('Cost an hour, by model', DOLLARS, 3600, METRIC.cost, L.model),
      graph(
        'Share of tokens that is not work',
        SHARE,
        [share(rate([], tokensFor('coordination')), rate([], tokens)), 'coordination'],
        [share(rate([], tokensFor('retry')), rate([], tokens)), 'retry'],
      ),
      flow('Tokens a minute, by agent', 'short', 60, METRIC.tokens, L.agent),
      flow('Tokens a minute, by model', 'short', 60, METRIC.tokens, L.model, L.direction),
      flow('Calls a minute: live, cached and replayed', 'short', 60, METRIC.calls, L.source),
    ],
    Budgets: [
      graph('Budget used (per tenant: the highest)', SHARE, [perBudget(of(METRIC.budgetUsed)), legend([L.budget])]),
      graph('Budget burn: share of the limit an hour', SHARE, [
        `clamp_min(${perBudget(`deriv(${of(METRIC.budgetUsed)}[10m])`)}, 0) * 3600`,
        legend([L.budget]),
      ]),
      flow('Calls refused a minute', 'short', 60, METRIC.budgetRefusals, L.budget),
    ],
    Latency: [
      latency('Model calls', METRIC.callDuration, L.model),
      latency('Time to first text', METRIC.firstChunk, L.model),
      latency('Agents and workflows', METRIC.agentDuration, L.agent),
    ],
    Quality: [
      graph('Review pass rate, by layer', SHARE, [
        share(rate([L.layer], passed), rate([L.layer], of(METRIC.reviews))),
        legend([L.layer]),
      ]).span(6),
      flow('Retries a minute', 'short', 60, METRIC.retries, L.errorType).span(6),
      flow('Runs a minute', 'short', 60, METRIC.runs, L.outcome).span(6),
      flow('Spans lost a minute', 'short', 60, METRIC.spansDropped, L.reason).span(6),
    ],
    Traces: [
      traces('Failed and degraded runs', `{ ${root} && ${field(ATTR.outcome)} =~ "failed|degraded" }`),
      traces('Runs over 10 cents', `{ ${root} && ${field(ATTR.totalUsd)} > 0.1 } | select(${field(ATTR.totalUsd)})`),
      traces('Budget alerts', `{ event:name = "${EVENT.budgetAlert}" } | select(${field(ATTR.tenant)})`),
      traces('Rejected work', `{ ${field(ATTR.reviewPassed)} = false } | select(${field(ATTR.reviewSubject)})`),
    ],
  };
}

export function dashboard(): grafana.Dashboard {
  const builder = new grafana.DashboardBuilder('Spancast')
    .uid('spancast')
    .tags(['spancast', 'llm'])
    .time({ from: 'now-6h', to: 'now' })
    .refresh('1m')
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .withVariable(new grafana.DatasourceVariableBuilder('prometheus').label('Metrics').type('prometheus'))
    .withVariable(new grafana.DatasourceVariableBuilder('tempo').label('Traces').type('tempo'))
    .withVariable(
      new grafana.QueryVariableBuilder('job')
        .label('Service')
        .datasource(source('prometheus'))
        .query(`label_values(${select(METRIC.calls)}, job)`)
        .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
        .multi(true)
        .includeAll(true)
        .allValue('.*')
        .current({ text: 'All', value: '$__all' }),
    );
  for (const [title, panels] of Object.entries(rows())) {
    builder.withRow(new grafana.RowBuilder(title));
    for (const panel of panels) builder.withPanel(panel);
  }
  const built = builder.build();
  for (const [index, panel] of (built.panels ?? []).entries()) panel.id = index + 1;
  return built;
}
