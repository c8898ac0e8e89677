// All that decides what is shown stands in the URL's fragment, as `#run?id=…&step=…`. No server sees that.
import { useLayoutEffect, useState } from 'preact/hooks';

export type Params = Readonly<Record<string, string | undefined>>;
type PageName = 'runs' | 'run' | 'chat' | 'trends' | 'compare';

export interface Place {
  readonly page: string;
  readonly params: Params;
}

/** `replace` is for what changes with each key, which Back should skip. */
export type Move = 'push' | 'replace';

function placeOf(hash: string): Place {
  const [, page, query] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { page: page || 'runs', params: Object.fromEntries(new URLSearchParams(query)) };
}

let current = placeOf(location.hash);
let show: ((place: Place) => void) | undefined;

function arrive(hash: string): void {
  current = placeOf(hash);
  show?.(current);
}

export function href(page: PageName, params: Params = {}): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return given.length > 0 ? `#${page}?${new URLSearchParams(given)}` : `#${page}`;
}

export function go(hash: string, move: Move = 'push'): void {
  arrive(hash);
  if (hash !== location.hash) history[move === 'push' ? 'pushState' : 'replaceState'](null, '', hash);
}

/** This page, with some of its parameters changed. */
export const hrefWith = (changes: Params): string => href(current.page as PageName, { ...current.params, ...changes });

export const change = (changes: Params, move?: Move): void => go(hrefWith(changes), move);

/** For the root alone, which hands the parameters down. */
export function usePlace(): Place {
  const [place, setPlace] = useState(current);
  useLayoutEffect(() => {
    show = setPlace;
    addEventListener('popstate', () => arrive(location.hash));
  }, []);
  return place;
}
