// Cost, failures, latency and scores over time.
import type { VNode } from 'preact';
import type { Series, Trends } from '../../src/shapes.js';
import { useAnswer } from '../api.js';
import { useTitle } from '../keys.js';
import { Choice, Figure } from '../parts/facts.js';
import { Awaited } from '../parts/states.js';
import { change, go, href, type Params } from '../place.js';
import { Filters, filtersOf, queryOf } from '../runs/filters.js';
import { NoRuns } from '../runs/runs.js';
import { count, dollars, duration, oneLine, scoreText } from '../wording.js';
import { Chart, type Measure } from './chart.js';
import { colourOf } from './colours.js';

const GROUPS = ['agent', 'role', 'version', 'model', 'tenant'] as const;
const MAX_SCORES = 6;

const share = (value: number): string => `${Number((value * 100).toPrecision(3))}%`;

function measuresOf({ unit, total }: Trends): (Measure & { filter?: Params })[] {
  const scores = total.scores.toSorted((a, b) => b.runs - a.runs).slice(0, MAX_SCORES);
  return [
    {
      title: 'Runs',
      value: ({ runs }) => runs,
      text: count,
      tick: (value) => (Number.isInteger(value) ? count(value) : ''),
    },
    {
      title: total.usd === undefined ? 'Known cost' : 'Cost',
      value: ({ usd, pricedUsd }) => usd ?? (pricedUsd || undefined),
      text: dollars,
      tick: (usd) => `$${Number(usd.toPrecision(3))}`,
    },
    { title: `Failed ${unit}s`, value: ({ failed, count }) => (count > 0 ? failed / count : undefined), text: share },
    { title: 'Latency, p50', value: ({ p50Ms }) => p50Ms, text: duration },
    { title: 'Latency, p95', value: ({ p95Ms }) => p95Ms, text: duration },
    ...scores.map(({ name }) => ({
      title: `Score: ${name}`,
      value: ({ scores }: Series['total']) => scores.find((score) => score.name === name)?.mean,
      text: scoreText,
      filter: { score: name },
    })),
  ];
}

function textOf({ value, text }: Measure, figures: Series['total']): string {
  const found = value(figures);
  return found === undefined ? '–' : text(found);
}

function Board({ trends, params }: { trends: Trends; params: Params }): VNode {
  const { series, total, others } = trends;
  const measures = measuresOf(trends);
  const runsOf = ({ filter }: Series, more?: Params): string =>
    href('runs', { ...more, ...filtersOf(params), ...filter });
  function open(one: Series, [since, until]: Trends['times'][number], filter: Params | undefined): void {
    const period = {
      since: new Date(Math.max(since, trends.sinceMs ?? since)).toISOString(),
      until: new Date(until).toISOString(),
    };
    go(runsOf({ ...one, filter: { ...one.filter, ...period } }, filter));
  }
  return (
    <>
      {params.by === undefined ? (
        <dl class="figures large card">
          {measures.map((measure) => (
            <Figure key={measure.title} name={oneLine(measure.title)}>
              {textOf(measure, total)}
            </Figure>
          ))}
        </dl>
      ) : (
        <div class="card legend">
          <table class="table" aria-label="Totals">
            <thead>
              <tr>
                <th class="capital">{params.by}</th>
                {measures.map(({ title }) => (
                  <th key={title} class="number">
                    {oneLine(title)}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {series.map((one, at) => (
                <tr key={one.name}>
                  <td>
                    <i class="swatch" style={{ background: colourOf(at) }} />{' '}
                    <a href={runsOf(one)}>{oneLine(one.name)}</a>
                  </td>
                  {measures.map((measure) => (
                    <td key={measure.title} class="number">
                      {textOf(measure, one.total)}
                    </td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
          {others > 0 && <p class="quiet">And {count(others)} more, which a filter brings into view.</p>}
        </div>
      )}
      <div class="charts">
        {measures.map((measure) => (
          <Chart
            key={measure.title}
            trends={trends}
            measure={measure}
            onOpen={(one, period) => open(one, period, measure.filter)}
          />
        ))}
      </div>
    </>
  );
}

export function TrendsPage({ params }: { params: Params }): VNode {
  const by = GROUPS.find((group) => group === params.by);
  const answer = useAnswer('trends', { ...queryOf(params), by }, () => true);
  useTitle('Trends');
  return (
    <>
      <h1 class="unseen">Trends</h1>
      <Filters params={params} />
      <div class="scroll padded trends" aria-busy={answer.isStale && answer.data !== undefined}>
        <div class="spread">
          <Choice
            label="Group by"
            value={by}
            options={[
              [undefined, 'All'],
              ...GROUPS.map((group) => [group, <span class="capital">{group}</span>] as const),
            ]}
            onChange={(by) => change({ by })}
          />
          {answer.data && <span class="quiet">By the {answer.data.period}. Click a point for its runs.</span>}
        </div>
        {answer.data?.caveats.map((caveat) => (
          <p key={caveat} class="quiet">
            {caveat}
          </p>
        ))}
        <Awaited answer={answer}>
          {(trends) =>
            trends.total.runs === 0 ? (
              <NoRuns isEmpty={Object.keys(filtersOf(params)).length === 0} />
            ) : (
              <Board trends={trends} params={{ ...params, by }} />
            )
          }
        </Awaited>
      </div>
    </>
  );
}
