// One run: its steps on the left, and the chosen one's texts on the right.
import type { VNode } from 'preact';
import { useLayoutEffect, useMemo } from 'preact/hooks';
import type { RunView } from '../../src/shapes.js';
import { useAnswer } from '../api.js';
import { useKeys, useTitle } from '../keys.js';
import { Choice } from '../parts/facts.js';
import { wordsIn } from '../parts/hits.js';
import { Awaited, Empty } from '../parts/states.js';
import { change, type Move, type Params } from '../place.js';
import { oneLine } from '../wording.js';
import { Costs } from './costs.js';
import { Find, useHits } from './find.js';
import { ForkForm } from './fork.js';
import { Heading } from './heading.js';
import { Reading } from './reading.js';
import { Sequence } from './sequence.js';
import { FirstSuspect, isMajor, Suspects } from './suspects.js';
import { Tree } from './tree.js';

const TABS = ['timeline', 'sequence', 'cost', 'suspects'];
/** The spans around a run, and its scores, may come after its end. */
const SETTLED_MS = 60_000;

const focus = (selector: string): void => document.querySelector<HTMLElement>(selector)?.focus();

function choose(step: string, move: Move = 'push'): void {
  change({ step, fork: undefined }, move);
  // On a phone the pane is below the steps.
  if (move === 'push') document.querySelector('.pane')?.scrollIntoView({ block: 'nearest', behavior: 'smooth' });
}

export function RunScreen({ view, params, reload }: { view: RunView; params: Params; reload?: () => void }): VNode {
  const { run, steps, suspects } = view;
  const tab = TABS.find((name) => name === params.tab) ?? 'timeline';
  const words = useMemo(() => wordsIn(params.find), [params.find]);
  const hits = useHits(view, words);
  const suspected = useMemo(() => new Set(suspects.filter(isMajor).map(({ spanId }) => spanId)), [suspects]);
  const wanted = [params.step, hits[0], ...suspected, steps.findLast(({ status }) => status === 'waiting')?.id];
  const step = wanted.map((id) => id && steps.find((one) => one.id === id)).find(Boolean) || steps[0];
  const isWide = params.wide !== undefined;

  useTitle(`${oneLine(run.name)} · ${run.id.slice(0, 8)}`);
  useKeys({
    ...Object.fromEntries(TABS.map((name, at) => [at + 1, () => change({ tab: name })])),
    w: () => change({ wide: isWide ? undefined : '1' }),
    f: reload && (() => change({ step: step?.id, fork: step?.editable ? 'step' : 'run' })),
    Escape: () => (isWide ? change({ wide: undefined }) : focus('.rows')),
  });
  useLayoutEffect(() => {
    if (!params.fork)
      document.querySelector<HTMLElement>(isWide ? '.pane .scroll' : '.rows')?.focus({ preventScroll: true });
  }, [tab, isWide, params.fork]);

  if (!step) return <Empty icon="search" title="This trace has no steps" />;
  const shared = { chosen: step.id, words, onChoose: choose, onOpen: () => focus('.pane .scroll') };
  return (
    <>
      <Heading view={view} reload={reload} />
      <div class={`split ${isWide ? 'wide' : ''}`}>
        <section class="steps" aria-label="Steps">
          {tab !== 'suspects' && <FirstSuspect suspects={suspects} onChoose={choose} />}
          <div class="toolbar">
            <Choice
              label="View"
              look="tabs"
              value={tab}
              onChange={(name) => change({ tab: name })}
              options={[
                ['timeline', 'Timeline'],
                ['sequence', 'Sequence'],
                ['cost', 'Cost'],
                ['suspects', <>Suspects{suspects.length > 0 && <span class="chip">{suspects.length}</span>}</>],
              ]}
            />
            <Find query={params.find} hits={hits} chosen={step.id} />
          </div>
          {tab === 'timeline' && (
            <Tree steps={steps} marked={suspected} isCritical={params.critical !== undefined} {...shared} />
          )}
          {tab === 'timeline' && (
            <label class="check foot">
              <input
                type="checkbox"
                checked={params.critical !== undefined}
                onChange={({ currentTarget }) => change({ critical: currentTarget.checked ? '1' : undefined })}
              />
              Critical path only
            </label>
          )}
          {tab === 'sequence' && <Sequence view={view} {...shared} />}
          {tab === 'cost' && <Costs costs={view.costs} by={params.by} />}
          {tab === 'suspects' && <Suspects view={view} onChoose={choose} />}
        </section>
        {params.fork && reload ? (
          <ForkForm key={`${params.fork} ${step.id}`} view={view} step={params.fork === 'step' ? step : undefined} />
        ) : (
          <Reading key={step.id} view={view} step={step} words={words} isWide={isWide} />
        )}
      </div>
    </>
  );
}

function mayChange(view: RunView | undefined): boolean {
  if (!view) return false;
  const { outcome, startMs, durationMs } = view.run;
  return ['running', 'waiting', 'unfinished'].includes(outcome) || Date.now() < startMs + durationMs + SETTLED_MS;
}

export function RunPage({ params }: { params: Params }): VNode {
  const answer = useAnswer('run', { id: params.id ?? 'latest' }, mayChange);
  return (
    <Awaited answer={answer}>{(view) => <RunScreen view={view} params={params} reload={answer.reload} />}</Awaited>
  );
}
