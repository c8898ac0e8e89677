// The effects of a task's earlier rounds. A worker starts each round afresh, and would else cause them again.
import type { ToolTurn } from '../model/call.js';
import type { Deed } from '../model/feature.js';
import type { Tool } from '../model/tool.js';
import type { Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { countIn, entryOf } from '../values/collections.js';
import { type Journal, journalOf } from './journal.js';
import {
  ITEM,
  isReworkOf,
  itemOf,
  itemsIn,
  lastNameIn,
  laterThan,
  mayBeRework,
  parentOf,
  whoOf,
  withoutRounds,
  workerOf,
} from './paths.js';

/** A call that has run, or has been given the result of an earlier round. */
export interface Logged extends Deed {
  readonly path: string;
  readonly isNew: boolean;
}

/** The latest call that got an effect's result. It holds that result, so no other call of its round gets it. */
export interface Entry extends Logged {
  readonly tenant: string | undefined;
  /** The number of effects that had run by then. */
  readonly after: number;
  /** The entry that it got the result from. */
  readonly taken: Entry | undefined;
  /** Unknown of a call on another machine. */
  readonly tool: Tool | undefined;
}

export class Ledger {
  /** All that the rest is made from, so that it can be made again on another machine. */
  readonly log: Entry[] = [];
  /** The paths of the effects that have run, in order. */
  readonly ran: string[] = [];
  /** By path without rounds. */
  readonly byPlace = new Map<string, Entry>();
  /** By `callOf` its path, and by `workerOf` its role. */
  readonly byCall = new Map<string, Set<Entry>>();
  readonly byRole = new Map<string, Set<Entry>>();
  /** By path without rounds: how many results have gone from there to another place. */
  readonly moved = new Map<string, number>();
  /** The keys of the items that the lists of reworks have, by the list's path. */
  readonly listed = new Map<string, Set<string>>();
  /** By the path of each piece of work in a rework: the number of effects that had run when it began. */
  readonly began = new Map<string, number>();

  setsOf({ path }: Entry): Set<Entry>[] {
    const empty = (): Set<Entry> => new Set();
    return [entryOf(this.byCall, callOf(path), empty), entryOf(this.byRole, workerOf(parentOf(path)), empty)];
  }
}

const ledgers = shared('effect ledgers', () => new WeakMap<Journal, Ledger>());

export const ledgerOf = ({ run }: Scope): Ledger | undefined => run?.journal && ledgers.get(run.journal);

/** Of some effects a remote member is told only that they have run. */
const isKnown = ({ args }: Entry): boolean => args !== undefined;

/** The tool and its arguments, whoever calls it. */
const callOf = (path: string): string => lastNameIn(whoOf(path));

/** Two workers may each have a tool of one name, which does something else or for another account. */
function isSameTool(a: Tool | undefined, b: Tool | undefined): boolean {
  if (!a || !b) return false;
  return a.execute === b.execute || (a.body !== undefined && a.body.fn === b.body?.fn && a.body.self === b.body?.self);
}

export function noteBegun(scope: Scope): void {
  const ledger = ledgerOf(scope);
  if (ledger && mayBeRework(scope.path)) ledger.began.set(scope.path, ledger.ran.length);
}

/** Whether work at `now` may build on effect number `index`. Not on that of another item, or of a branch beside it. */
export function mayFollow({ ran, began }: Ledger, index: number, now: string): boolean {
  const [before, parts] = [(ran[index] as string).split('/'), now.split('/')];
  const depth = parts.findIndex((part, at) => part !== before[at]);
  const [item, other] = [itemOf(parts[depth] ?? ''), itemOf(before[depth] ?? '')];
  if (item && other && item !== other) return false;
  return index < (began.get(parts.slice(0, depth + 1).join('/')) ?? ran.length);
}

export function noteListed(scope: Scope, keys: readonly string[]): void {
  const ledger = mayBeRework(scope.path) ? ledgerOf(scope) : undefined;
  const listed = ledger && entryOf(ledger.listed, scope.path, () => new Set());
  for (const key of keys) listed?.add(key);
}

/**
 * Whether a call may get `entry` at another place, `now`: a new plan or another order of messages moves a task.
 * It may in a later round of any work around both, unless the effect is that of an item which is still listed.
 */
export function mayMove({ listed }: Ledger, entry: Entry, now: string, tenant: string | undefined): boolean {
  if (!isKnown(entry) || entry.tenant !== tenant || !isReworkOf(entry.path, now)) return false;
  const items = itemsIn(entry.path);
  return [...now.matchAll(ITEM)].every(({ 0: own, index }, depth) => {
    const item = items[depth] ?? own;
    return item === own || !listed.get(parentOf(now.slice(0, index)))?.has(item);
  });
}

/** One call of a tool with an effect, by the path of its claim. */
export class Repeatable {
  readonly #ledger: Ledger;
  readonly #place: string;

  constructor(
    private readonly scope: Scope,
    private readonly path: string,
    private readonly tool?: Tool,
  ) {
    this.#ledger = entryOf(ledgers, journalOf(scope), () => new Ledger());
    this.#place = withoutRounds(path);
  }

  get moved(): number {
    return this.#ledger.moved.get(this.#place) ?? 0;
  }

  /**
   * The equal call of an earlier round, unless it follows a new effect: after a fix, the tests must run again.
   * Only the first `seen` effects count, since the calls of one reply know nothing of each other.
   */
  takeEarlier(seen: number): Deed | undefined {
    const earlier = this.#find(({ after, path }) => {
      const isLater = laterThan(path, this.path);
      const since = this.#ledger.ran.slice(after, seen);
      return !since.some((one, index) => isLater(one) && mayFollow(this.#ledger, after + index, this.path));
    });
    if (earlier) this.#enter(earlier, earlier, false);
    return earlier;
  }

  ran(done: Deed, isNew = true): void {
    this.#enter(done, isNew ? undefined : this.#find(() => true), isNew);
  }

  /** The equal call in this very place, or else one that has moved: the same worker's before another's. */
  #find(stands: (entry: Entry) => boolean): Entry | undefined {
    const own = this.#ledger.byPlace.get(this.#place);
    if (own && isKnown(own) && stands(own)) return own;
    if (!mayBeRework(parentOf(this.path))) return undefined;
    const who = whoOf(this.path);
    let others: Entry | undefined;
    for (const entry of this.#ledger.byCall.get(callOf(this.path)) ?? []) {
      if (!mayMove(this.#ledger, entry, this.path, this.scope.tenant) || !stands(entry)) continue;
      if (whoOf(entry.path) === who) return entry;
      if (isSameTool(entry.tool, this.tool)) others ??= entry;
    }
    return others;
  }

  #enter({ name, args, result }: Deed, taken: Entry | undefined, isNew: boolean): void {
    const ledger = this.#ledger;
    const { path, scope, tool } = this;
    for (const replaced of [taken, ledger.byPlace.get(this.#place)]) {
      if (!replaced) continue;
      const place = withoutRounds(replaced.path);
      for (const set of ledger.setsOf(replaced)) set.delete(replaced);
      ledger.byPlace.delete(place);
      if (place !== this.#place) countIn(ledger.moved, place);
    }
    if (isNew) ledger.ran.push(path);
    const entry = { name, args, result, path, isNew, tenant: scope.tenant, after: ledger.ran.length, taken, tool };
    ledger.log.push(entry);
    ledger.byPlace.set(this.#place, entry);
    for (const set of ledger.setsOf(entry)) set.add(entry);
  }
}

export const effectLog = (scope: Scope): readonly Logged[] => ledgerOf(scope)?.log ?? [];

/** How many effects the run has had. */
export const effectsSeen = (scope: Scope): number => ledgerOf(scope)?.ran.length ?? 0;

/** What the role in `scope` has done in earlier rounds. */
export function effectsBefore(scope: Scope): Deed[] {
  const ledger = ledgerOf(scope);
  if (!ledger) return [];
  const [place, isRework] = [withoutRounds(scope.path), mayBeRework(scope.path)];
  return [...(ledger.byRole.get(workerOf(scope.path)) ?? [])].filter((entry) => {
    const role = parentOf(entry.path);
    if (withoutRounds(role) === place) return role !== scope.path && isKnown(entry);
    return isRework && mayMove(ledger, entry, scope.path, scope.tenant);
  });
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
