// What `spancast why` says of the run.
import type { VNode } from 'preact';
import type { RunView } from '../../src/shapes.js';
import { Icon } from '../parts/icon.js';
import { Empty } from '../parts/states.js';
import { hrefWith } from '../place.js';
import { oneLine, percent, printable } from '../wording.js';

const MAX_RETENTION_ROWS = 100;

type Suspect = RunView['suspects'][number];
type OnChoose = (id: string) => void;

/** A fault that the run made good is worth knowing, and no alarm. */
export const isMajor = ({ kind }: Suspect): boolean => kind !== 'healed';

function Name({ suspect: { label, kind, spanId }, onChoose }: { suspect: Suspect; onChoose: OnChoose }): VNode {
  return (
    <>
      <button type="button" class="link" onClick={() => onChoose(spanId)}>
        <bdi>{oneLine(label)}</bdi>
      </button>{' '}
      <span class="chip">{kind.replaceAll('_', ' ')}</span>
    </>
  );
}

export function FirstSuspect({
  suspects,
  onChoose,
}: {
  suspects: readonly Suspect[];
  onChoose: OnChoose;
}): VNode | null {
  const first = suspects.find(isMajor);
  if (!first) return null;
  return (
    <aside class="suspect first" aria-label="The first suspect">
      <Icon name="alert" />
      <p>
        <Name suspect={first} onChoose={onChoose} /> {oneLine(first.evidence)}
      </p>
      <a href={hrefWith({ tab: 'suspects' })}>What to try</a>
    </aside>
  );
}

export function Suspects({
  view: { suspects, advice, retention },
  onChoose,
}: {
  view: RunView;
  onChoose: OnChoose;
}): VNode {
  return (
    <div class="scroll padded">
      {suspects.length === 0 && (
        <Empty icon="ok" title="No suspect">
          <p>If the answer is wrong, score it down and say how. That is followed back through the steps.</p>
        </Empty>
      )}
      {suspects.map((suspect) => (
        <article key={suspect.spanId + suspect.kind} class={`suspect ${isMajor(suspect) ? '' : 'minor'}`}>
          <Icon name={isMajor(suspect) ? 'alert' : 'ok'} />
          <div>
            <p>
              <Name suspect={suspect} onChoose={onChoose} />
            </p>
            <p>{printable(suspect.evidence)}</p>
            <p class="quiet">
              <b>Try:</b> {printable(suspect.fix)}
            </p>
          </div>
        </article>
      ))}
      {advice.length > 0 && <h2>Advice</h2>}
      {advice.map((text) => (
        <p key={text}>{printable(text)}</p>
      ))}
      {retention.length > 0 && <h2>How much of the goal each step kept</h2>}
      {retention.length > 0 && (
        <table class="table" aria-label="Retention">
          <tbody>
            {retention.slice(0, MAX_RETENTION_ROWS).map(({ label, spanId, score, lostNumbers, lostTerms }) => {
              const lost = oneLine([...lostNumbers, ...lostTerms].join(', '));
              return (
                <tr key={spanId}>
                  <td>
                    <button type="button" class="link" onClick={() => onChoose(spanId)}>
                      <bdi>{oneLine(label)}</bdi>
                    </button>
                  </td>
                  <td>
                    <span class="stack meter">
                      <i style={{ width: percent(score) }} />
                    </span>
                  </td>
                  <td class="number">{percent(score)}</td>
                  <td class="share quiet" title={lost}>
                    {lost && `lost: ${lost}`}
                  </td>
                </tr>
              );
            })}
          </tbody>
        </table>
      )}
      {retention.length > MAX_RETENTION_ROWS && <p class="quiet">These are the first {MAX_RETENTION_ROWS} steps.</p>}
    </div>
  );
}
