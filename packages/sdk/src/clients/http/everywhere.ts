// Meters the model calls of every client in the process.
import { currentScope } from '../../scope/scope.js';
import { shared } from '../../scope/shared.js';
import { meterDispatcher } from './dispatcher.js';
import { type Fetch, meteredFetch } from './fetch.js';

const state = shared(
  'instrumented process',
  (): { undo?: () => void; forForks?: Fetch; coversDispatcher?: true } => ({}),
);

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

/** `compare` leaves a client that is not instrumented as it is. */
const isInFork = (): boolean => (currentScope().trial?.kind ?? 'compare') !== 'compare';

/** The same for the calls of forks alone. All other requests of the process pass untouched, so it is never undone. */
export function instrumentForks(): void {
  const plain = globalThis.fetch;
  const metered = meteredFetch(plain);
  if (metered === plain || plain === state.forForks) return;
  // The undoing of `instrumentProcess` would take off what stands above it.
  if (!state.undo && !state.coversDispatcher) {
    state.coversDispatcher = true;
    meterDispatcher(plain, isInFork);
  }
  const forForks: Fetch = (input, init) => (isInFork() ? metered : plain)(input, init);
  state.forForks = Object.assign(forForks, plain);
  globalThis.fetch = state.forForks;
}
