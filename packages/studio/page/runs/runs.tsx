// The list of runs, in which the turns of a conversation stand together.

import { Fragment, type VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { RunItem, RunList } from '../../src/shapes.js';
import { Studio, useAnswer } from '../api.js';
import { useKeys, useTitle } from '../keys.js';
import { Cost, Scores, STANDINGS, Status, Tokens } from '../parts/facts.js';
import { Marked, wordsIn } from '../parts/hits.js';
import { Icon } from '../parts/icon.js';
import { Awaited, Empty } from '../parts/states.js';
import { change, go, href, hrefWith, type Params } from '../place.js';
import { dateTime, duration, oneLine, plural, when } from '../wording.js';
import { countTurns } from './chat.js';
import { clearFilters, Filters, filtersOf, queryOf } from './filters.js';

export const keyOf = ({ id, spanId = '' }: RunItem): string => id + spanId;

/** A conversation stands where its latest turn would. */
function grouped(runs: readonly RunItem[]): [RunItem, ...RunItem[]][] {
  const groups = new Map<string, [RunItem, ...RunItem[]]>();
  for (const run of runs) {
    const key =
      run.conversation === undefined || run.fork ? keyOf(run) : JSON.stringify([run.tenant, run.conversation]);
    groups.get(key)?.push(run) ?? groups.set(key, [run]);
  }
  return [...groups.values()];
}

export const chatHref = ({ conversation, tenant }: RunItem): string => href('chat', { id: conversation, tenant });

function moveFocus(by: number): void {
  const links = [...document.querySelectorAll<HTMLElement>('.runs .open')];
  const at = links.findIndex((link) => link.closest('tr')?.contains(document.activeElement));
  links[Math.max(0, Math.min(links.length - 1, at + by))]?.focus();
}

function Row({ run, params, isTurn }: { run: RunItem; params: Params; isTurn: boolean }): VNode {
  const { id, name, asked, outcome, tenant, startMs } = run;
  const { pick, text } = params;
  const onPick = (): void =>
    pick && pick !== id ? go(href('compare', { a: pick, b: id })) : change({ pick: pick ? undefined : id }, 'replace');
  return (
    <tr class={isTurn ? 'turn' : undefined}>
      <td class="pick">
        <input
          type="checkbox"
          tabIndex={-1}
          aria-label="Compare"
          title="Compare (x)"
          checked={pick === id}
          onChange={onPick}
        />
      </td>
      <td class="what">
        <div>
          <Status of={outcome} brief />
          <a class="open" href={href('run', { id, find: text })}>
            <bdi class="name">{oneLine(name)}</bdi>
            {run.fork && <span class="chip">fork</span>}
            {outcome !== 'ok' && (
              <span class={`word status ${outcome}`} aria-hidden="true">
                {STANDINGS[outcome]}
              </span>
            )}
            <bdi class="asked">
              <Marked text={asked ?? ''} words={wordsIn(text)} />
            </bdi>
          </a>
          {!isTurn && run.conversation !== undefined && (
            <a class="tool" href={chatHref(run)} aria-label="Read the conversation" title="Read the conversation">
              <Icon name="chat" />
            </a>
          )}
        </div>
      </td>
      <td class="scores">
        <Scores of={run.scores} />
      </td>
      <td class="tenant">
        <bdi>{oneLine(tenant ?? '')}</bdi>
      </td>
      <td class="number">{duration(run.durationMs)}</td>
      <td class="number tokens">
        <Tokens of={run} />
      </td>
      <td class="number cost">
        <Cost of={run} />
      </td>
      <td class="number started" title={dateTime(startMs)}>
        {when(startMs)}
      </td>
    </tr>
  );
}

function Table({ runs, params }: { runs: readonly RunItem[]; params: Params }): VNode {
  return (
    <table class="runs" aria-label="Runs">
      <thead>
        <tr>
          <th class="pick">
            <span class="unseen">Compare</span>
          </th>
          <th class="what">Run</th>
          <th class="scores">Scores</th>
          <th class="tenant">Tenant</th>
          <th class="number">Time</th>
          <th class="number tokens">Tokens</th>
          <th class="number cost">Cost</th>
          <th class="number started">Started</th>
        </tr>
      </thead>
      <tbody>
        {grouped(runs).map((group) => (
          <Fragment key={keyOf(group.at(-1) as RunItem)}>
            {group.length > 1 && (
              <tr class="conversation">
                <td class="pick" />
                <td class="what" colSpan={7}>
                  <div>
                    <Icon name="chat" />
                    <a class="open" href={chatHref(group[0])}>
                      <bdi class="name">{oneLine(group[0].conversation ?? '')}</bdi>
                      <span class="asked">{plural(countTurns(group), 'turn')} here · read as a chat</span>
                    </a>
                  </div>
                </td>
              </tr>
            )}
            {group.map((run) => (
              <Row key={keyOf(run)} run={run} params={params} isTurn={group.length > 1} />
            ))}
          </Fragment>
        ))}
      </tbody>
    </table>
  );
}

export function NoRuns({ isEmpty }: { isEmpty: boolean }): VNode {
  const setup = useContext(Studio)?.setup;
  if (!isEmpty) {
    return (
      <Empty icon="search" title="No run matches">
        <button type="button" class="button" onClick={clearFilters}>
          Clear the filters
        </button>
      </Empty>
    );
  }
  return (
    <Empty icon="logo" title="Waiting for the first run">
      <p>
        Runs appear here as they reach <code>{oneLine(setup?.source ?? '')}</code>.
      </p>
      {setup?.isServer ? (
        <p>It has none from the last two days. Choose a longer time to look further back.</p>
      ) : (
        <>
          <p>Start your program in that project with:</p>
          <pre>node --import spancast/register app.js</pre>
          <p>
            Or call <code>startTelemetry()</code> from <code>spancast/otel</code>. To read another store, give{' '}
            <code>--from</code>.
          </p>
        </>
      )}
    </Empty>
  );
}

function Footer({ list: { runs, total, next }, after }: { list: RunList; after: string | undefined }): VNode {
  return (
    <footer class="pager">
      <span>
        {total === undefined || total === runs.length
          ? plural(runs.length, 'run')
          : `${runs.length} of ${plural(total, after ? 'older run' : 'run')}`}
      </span>
      {after ? (
        <a class="button" href={hrefWith({ after: undefined })}>
          <Icon name="left" /> Latest
        </a>
      ) : (
        <span class="live">Live</span>
      )}
      {next && (
        <a class="button older" href={hrefWith({ after: next })}>
          Older <Icon name="right" />
        </a>
      )}
    </footer>
  );
}

export function RunsPage({ params }: { params: Params }): VNode {
  const { after, pick } = params;
  const answer = useAnswer('runs', { ...queryOf(params), after }, () => true);
  const [down, up] = [(): void => moveFocus(1), (): void => moveFocus(-1)];
  const x = (): void => document.activeElement?.closest('tr')?.querySelector('input')?.click();
  useKeys({ j: down, ArrowDown: down, k: up, ArrowUp: up, x });
  useTitle('Runs');
  return (
    <>
      <h1 class="unseen">Runs</h1>
      <Filters params={params} />
      {pick && (
        <p class="notice" role="status">
          <Icon name="compare" />
          <span>
            Tick a second run to compare it with <code>{pick.slice(0, 8)}</code>.
          </span>
          <a href={hrefWith({ pick: undefined })}>Cancel</a>
        </p>
      )}
      <Awaited answer={answer}>
        {(list) =>
          list.runs.length === 0 ? (
            <NoRuns isEmpty={list.isEmpty && Object.keys(filtersOf(params)).length === 0} />
          ) : (
            <>
              <div key={after} class="scroll" aria-busy={answer.isStale}>
                <Table runs={list.runs} params={params} />
              </div>
              <Footer list={list} after={after} />
            </>
          )
        }
      </Awaited>
    </>
  );
}
