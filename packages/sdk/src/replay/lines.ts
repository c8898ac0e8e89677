// A recording in a store: a line of JSON for each start of the run, for each call, and for what else happens to it.

import { withBlobs } from '../values/blobs.js';
import { isFields, parseJson } from '../values/json.js';
import { checkRecording, checkVersion, isSoundLine } from './check.js';
import { damaged, RecordingError } from './errors.js';
import {
  FORMAT,
  keyOf,
  latestCalls,
  type Marks,
  type RecordedCall,
  type Recording,
  type RunEnd,
  type RunStart,
  VERSION,
} from './format.js';
import type { LeaseEntry } from './lease.js';
import { openRecording } from './migrate.js';
import type { Approval } from './store.js';

/** `dropped` takes a call out of the recording. */
export type Mark = keyof Marks | 'dropped';

export interface Line {
  /** The tenant that wrote it, in a run whose id was chosen by its caller. */
  readonly of?: string | null;
  /** Its conversation, if it has one. */
  readonly in?: string;
  readonly format?: string;
  readonly version?: number;
  readonly start?: RunStart;
  /** Whether the calls before this start still stand. */
  readonly resumed?: boolean;
  readonly call?: RecordedCall;
  readonly mark?: { readonly as: Mark; readonly keys: readonly string[] };
  readonly budgets?: RunEnd['budgets'];
  readonly apart?: string;
  readonly lease?: LeaseEntry;
  /** To approvals, by their ids. Like the lease, they are the store's and no part of the recording. */
  readonly answers?: Readonly<Record<string, Approval>>;
  readonly end?: RunEnd;
  /** An attachment or bytes, which later lines refer to. */
  readonly blob?: { readonly id: string; readonly json: string };
}

export const HEADER = { format: FORMAT, version: VERSION } as const;

/** Undefined for a line that cannot be read. An editor or a tool may have put a comma after it. */
export function parseLine(text: string): Line | undefined {
  const line = parseJson(text.trimEnd().replace(/,$/, ''));
  return isFields(line) && isSoundLine(line) ? line : undefined;
}

/** Whether `text` is the beginning of a line, as a crash leaves it. A whole line that cannot be read is damage. */
function isTorn(text: string): boolean {
  const structure = text.replace(/\\./g, '').replace(/"[^"]*"?/g, '');
  return text.startsWith('{') && structure.split('{').length > structure.split('}').length;
}

/** The attempts of a run, from the last one that started afresh. */
class Attempts {
  #head: Omit<Recording, 'calls'> | undefined;
  #calls = new Map<string, RecordedCall>();
  #budgets: RunEnd['budgets'];
  readonly #apart = new Set<string>();
  #isCutShort = false;

  constructor(private readonly what: string) {}

  get recording(): Recording | undefined {
    if (this.#isCutShort) {
      const message = `${this.what} is cut short: its beginning has expired or was deleted. Start the run afresh.`;
      throw new RecordingError('RECORDING_INCOMPLETE', message);
    }
    const budgets = this.#budgets && { budgets: this.#budgets };
    const apart = this.#apart.size > 0 && { apart: [...this.#apart] };
    return (
      this.#head && openRecording({ ...this.#head, ...budgets, ...apart, calls: [...this.#calls.values()] }, this.what)
    );
  }

  read(line: Line): void {
    const { start, call, mark, budgets, apart, end } = line;
    if (line.format === FORMAT) checkVersion(line.version, this.what);
    else if (!(call ?? mark ?? budgets ?? apart ?? end ?? line.lease ?? line.answers)) checkRecording(line, this.what);
    if (start) this.#begin(start, line);
    if (!(call ?? mark ?? budgets ?? apart ?? end)) return;
    if (!this.#head) {
      this.#isCutShort = true;
      return;
    }
    if (call) this.#add(call);
    if (mark) for (const key of mark.keys) this.#mark(key, mark.as);
    if (budgets) this.#budgets = { ...this.#budgets, ...budgets };
    if (apart) this.#apart.add(apart);
    if (end) this.#head = { ...this.#head, ...end };
  }

  #begin(start: RunStart, { version = VERSION, resumed }: Line): void {
    // An attempt of a later version goes on from the calls as it has migrated them.
    if (!resumed || version !== this.#head?.version) {
      const calls = resumed ? latestCalls(this.recording?.calls ?? []) : [];
      this.#calls = new Map(calls.map((call) => [keyOf(call), call]));
    }
    if (!resumed) {
      this.#budgets = undefined;
      this.#apart.clear();
      this.#isCutShort = false;
    }
    this.#head = { format: FORMAT, version, ...start };
  }

  // A call that was made again stands where it last finished.
  #add(call: RecordedCall): void {
    this.#calls.delete(keyOf(call));
    this.#calls.set(keyOf(call), call);
  }

  #mark(key: string, mark: Mark): void {
    const call = this.#calls.get(key);
    if (mark === 'dropped') this.#calls.delete(key);
    else if (call) this.#calls.set(key, { ...call, [mark]: true });
  }
}

/** The recording in a store's lines, if they have one. `what` names it in errors. */
export function assemble(texts: readonly string[], what: string): Recording | undefined {
  const lines = texts.map(parseLine);
  const attempts = new Attempts(what);
  const blobs = new Map<string, string>();
  const find = (id: string): string => {
    if (!blobs.has(id)) throw damaged(what, 'an attachment is missing');
    return blobs.get(id) as string;
  };
  for (const [index, line] of lines.entries()) {
    const next = lines[index + 1];
    if (line?.blob) blobs.set(line.blob.id, line.blob.json);
    else if (line) attempts.read(withBlobs(line, find) as Line);
    // A crash can tear the last line that a process writes, and then the run did not go on from that call.
    else if (!isTorn(texts[index] as string) || (next && !next.start && !next.lease && !next.blob)) {
      throw damaged(what, `entry ${index + 1} cannot be read`);
    }
  }
  return attempts.recording;
}
