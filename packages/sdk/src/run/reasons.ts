// The reason that a browser gives with an answer to an approval is its user's text, so it passes the guards as a message does.
import { memory } from '../model/feature.js';
import { fromBrowser } from '../scope/browser.js';
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';

/** Gives what a guard has made of a reason, or nothing where it has not passed it. */
export type Screen = (reason: string) => Promise<string | undefined>;

const { judges, turns } = shared('reasons', () => ({
  /** For an answer that stands for a browser's: the guards that its reason has passed. */
  judges: new WeakMap<object, readonly object[]>(),
  /** By a run's answers. Guards take turns, so that none undoes another's work. */
  turns: new WeakMap<object, Promise<unknown>>(),
}));

/** Puts each browser's answer among those of the run as `guard` leaves it. */
export function screenReasons(scope: Scope, guard: object, screen: Screen): Promise<void> | undefined {
  const approvals = memory()?.answers(scope) ?? {};
  const isBrowsers = (answer: unknown): answer is { reason: string } =>
    typeof answer === 'object' && (fromBrowser.has(answer as object) || judges.has(answer as object));
  const hasReason = (id: string): boolean => isBrowsers(approvals[id]) && Boolean(approvals[id].reason);
  if (scope.inGuard || !Object.keys(approvals).some(hasReason)) return undefined;
  const screenAll = async (): Promise<void> => {
    for (const id of Object.keys(approvals).filter(hasReason)) {
      const answer = approvals[id] as { reason: string };
      const before = judges.get(answer) ?? [];
      if (before.includes(guard)) continue;
      const screened = { ...answer, reason: await screen(answer.reason) };
      judges.set(screened, [...before, guard]);
      // The list is the run's own copy, which all its scopes share.
      Object.assign(approvals, { [id]: screened });
    }
  };
  const turn = (turns.get(approvals) ?? Promise.resolve()).then(screenAll);
  turns.set(approvals, turn);
  return turn;
}
