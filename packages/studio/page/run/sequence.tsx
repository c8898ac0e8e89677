// Who said what to whom, from top to bottom.
import type { HTMLAttributes, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Arrow, RunView } from '../../src/shapes.js';
import { Marked } from '../parts/hits.js';
import { Rows } from '../parts/rows.js';
import { Empty } from '../parts/states.js';
import { oneLine } from '../wording.js';
import type { Choosing } from './tree.js';

const ROW_PX = 40;
const MIN_LANE_PX = 84;

export function Sequence({
  view: { lanes, arrows },
  chosen,
  words,
  onChoose,
  onOpen,
}: Choosing & { view: RunView }): VNode {
  // A step has an arrow there and one back.
  const [last, setLast] = useState(-1);

  const active = arrows[last]?.stepId === chosen ? last : arrows.findIndex(({ stepId }) => stepId === chosen);
  const box = useRef<HTMLDivElement>(null);
  // Where the lanes are wider than the screen, the chosen arrow is brought into view.
  useLayoutEffect(() => {
    const [rows, arrow] = [box.current?.firstElementChild, arrows[active]];
    if (rows && arrow)
      rows.scrollLeft = ((arrow.from + arrow.to + 1) / 2 / lanes.length) * rows.scrollWidth - rows.clientWidth / 2;
  }, [active]);
  if (arrows.length === 0) return <Empty icon="message" title="No agent, tool or model took part" />;
  const share = (lane: number): string => `${(lane / lanes.length) * 100}%`;

  function row(index: number): HTMLAttributes<HTMLDivElement> {
    const { type, from, to, label, text, tone } = arrows[index] as Arrow;
    const [left, right] = [Math.min(from, to), Math.max(from, to)];
    // The words take the side that has more room.
    const room =
      left + right < lanes.length ? { left: share(left + 0.5) } : { right: share(lanes.length - right - 0.5) };
    return {
      class: `arrow ${type} ${tone} ${from === to ? 'self' : from < to ? 'forth' : 'back'}`,
      children: (
        <>
          <span class="unseen">{oneLine(from === to ? `${lanes[from]}:` : `${lanes[from]} to ${lanes[to]}:`)} </span>
          <i style={{ left: share(left + 0.5), width: share(right - left) }} />
          <span class="words" style={{ ...room, maxWidth: share(Math.max(lanes.length - left, right + 1) - 0.6) }}>
            {label && <b>{oneLine(label)} </b>}
            <bdi>
              <Marked text={oneLine(text)} words={words} />
            </bdi>
          </span>
        </>
      ),
    };
  }

  const header = (
    <div class="lanes">
      {lanes.map((lane) => (
        <bdi key={lane} title={oneLine(lane)}>
          {oneLine(lane)}
        </bdi>
      ))}
    </div>
  );
  return (
    <div ref={box} class="sequence" style={{ '--lane': share(1) }}>
      <Rows
        {...{ label: 'Sequence', kind: 'listbox', count: arrows.length, rowPx: ROW_PX, active, header, row }}
        minWidthPx={lanes.length * MIN_LANE_PX}
        keys={{ Enter: () => chosen && onOpen(chosen) }}
        onChoose={(index, move) => {
          setLast(index);
          onChoose((arrows[index] as Arrow).stepId, move);
        }}
      />
    </div>
  );
}
