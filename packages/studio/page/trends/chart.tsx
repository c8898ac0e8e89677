// One measure over time. A point leads to its runs, by pointer or by keyboard.
import type { HTMLAttributes, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Series, Trends } from '../../src/shapes.js';
import { press } from '../keys.js';
import { clock, day, oneLine, plural } from '../wording.js';
import { AXIS, colourOf, GRID } from './colours.js';

const HEIGHT_PX = 190;
/** With more periods, only the points that stand alone are drawn. */
const MAX_DOTS = 45;

export interface Measure {
  readonly title: string;
  value(figures: Series['total']): number | undefined;
  text(value: number): string;
  /** For the axis, where that takes fewer digits. */
  tick?(value: number): string;
}

type Point = readonly [series: number, time: number];
type Lines = readonly (number | null)[][];

interface ChartProps {
  readonly trends: Trends;
  readonly measure: Measure;
  onOpen(series: Series, period: Trends['times'][number]): void;
}

/** Of the periods that have a point the nearest, and in it the nearest line. */
function nearest(plot: uPlot, lines: Lines, { offsetX, offsetY }: MouseEvent): Point | undefined {
  let [best, least]: [Point | undefined, number] = [undefined, Number.POSITIVE_INFINITY];
  for (const [series, line] of lines.entries()) {
    for (const [time, value] of line.entries()) {
      if (value === null) continue;
      const across = Math.abs(plot.valToPos(plot.data[0][time] as number, 'x') - offsetX);
      const distance = across * HEIGHT_PX + Math.abs(plot.valToPos(value, 'y') - offsetY);
      if (distance < least) [best, least] = [[series, time], distance];
    }
  }
  return best;
}

function optionsOf(
  { period, times }: Trends,
  lines: Lines,
  { text, tick = text }: Measure,
  width: number,
): uPlot.Options {
  const axis = { stroke: AXIS, font: `11px ${getComputedStyle(document.body).fontFamily}`, ticks: { show: false } };
  const [first = 0, end = 0] = [times[0]?.[0], times[0]?.[1]];
  const half = (end - first) / 2;
  const label = (ms: number): string => (period === 'day' || clock(ms) === '00:00' ? day(ms) : clock(ms));
  const steps = period === 'day' ? [24, 48, 96, 168, 336, 720, 2160, 8760] : [1, 2, 3, 6, 12, 24];
  return {
    ...{ width, height: HEIGHT_PX, ms: 1, padding: [10, 14, 0, 0], legend: { show: false }, cursor: { show: false } },
    scales: {
      x: { range: [first - half, (times.at(-1)?.[0] ?? 0) + half] },
      y: { range: (_plot, _least, most) => [0, most > 0 ? most * 1.08 : 1] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 64,
        grid: { show: false },
        incrs: steps.map((hours) => hours * 3_600_000),
        values: (_plot, ticks) => ticks.map(label),
      },
      { ...axis, size: 64, space: 36, grid: { stroke: GRID, width: 1 }, values: (_plot, ticks) => ticks.map(tick) },
    ],
    series: [
      {},
      ...lines.map((line, at): uPlot.Series => {
        const dots = line.flatMap((_, time) =>
          times.length <= MAX_DOTS || (line[time - 1] ?? line[time + 1] ?? null) === null ? [time] : [],
        );
        const stroke = colourOf(at);
        return {
          stroke,
          width: 1.5,
          fill: lines.length === 1 ? `${stroke}18` : undefined,
          points: { show: true, size: 4, fill: stroke, filter: dots },
        };
      }),
    ],
  };
}

export function Chart({ trends, measure, onOpen }: ChartProps): VNode {
  const { series, times, period } = trends;
  const [box, plot] = [useRef<HTMLDivElement>(null), useRef<uPlot>(null)];
  const [point, setPoint] = useState<Point>();
  const lines = series.map(({ points }) => points.map((figures) => (figures && measure.value(figures)) ?? null));
  const open = (at: Point | undefined): void =>
    at && onOpen(series[at[0]] as Series, times[at[1]] as Trends['times'][number]);
  const latest = useRef(open);
  latest.current = open;

  useLayoutEffect(() => {
    const element = box.current as HTMLElement;
    const drawn = new uPlot(
      optionsOf(trends, lines, measure, element.clientWidth),
      [times.map(([since]) => since), ...lines],
      element,
    );
    const sizes = new ResizeObserver(() => drawn.setSize({ width: element.clientWidth, height: HEIGHT_PX }));
    sizes.observe(element);
    drawn.over.onmousemove = (event) => setPoint(nearest(drawn, lines, event));
    drawn.over.onmouseleave = () => setPoint(undefined);
    drawn.over.onclick = (event) => latest.current(nearest(drawn, lines, event));
    plot.current = drawn;
    return () => {
      sizes.disconnect();
      drawn.destroy();
    };
  }, [JSON.stringify([times, lines])]);

  const all = lines.flatMap((line, at) => line.flatMap((value, time): Point[] => (value === null ? [] : [[at, time]])));
  const [line = -1, time = -1] = point ?? [];
  const move = (next: Point | undefined) => (): void => setPoint(next ?? point ?? all.at(-1));
  const keys = {
    ArrowLeft: move(all.findLast(([s, t]) => s === line && t < time)),
    ArrowRight: move(all.find(([s, t]) => s === line && t > time)),
    ArrowUp: move(all.findLast(([s, t]) => t === time && s < line)),
    ArrowDown: move(all.find(([s, t]) => t === time && s > line)),
    Enter: () => open(point),
  };
  const control: HTMLAttributes<HTMLDivElement> = {
    ...{
      role: 'application',
      tabIndex: 0,
      'aria-label': `${measure.title}. The arrow keys choose a point, and Enter opens its runs.`,
    },
    onKeyDown: (event) => press(keys, event),
    onFocus: () => setPoint(point ?? all.findLast(([s]) => s === all[0]?.[0])),
    onBlur: () => setPoint(undefined),
  };
  const [value, since, drawn] = [lines[line]?.[time] ?? undefined, times[time]?.[0], plot.current];
  const isShown = value !== undefined && since !== undefined && drawn !== null;
  return (
    <figure class="card chart">
      <figcaption>
        <h2>{oneLine(measure.title)}</h2>
        <output>
          {isShown && (
            <>
              <b>{measure.text(value)}</b> {series.length > 1 && <bdi>{oneLine(series[line]?.name ?? '')} · </bdi>}
              {day(since)}
              {period === 'hour' && `, ${clock(since)}`} · {plural(series[line]?.points[time]?.runs ?? 0, 'run')}
            </>
          )}
        </output>
      </figcaption>
      <div class="plot" {...control}>
        <div ref={box} />
        {all.length === 0 && <p class="quiet">Not known for these runs</p>}
        {isShown && (
          <i
            class="dot"
            style={{
              left: `${drawn.over.offsetLeft + drawn.valToPos(since, 'x')}px`,
              top: `${drawn.over.offsetTop + drawn.valToPos(value, 'y')}px`,
              background: colourOf(line),
            }}
          />
        )}
      </div>
    </figure>
  );
}
