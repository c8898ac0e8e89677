// What a run is, and what can be done with it.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunView } from '../../src/shapes.js';
import { RunFigures, Scores, Status } from '../parts/facts.js';
import { href } from '../place.js';
import { chatHref } from '../runs/runs.js';
import { dateTime, oneLine } from '../wording.js';
import { Actions, Notice, type Told } from './actions.js';

/** With no `reload` it is in an exported file, which has nothing to link to or act on. */
export function Heading({ view, reload }: { view: RunView; reload: (() => void) | undefined }): VNode {
  const { run, service, origin, scores, unrecorded } = view;
  const remarks = reload && unrecorded ? [...view.remarks, unrecorded] : view.remarks;
  const [notice, tell] = useState<Told>();
  const link = (text: string, to: string): VNode =>
    reload ? <a href={to}>{oneLine(text)}</a> : <span>{oneLine(text)}</span>;
  return (
    <>
      <header class="heading">
        <div>
          <h1>
            <bdi>{oneLine(run.name)}</bdi>
            <Status of={run.outcome} />
            <Scores of={run.scores} />
          </h1>
          <p class="facts">
            <span>{dateTime(run.startMs)}</span>
            {service && <span>{oneLine(service)}</span>}
            {run.tenant !== undefined && link(`tenant ${run.tenant}`, href('runs', { tenant: run.tenant }))}
            {run.conversation !== undefined && link(`conversation ${run.conversation}`, chatHref(run))}
            {origin && link(`${origin.mode} of ${origin.id.slice(0, 8)}`, href('compare', { a: origin.id, b: run.id }))}
            <code title={`Trace ${run.id}`}>{run.id}</code>
          </p>
          {scores.map(
            ({ name, comment }, at) =>
              comment && (
                <p key={at} class="comment">
                  <bdi>{oneLine(name)}</bdi>: <q dir="auto">{oneLine(comment)}</q>
                </p>
              ),
          )}
        </div>
        <RunFigures run={run} />
        {reload && <Actions view={view} reload={reload} tell={tell} />}
      </header>
      {notice && <Notice key={notice.text} notice={notice} tell={tell} />}
      {remarks.length > 0 && <p class="remark">{oneLine(remarks.join(' '))}</p>}
    </>
  );
}
