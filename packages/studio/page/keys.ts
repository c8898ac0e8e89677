import { useLayoutEffect, useRef } from 'preact/hooks';

export type Keys = Readonly<Record<string, ((event: KeyboardEvent) => void) | undefined>>;

/** Runs the action of an event's key, and leaves the browser's own shortcuts alone. */
export function press(keys: Keys, event: KeyboardEvent): void {
  const action = keys[event.key];
  if (!action || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action(event);
}

/** Shortcuts for the whole page, which rest while the user types or a dialog is open. */
export function useKeys(keys: Keys): void {
  const latest = useRef(keys);
  latest.current = keys;
  useLayoutEffect(() => {
    function onKey(event: KeyboardEvent): void {
      const isBusy = (event.target as Element).closest('input:not([type=checkbox]), textarea, select, dialog');
      if (!isBusy) press(latest.current, event);
    }
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = `${title} · Spancast`;
  }, [title]);
}
