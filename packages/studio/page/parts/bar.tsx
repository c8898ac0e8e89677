// The bar at the top, with the theme and the list of keys.
import type { VNode } from 'preact';
import { useContext, useRef } from 'preact/hooks';
import { Studio } from '../api.js';
import { useKeys } from '../keys.js';
import { go, href, type Place } from '../place.js';
import { filtersOf } from '../runs/filters.js';
import { oneLine } from '../wording.js';
import { Icon } from './icon.js';

const THEME = 'spancast-theme';
const KEYS: readonly (readonly [keys: string, action: string, needsServer?: true])[] = [
  ['/', 'Search'],
  ['↑ ↓ j k', 'Choose a run or a step'],
  ['← →', 'Fold a step, or move along a chart'],
  ['Enter', 'Open it, or go to the next hit'],
  ['Esc', 'Back to the steps'],
  ['1 2 3 4', 'Timeline, sequence, cost, suspects'],
  ['w', 'Widen the reading pane'],
  ['x', 'Pick a run to compare', true],
  ['f', 'Fork at this step', true],
  ['r t', 'Runs, trends', true],
];

/** A browser may deny its storage, as some do to a file. */
function stored(theme?: string): string {
  try {
    if (theme) localStorage.setItem(THEME, theme);
    return localStorage.getItem(THEME) ?? '';
  } catch {
    return theme ?? '';
  }
}

const { style } = document.documentElement;
style.colorScheme = stored();

function switchTheme(): void {
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = stored(isDark ? 'light' : 'dark');
}

export function Bar({ place: { page, params } }: { place: Place }): VNode {
  const setup = useContext(Studio)?.setup;
  const help = useRef<HTMLDialogElement>(null);
  const filters = page === 'runs' || page === 'trends' ? filtersOf(params) : {};
  const [runs, trends] = [href('runs', filters), href('trends', filters)];
  useKeys({ '?': () => help.current?.showModal(), r: setup && (() => go(runs)), t: setup && (() => go(trends)) });
  return (
    <header class="bar">
      <span class="brand">
        <Icon name="logo" />
        <span>Spancast</span>
      </span>
      {setup && (
        <nav aria-label="Pages">
          <a href={runs} aria-current={page === 'trends' ? undefined : 'page'}>
            Runs
          </a>
          <a href={trends} aria-current={page === 'trends' ? 'page' : undefined}>
            Trends
          </a>
        </nav>
      )}
      <span class="source" title={setup?.source}>
        {setup && oneLine(setup.isServer ? setup.source : setup.source.split(/[\\/]/).slice(-2).join('/'))}
      </span>
      <button
        type="button"
        class="tool no-phone"
        aria-label="Keys"
        title="Keys (?)"
        onClick={() => help.current?.showModal()}
      >
        <Icon name="keys" />
      </button>
      <button
        type="button"
        class="tool"
        aria-label="Switch between light and dark"
        title="Light or dark"
        onClick={switchTheme}
      >
        <Icon name="theme" />
      </button>
      <dialog ref={help} aria-label="Keys">
        <header>
          <h2>Keys</h2>
          <button type="button" class="tool" aria-label="Close" onClick={() => help.current?.close()}>
            <Icon name="close" />
          </button>
        </header>
        <dl>
          {KEYS.filter(([, , needsServer]) => setup || !needsServer).map(([keys, action]) => (
            <div key={keys}>
              <dt>{action}</dt>
              <dd>
                {keys.split(' ').map((key) => (
                  <kbd key={key}>{key}</kbd>
                ))}
              </dd>
            </div>
          ))}
        </dl>
      </dialog>
    </header>
  );
}
