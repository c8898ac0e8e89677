// A long list, of which only the rows in view exist. It is one stop for Tab, and the arrow keys move in it.
import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from '@tanstack/virtual-core';
import type { ComponentChildren, HTMLAttributes, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { type Keys, press } from '../keys.js';
import type { Move } from '../place.js';

const HEADER_PX = 30;
const PAGE_ROWS = 15;

interface RowsProps {
  readonly label: string;
  readonly kind: 'tree' | 'listbox';
  readonly count: number;
  readonly rowPx: number;
  readonly minWidthPx?: number;
  /** -1 for none. */
  readonly active: number;
  readonly header: ComponentChildren;
  readonly keys?: Keys;
  row(index: number): HTMLAttributes<HTMLDivElement>;
  onChoose(index: number, move: Move): void;
}

function useWindow(count: number, rowPx: number, scroller: () => Element | null): Virtualizer<Element, Element> {
  const [, redraw] = useState({});
  const options = {
    ...{ count, observeElementRect, observeElementOffset, scrollToFn: elementScroll, getScrollElement: scroller },
    ...{ overscan: 8, paddingStart: HEADER_PX, scrollPaddingStart: HEADER_PX },
    estimateSize: () => rowPx,
    onChange: () => redraw({}),
  };
  const [list] = useState(() => new Virtualizer<Element, Element>(options));
  list.setOptions(options);
  useLayoutEffect(() => list._didMount(), []);
  useLayoutEffect(() => list._willUpdate());
  return list;
}

export function Rows({
  label,
  kind,
  count,
  rowPx,
  minWidthPx = 0,
  active,
  header,
  keys,
  row,
  onChoose,
}: RowsProps): VNode {
  const [id, scroller] = [useId(), useRef<HTMLDivElement>(null)];
  const before = useRef(-1);
  const list = useWindow(count, rowPx, () => scroller.current);
  useLayoutEffect(() => {
    // A step to the next row scrolls by one, and a jump shows what is around its row.
    const isNear = Math.abs(active - before.current) < 2;
    const { scrollTop = 0, clientHeight = 0 } = scroller.current ?? {};
    const isSeen = active * rowPx >= scrollTop && HEADER_PX + (active + 1) * rowPx <= scrollTop + clientHeight;
    if (active >= 0 && !isSeen) list.scrollToIndex(active, { align: isNear ? 'auto' : 'center' });
    before.current = active;
  }, [active]);

  const by = (rows: number) => (): void => onChoose(Math.max(0, Math.min(count - 1, active + rows)), 'replace');
  const moves: Keys = {
    ...{ ArrowDown: by(1), j: by(1), ArrowUp: by(-1), k: by(-1) },
    ...{ PageDown: by(PAGE_ROWS), PageUp: by(-PAGE_ROWS), End: by(count), Home: by(-count) },
  };
  const box: HTMLAttributes<HTMLDivElement> = {
    ...{ role: kind, tabIndex: 0, 'aria-label': label },
    'aria-activedescendant': active < 0 ? undefined : `${id}-${active}`,
    onKeyDown: (event) => count > 0 && press({ ...moves, ...keys }, event),
  };
  return (
    <div ref={scroller} class="rows" {...box}>
      <div style={{ height: `${list.getTotalSize()}px`, minWidth: `${minWidthPx}px` }}>
        <div class="rows-header" aria-hidden="true">
          {header}
        </div>
        {list.getVirtualItems().map(({ index, start }) => {
          const item: HTMLAttributes<HTMLDivElement> = {
            ...{
              id: `${id}-${index}`,
              role: kind === 'tree' ? 'treeitem' : 'option',
              'aria-selected': index === active,
            },
            style: { top: `${start}px`, height: `${rowPx}px` },
            onClick: () => onChoose(index, 'push'),
          };
          return <div key={index} {...item} {...row(index)} />;
        })}
      </div>
    </div>
  );
}
