// Tells which tool calls are one side effect tried again, and which are two.
import type { Journal } from '../../core/run-state.js';
import { digest } from './format.js';

/** The round of a task (`writer:t1#2`) and the attempt of a tool call (`pay(…)#2`): both do the same work again. */
const REPEAT = /(:[^/]*|\([0-9a-f]{32}-\d+\))#\d+(?=\/|$)/g;
const INSIDE_TOOL = /\([0-9a-f]{32}-\d+\)#\d+(?:\/|$)/;

export const isInsideTool = (path: string): boolean => INSIDE_TOOL.test(path);

/** `path` from the start of the journal's run, so that it does not depend on what that run is inside. */
export const pathIn = (journal: Journal, path: string): string => path.slice(journal.basePath.length);

export interface Claim {
  /** The path for whatever the tool calls. It differs for each call of the tool. */
  readonly path: string;
  /** For a call that failed: the next equal call is the same effect, tried again. */
  release(): void;
}

/** Numbers a call among those with the same path and arguments that have succeeded or are running. */
export function claimEffect(journal: Journal, path: string, hash: string): Claim {
  journal.effects ??= new Map();
  const effect = journal.effects.get(`${hash}${path}`) ?? { taken: new Set(), calls: 0 };
  journal.effects.set(`${hash}${path}`, effect);
  let number = 0;
  while (effect.taken.has(number)) number++;
  effect.taken.add(number);
  effect.calls += 1;
  return { path: `${path}(${hash}-${number})#${effect.calls}`, release: () => void effect.taken.delete(number) };
}

export function idempotencyKey(runId: string, claimedPath: string): string {
  return digest(JSON.stringify([runId, claimedPath.replace(REPEAT, '$1')]));
}
