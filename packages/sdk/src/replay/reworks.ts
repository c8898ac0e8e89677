// The effects of a task's earlier rounds. A worker starts each round afresh, and would else cause them again.
import type { ToolTurn } from '../model/call.js';
import type { Deed } from '../model/feature.js';
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { unlessAborted } from '../scope/signals.js';
import { entryOf } from '../values/collections.js';
import { parentOf, withoutRounds } from './paths.js';
import type { Journal } from './recorder.js';

interface Entry extends Deed {
  /** That of the latest call that got this answer, and the number of effects that had run by then. */
  readonly path: string;
  readonly after: number;
}

/** A call that has run, or has been given the result of an earlier round. */
export interface Logged extends Deed {
  readonly path: string;
  readonly isNew: boolean;
}

interface Ledger {
  /** All that the rest is made from, so that it can be made again on another machine. */
  readonly log: Logged[];
  /** The paths of the effects that have run, in order. */
  readonly ran: string[];
  /** By the role's path and then the call's, both without rounds. */
  readonly byRole: Map<string, Map<string, Entry>>;
}

const ledgers = shared('effect ledgers', () => new WeakMap<Journal, Ledger>());

const ledgerOf = ({ run }: Scope): Ledger | undefined => run?.journal && ledgers.get(run.journal);

/** The task that a part of a path names, whoever does or reviews it, and its round. */
function roundOf(part = ''): { task: string; round: number } {
  const [, task = part, round = 1] = /([:(].*?)(?:#(\d+))?$/.exec(part) ?? [];
  return { task, round: Number(round) };
}

/** A test of whether a path lies in a later round than `earlier` does, of the task that `now` does again. */
function laterThan(earlier: string, now: string): (path: string) => boolean {
  const [before, parts] = [earlier.split('/'), now.split('/')];
  const depth = before.findIndex((part, index) => part !== parts[index]);
  const around = `${before.slice(0, depth).join('/')}/`;
  const { task, round } = roundOf(before[depth]);
  return (path) => {
    const other = roundOf(path.split('/')[depth]);
    return path.startsWith(around) && other.task === task && other.round > round;
  };
}

/** One call of a tool with an effect, by the path of its claim. */
export class Repeatable {
  readonly #ledger: Ledger;
  readonly #calls: Map<string, Entry>;

  constructor(
    journal: Journal,
    private readonly path: string,
  ) {
    this.#ledger = entryOf(ledgers, journal, () => ({ log: [], ran: [], byRole: new Map() }));
    this.#calls = entryOf(this.#ledger.byRole, withoutRounds(parentOf(path)), () => new Map());
  }

  /**
   * The equal call of an earlier round, unless a new effect has run since: after a fix, the tests must run again.
   * Only the first `seen` effects count, since the calls of one reply know nothing of each other.
   */
  takeEarlier(seen: number): Deed | undefined {
    const { ran } = this.#ledger;
    const earlier = this.#calls.get(withoutRounds(this.path));
    if (!earlier || ran.slice(earlier.after, seen).some(laterThan(earlier.path, this.path))) return undefined;
    this.ran(earlier, false);
    return earlier;
  }

  ran(done: Deed, isNew = true): void {
    if (isNew) this.#ledger.ran.push(this.path);
    this.#ledger.log.push({ ...done, path: this.path, isNew });
    this.#calls.set(withoutRounds(this.path), { ...done, path: this.path, after: this.#ledger.ran.length });
  }
}

/** By path without rounds: the work in flight that may have an effect, with its scope. */
const inFlight = shared('effects in flight', () => new WeakMap<Journal, Map<string, Map<Promise<unknown>, Scope>>>());

/** Runs `work`, which may have an effect, once it is known what the rounds that were given up on have done. */
export function afterAbandoned<T>(scope: Scope, work: () => Promise<T>): Promise<T> {
  const [journal, task] = [scope.run?.journal as Journal, withoutRounds(scope.path)];
  const tasks = entryOf(inFlight, journal, () => new Map());
  const open = entryOf(tasks, task, () => new Map());
  const abandoned = [...open].flatMap(([done, { path, signal }]) =>
    signal?.aborted && path !== scope.path ? done : [],
  );
  const done = abandoned.length > 0 ? unlessAborted(Promise.allSettled(abandoned), scope.signal).then(work) : work();
  open.set(done, scope);
  return done.finally(() => open.delete(done) && open.size === 0 && tasks.delete(task));
}

export const effectLog = (scope: Scope): readonly Logged[] => ledgerOf(scope)?.log ?? [];

/** The part of the log that bears on work in `scope`. Of others' effects, only that they have run. */
export function earlierRounds(scope: Scope): Logged[] {
  const [now, always] = [`${scope.path}/`, withoutRounds(`${scope.path}/`)];
  const isOwn = ({ path }: Logged): boolean => !path.startsWith(now) && withoutRounds(path).startsWith(always);
  const isLater = effectLog(scope)
    .filter(isOwn)
    .map(({ path }) => laterThan(path, now));
  return effectLog(scope).flatMap((call) => {
    if (isOwn(call)) return call;
    const counts = call.isNew && !call.path.startsWith(now) && isLater.some((test) => test(call.path));
    return counts ? { ...call, args: undefined, result: undefined } : [];
  });
}

/** How many effects the run has had. */
export const effectsSeen = (scope: Scope): number => ledgerOf(scope)?.ran.length ?? 0;

/** What the role in `scope` has done in the earlier rounds of its task. */
export function effectsBefore(scope: Scope): Deed[] {
  const calls = ledgerOf(scope)?.byRole.get(withoutRounds(scope.path));
  return [...(calls?.values() ?? [])].filter(({ path }) => parentOf(path) !== scope.path);
}

interface Attempted {
  readonly key: string;
  readonly turn: ToolTurn;
  readonly result: unknown;
}

const byAsk = new WeakMap<object, Attempted[]>();

/** The same rule within one `ask`, whose rounds are the replies that a check has sent back. */
export class Rechecked {
  readonly #ran: Attempted[];

  constructor(
    private readonly turn: ToolTurn,
    private readonly key: string,
  ) {
    this.#ran = entryOf(byAsk, turn.ask, () => []);
  }

  get earlier(): Attempted | undefined {
    const before = this.#ran.filter(({ turn }) => turn !== this.turn);
    const equal = before.findLast(({ key }) => key === this.key);
    const latestRound = before.at(-1)?.turn.round;
    return equal?.turn.round === latestRound && latestRound !== this.turn.round ? equal : undefined;
  }

  ran(result: unknown): void {
    this.#ran.push({ key: this.key, turn: this.turn, result });
  }
}
