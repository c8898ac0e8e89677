import { render, type VNode } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import type { RunView } from '../src/shapes.js';
import { Studio, useAnswer } from './api.js';
import { ComparePage } from './compare.js';
import { Bar } from './parts/bar.js';
import { Awaited, Empty } from './parts/states.js';
import { href, type Place, usePlace } from './place.js';
import { RunPage, RunScreen } from './run/run.js';
import { ChatPage } from './runs/chat.js';
import { RunsPage } from './runs/runs.js';
import { TrendsPage } from './trends/trends.js';

const PAGES = new Map([
  ['runs', RunsPage],
  ['run', RunPage],
  ['chat', ChatPage],
  ['trends', TrendsPage],
  ['compare', ComparePage],
]);

function Page({ page, params }: Place): VNode {
  const [fault] = useErrorBoundary();
  const Shown = PAGES.get(page);
  if (Shown && !fault) return <Shown params={params} />;
  return (
    <Empty icon="alert" title={fault ? 'This page could not be shown' : 'There is no such page'}>
      {fault && <p>{String(fault)}</p>}
      <a href={href('runs')}>Go to the runs</a>
    </Empty>
  );
}

function Live(): VNode {
  const place = usePlace();
  const answer = useAnswer('setup', {});
  return (
    <Studio.Provider value={answer.data && { setup: answer.data, reload: answer.reload }}>
      <Bar place={place} />
      <main>
        <Awaited answer={answer}>{() => <Page key={`${place.page} ${place.params.id}`} {...place} />}</Awaited>
      </main>
    </Studio.Provider>
  );
}

function Exported({ view }: { view: RunView }): VNode {
  const place = usePlace();
  return (
    <>
      <Bar place={place} />
      <main>
        <RunScreen view={view} params={place.params} />
      </main>
    </>
  );
}

const exported: RunView | null = JSON.parse(document.getElementById('exported')?.textContent ?? 'null');
render(exported ? <Exported view={exported} /> : <Live />, document.getElementById('studio') as HTMLElement);
