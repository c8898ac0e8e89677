// The search inside a run.
import type { VNode } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import type { RunView } from '../../src/shapes.js';
import { press, useKeys } from '../keys.js';
import { Icon } from '../parts/icon.js';
import { change } from '../place.js';
import { count, folded } from '../wording.js';

/** The steps that have all the words. The list finds words that are spread over a run, so failing that, any. */
export function useHits({ steps, texts }: RunView, words: readonly string[]): string[] {
  const isAsked = words.length > 0;
  const plain = useMemo(() => {
    if (!isAsked) return [];
    const all = texts.map(folded);
    return steps.map(({ title, notes, sections }) => [
      folded([title, ...notes.map(({ text }) => text)].join('\n')),
      ...sections.flatMap(({ passages }) => passages.map(([, at]) => all[at] as string)),
    ]);
  }, [steps, isAsked]);
  return useMemo(() => {
    const found = plain.map((own) => words.filter((word) => own.some((text) => text.includes(word))).length);
    const needed = found.includes(words.length) ? words.length : 1;
    return steps.filter((_, at) => (found[at] ?? 0) >= needed).map(({ id }) => id);
  }, [plain, words]);
}

export function Find({ query = '', hits, chosen }: { query?: string; hits: readonly string[]; chosen: string }): VNode {
  const field = useRef<HTMLInputElement>(null);
  const at = hits.indexOf(chosen);
  const jump = (by: number): void =>
    change({ step: hits.at((Math.max(at, by > 0 ? -1 : 0) + by) % hits.length) }, 'replace');
  const leave = (): void =>
    (document.querySelector<HTMLElement>('.rows') ?? document.querySelector<HTMLElement>('.pane .scroll'))?.focus();
  useKeys({ '/': () => field.current?.select() });
  return (
    <div class="search">
      <Icon name="search" />
      <input
        ref={field}
        type="search"
        aria-label="Find in this run"
        placeholder="Find in this run"
        value={query}
        onInput={({ currentTarget }) => change({ find: currentTarget.value || undefined, step: undefined }, 'replace')}
        onKeyDown={(event) => press({ Enter: () => jump(event.shiftKey ? -1 : 1), Escape: leave }, event)}
      />
      {query.trim() ? (
        <output>{hits.length === 0 ? 'no hit' : `${at < 0 ? '–' : count(at + 1)} of ${count(hits.length)}`}</output>
      ) : (
        <kbd>/</kbd>
      )}
      {hits.length > 1 && (
        <button type="button" class="tool" aria-label="Next hit" title="Next hit (Enter)" onClick={() => jump(1)}>
          <Icon name="right" />
        </button>
      )}
    </div>
  );
}
