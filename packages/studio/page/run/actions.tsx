// Scoring a run and keeping it take one click. Words about it may follow.
import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { RunView } from '../../src/shapes.js';
import { call, Studio } from '../api.js';
import { Icon } from '../parts/icon.js';
import { href, hrefWith } from '../place.js';
import { printable } from '../wording.js';

const SCORE = 'helpful';

export interface Told {
  readonly text: string;
  readonly isError?: boolean;
  readonly more?: { readonly question: string; send(words: string): Promise<Told> };
}

type Tell = (told: Told | undefined) => void;

const report = (work: Promise<Told>, tell: Tell): Promise<void> =>
  work.then(tell, (error: Error) => tell({ text: error.message, isError: true }));

async function keep(id: string, expect?: string): Promise<Told> {
  const { file, replaced } = await call('keep', { id, expect });
  if (expect !== undefined) return { text: `Saved in ${file}. "spancast eval" runs it.` };
  const masked = Object.entries(replaced).map(([kind, count]) => `${kind} (${count})`);
  return {
    text: `Kept as ${file}. Masked: ${masked.join(', ') || 'nothing'}. Read it before you commit it.`,
    more: { question: 'What is a good answer?', send: (words) => keep(id, words) },
  };
}

export function Actions({ view, reload, tell }: { view: RunView; reload(): void; tell: Tell }): VNode {
  const { id, scores } = view.run;
  const needs = { disabled: view.unrecorded !== undefined, title: view.unrecorded };
  const canScore = useContext(Studio)?.setup.canScore;
  const given = scores.find(({ name }) => name === SCORE)?.value;
  async function score(value: number, comment?: string): Promise<Told> {
    if (!canScore)
      throw new Error('To score the runs of this source, start the studio with --endpoint, its OTLP receiver.');
    await call('score', { id, name: SCORE, value, comment });
    reload();
    if (comment !== undefined) return { text: 'The comment is saved.' };
    const question = value > 0 ? 'What was good?' : 'What was wrong?';
    return { text: `Scored ${SCORE} ${value}.`, more: { question, send: (words) => score(value, words) } };
  }
  const thumb = (value: number, label: string): VNode => (
    <button
      type="button"
      aria-label={label}
      title={label}
      aria-pressed={given === value}
      onClick={() => report(score(value), tell)}
    >
      <Icon name={value > 0 ? 'good' : 'poor'} />
    </button>
  );
  return (
    <div class="actions">
      <fieldset class="segments" aria-label="Score">
        {thumb(1, 'Helpful')}
        {thumb(0, 'Not helpful')}
      </fieldset>
      <button type="button" class="button" {...needs} onClick={() => report(keep(id), tell)}>
        <Icon name="keep" /> Keep as case
      </button>
      <a class="button" href={href('runs', { pick: id })}>
        <Icon name="compare" /> Compare
      </a>
      {needs.disabled ? (
        <button type="button" class="button" {...needs}>
          <Icon name="fork" /> Fork
        </button>
      ) : (
        <a class="button" href={hrefWith({ fork: 'run' })} title="Run it again with today's code">
          <Icon name="fork" /> Fork
        </a>
      )}
    </div>
  );
}

export function Notice({ notice: { text, isError, more }, tell }: { notice: Told; tell: Tell }): VNode {
  function onSubmit(event: SubmitEvent): void {
    event.preventDefault();
    const words = String(new FormData(event.currentTarget as HTMLFormElement).get('words')).trim();
    if (more && words) report(more.send(words), tell);
  }
  return (
    <form class={isError ? 'problem' : 'notice'} onSubmit={onSubmit}>
      <Icon name={isError ? 'alert' : 'ok'} />
      <span role={isError ? 'alert' : 'status'}>{printable(text)}</span>
      {more && (
        <input name="words" autocomplete="off" aria-label={more.question} placeholder={`${more.question} (optional)`} />
      )}
      {more && (
        <button type="submit" class="button">
          Save
        </button>
      )}
      <button type="button" class="tool" aria-label="Dismiss" onClick={() => tell(undefined)}>
        <Icon name="close" />
      </button>
    </form>
  );
}
