// The runs of a conversation, read as a chat.
import type { VNode } from 'preact';
import type { RunItem, Turn } from '../../src/shapes.js';
import { useAnswer } from '../api.js';
import { useTitle } from '../keys.js';
import { Cost, Scores, Status } from '../parts/facts.js';
import { Icon } from '../parts/icon.js';
import { Awaited, Empty } from '../parts/states.js';
import { href, hrefWith, type Params } from '../place.js';
import { dateTime, duration, oneLine, plural, printable, when } from '../wording.js';

const TURNS_AT_ONCE = 100;

export const countTurns = (runs: readonly RunItem[]): number =>
  runs.filter(({ isResume }) => !isResume).length || Math.min(runs.length, 1);

function Exchange({ turn, goesOn }: { turn: Turn; goesOn: boolean }): VNode {
  const { id, question, answer, by, tools, outcome, startMs } = turn;
  return (
    <li>
      <time title={dateTime(startMs)}>
        {goesOn && 'resumed '}
        {when(startMs)}
      </time>
      {!goesOn && (
        <p class={`bubble question ${question === undefined ? 'quiet' : ''}`} dir="auto">
          {printable(question ?? 'The trace has no text of this turn.')}
        </p>
      )}
      <div class="who">
        <Icon name="agent" />
        <bdi>{oneLine(by ?? turn.name)}</bdi>
        {tools.map((tool) => (
          <code key={tool} class="chip">
            {oneLine(tool)}
          </code>
        ))}
        {outcome !== 'ok' && <Status of={outcome} />}
      </div>
      {answer !== undefined && (
        <p class={`bubble ${outcome}`} dir="auto">
          {printable(answer)}
        </p>
      )}
      <div class="facts">
        <span>{duration(turn.durationMs)}</span>
        <span>
          <Cost of={turn} />
        </span>
        <Scores of={turn.scores} />
        <a href={href('run', { id })}>Open the run</a>
      </div>
    </li>
  );
}

export function ChatPage({ params: { id = '', tenant, turns: asked } }: { params: Params }): VNode {
  const limit = Number(asked) || TURNS_AT_ONCE;
  const answer = useAnswer('chat', { id, tenant, limit }, () => true);
  useTitle(oneLine(id));
  return (
    <Awaited answer={answer}>
      {({ turns, hasEarlier }) => (
        <>
          <header class="heading">
            <div>
              <h1>
                <Icon name="chat" />
                <bdi>{oneLine(id)}</bdi>
              </h1>
              <p class="facts">
                <span>{plural(countTurns(turns), 'turn')}</span>
                {tenant !== undefined && <a href={href('runs', { tenant })}>{oneLine(tenant)}</a>}
                <a href={href('runs', { conversation: id, tenant })}>As a list</a>
              </p>
            </div>
          </header>
          <div class="scroll">
            {turns.length === 0 && <Empty icon="chat" title="No run belongs to this conversation" />}
            <ol class="chat">
              {hasEarlier && (
                <li>
                  <a href={hrefWith({ turns: String(limit + TURNS_AT_ONCE) })}>Earlier turns</a>
                </li>
              )}
              {turns.map((turn, at) => (
                <Exchange
                  key={turn.id + (turn.spanId ?? '')}
                  turn={turn}
                  goesOn={turn.isResume && turn.question === turns[at - 1]?.question}
                />
              ))}
            </ol>
          </div>
        </>
      )}
    </Awaited>
  );
}
