// Meters the model calls of every client in the process.
import { shared } from '../../scope/shared.js';
import { meterDispatcher } from './dispatcher.js';
import { meteredFetch } from './fetch.js';

const state = shared('instrumented process', (): { undo?: () => void } => ({}));

/** Gives the function that undoes it. */
export function instrumentProcess(): () => void {
  const plain = globalThis.fetch;
  const metered = meteredFetch(plain);
  // Again after a hot reload, or after a framework has put back the `fetch` that it found.
  if (state.undo && metered === plain) return state.undo;
  state.undo?.();
  const freeDispatcher = meterDispatcher(plain);
  globalThis.fetch = metered;
  const undo = (): void => {
    if (state.undo !== undo) return;
    state.undo = undefined;
    if (globalThis.fetch === metered) globalThis.fetch = plain;
    freeDispatcher();
  };
  state.undo = undo;
  return undo;
}
