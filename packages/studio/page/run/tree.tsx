// The steps as a tree, each with its bar in time.
import type { HTMLAttributes, VNode } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import type { StepRow } from '../../src/shapes.js';
import { Tokens } from '../parts/facts.js';
import { Marked } from '../parts/hits.js';
import { Icon } from '../parts/icon.js';
import { Rows } from '../parts/rows.js';
import type { Move } from '../place.js';
import { duration, oneLine } from '../wording.js';

const ROW_PX = 28;
const INDENT_PX = 14;
const MAX_INDENT = 12;

export interface Choosing {
  readonly chosen: string | undefined;
  readonly words: readonly string[];
  onChoose(id: string, move: Move): void;
  onOpen(id: string): void;
}

interface TreeProps extends Choosing {
  readonly steps: readonly StepRow[];
  /** The suspects, or the steps that changed. */
  readonly marked: ReadonlySet<string>;
  readonly isCritical?: boolean;
}

/** The outermost first. */
export function ancestorsOf(steps: readonly StepRow[], id: string | undefined): StepRow[] {
  const found: StepRow[] = [];
  let at = steps.findIndex((step) => step.id === id);
  for (let depth = steps[at]?.depth ?? 0; depth > 0 && at >= 0; at--) {
    const step = steps[at] as StepRow;
    if (step.depth >= depth) continue;
    found.push(step);
    depth = step.depth;
  }
  return found.reverse();
}

function unfolded(steps: readonly StepRow[], folds: ReadonlySet<string>): StepRow[] {
  let hiddenBelow = Number.POSITIVE_INFINITY;
  return steps.filter(({ id, depth }) => {
    if (depth > hiddenBelow) return false;
    hiddenBelow = folds.has(id) ? depth : Number.POSITIVE_INFINITY;
    return true;
  });
}

export function Tree({ steps, marked, isCritical, chosen, words, onChoose, onOpen }: TreeProps): VNode {
  const [folds, setFolds] = useState<ReadonlySet<string>>(new Set());
  const shown = useMemo(
    () => unfolded(steps, folds).filter(({ critical }) => critical || !isCritical),
    [steps, folds, isCritical],
  );
  const parents = useMemo(() => new Set(steps.filter(({ depth }, at) => (steps[at + 1]?.depth ?? 0) > depth)), [steps]);
  const totalMs = useMemo(
    () => steps.reduce((most, step) => Math.max(most, step.atMs + step.durationMs), 0.001),
    [steps],
  );
  const active = shown.findIndex(({ id }) => id === chosen);
  const current = shown[active];

  // A link or a search may lead into a folded step.
  useLayoutEffect(() => {
    const above = new Set(ancestorsOf(steps, chosen).map(({ id }) => id));
    if ([...folds].some((id) => above.has(id))) setFolds(new Set([...folds].filter((id) => !above.has(id))));
  }, [chosen]);

  const toggle = (id: string): void =>
    setFolds(new Set(folds.has(id) ? [...folds].filter((one) => one !== id) : [...folds, id]));
  const keys = current && {
    Enter: () => onOpen(current.id),
    ArrowRight: () => folds.has(current.id) && toggle(current.id),
    ArrowLeft: () =>
      parents.has(current) && !folds.has(current.id)
        ? toggle(current.id)
        : onChoose((ancestorsOf(steps, chosen).at(-1) ?? current).id, 'replace'),
  };

  function row(index: number): HTMLAttributes<HTMLDivElement> {
    const step = shown[index] as StepRow;
    const { id, depth, kind, status, title, notes, atMs, durationMs } = step;
    const isParent = parents.has(step);
    const fold: HTMLAttributes<HTMLSpanElement> = { onClick: isParent ? () => toggle(id) : undefined };
    return {
      class: `step kind-${kind} is-${status} ${marked.has(id) ? 'marked' : ''}`,
      'aria-level': depth + 1,
      'aria-expanded': isParent ? !folds.has(id) : undefined,
      children: (
        <>
          <span class="label" style={{ paddingLeft: `${Math.min(depth, MAX_INDENT) * INDENT_PX}px` }}>
            <span class="fold" {...fold}>
              {isParent && <Icon name="right" />}
            </span>
            <Icon name={status === 'running' ? status : kind} />
            <bdi class="name">
              <Marked text={oneLine(title)} words={words} />
            </bdi>
            <span class="notes">
              {notes.map(({ tone, text }) => (
                <bdi key={text} class={tone}>
                  <Marked text={oneLine(text)} words={words} />{' '}
                </bdi>
              ))}
            </span>
          </span>
          <span class="number tokens">{step.tokens > 0 && <Tokens of={step} />}</span>
          <span class="number">{duration(durationMs)}</span>
          <span class="track">
            <i style={{ left: `${(atMs / totalMs) * 100}%`, width: `${(durationMs / totalMs) * 100}%` }} />
          </span>
        </>
      ),
    };
  }

  const header = (
    <div class="step">
      <span class="label">Step</span>
      <span class="number tokens">Tokens</span>
      <span class="number">Time</span>
      <span class="track axis">
        <span>0</span>
        <span>{duration(totalMs)}</span>
      </span>
    </div>
  );
  return (
    <Rows
      {...{ label: 'Timeline', kind: 'tree', count: shown.length, rowPx: ROW_PX, active, header, keys, row }}
      onChoose={(index, move) => onChoose((shown[index] as StepRow).id, move)}
    />
  );
}
