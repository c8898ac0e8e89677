// Finds the recorded answer to a call.
import { ConfigError } from '../errors/errors.js';
import { entryOf } from '../values/collections.js';
import { canonical, isFields } from '../values/json.js';
import type { Fork } from './fork.js';
import { type CallKey, hasEnded, keyOf, type RecordedCall, type Recording } from './format.js';
import { withoutMasked } from './masked-settings.js';
import { ITEM, isInsideTool, itemsIn, lastNameIn } from './paths.js';
import { dataIn, maskPersonalData } from './personal-data.js';
import { standingCalls } from './standing.js';
import { Turns } from './turns.js';

/** Stands for the model in a replay that names none, and matches whichever was recorded. */
export const ANY_MODEL = 'recorded';

export interface PlayOptions {
  /**
   * Agents, roles (`draft` or `writer.draft`) and tools that run for real in a replay. It is an error if none of them
   * is called.
   *
   * A live agent's tools are still answered from the recording. A `readOnly` tool runs if its call is not recorded. Any
   * other runs only if it is named here, and then gets the recorded run's idempotency key and needs a new approval. An
   * agent that reads a live agent's new output has a new prompt, so name it too. A tool is answered as a whole, so an
   * agent that it calls runs only if the tool is live.
   */
  live?: readonly string[];
  /**
   * Masks what changes from run to run, such as dates and ids, in a replay or a resume. It gets each text of the
   * recorded request and of the new one, when they are not equal as they stand.
   */
  normalize?: (text: string) => string;
}

export interface Entry {
  readonly call: RecordedCall;
  readonly order: number;
  taken: boolean;
  /** The call's requests in the forms in which they have been compared. */
  readonly forms: Map<string, string[]>;
}

export interface Asked extends CallKey {
  readonly request: unknown;
}

export const takesAnyModel = ({ kind, request }: Asked): boolean =>
  kind === 'model' && isFields(request) && request.model === ANY_MODEL;

const placeOf = ({ kind, path }: CallKey): string => `${kind} ${path.replace(ITEM, '~')}`;

function checkText(text: unknown): string {
  if (typeof text === 'string') return text;
  throw new ConfigError('INVALID_OPTION', `normalize must return a string, but returned ${typeof text}.`);
}

/** Masked, one customer's request looks like another's. Their stand-ins tell them apart. */
function withSameData({ request }: Asked, entries: readonly Entry[]): Entry | undefined {
  if (entries.length < 2) return entries[0];
  const own = dataIn(canonical(request));
  const shared = entries.map(({ call, forms }) => {
    if (!forms.has('data')) forms.set('data', dataIn(canonical(call.request)));
    return own.filter((value, index) => value === forms.get('data')?.[index]).length;
  });
  return entries[shared.indexOf(shared.reduce((most, count) => Math.max(most, count)))];
}

export class Player {
  readonly turns: Turns;
  readonly normalize: PlayOptions['normalize'];
  /** Without what a fixture adds to it. */
  readonly ownNormalize: PlayOptions['normalize'];
  /** The keys of the items that this attempt has been given. */
  readonly listed = new Set<string>();
  readonly #byKey = new Map<string, Entry>();
  /** By kind and path, and again with the keys of items left out of the path. */
  readonly #byPlace = new Map<string, Entry[]>();
  /** The recorded item that an item has turned out to be, once its content was masked. */
  readonly #aliases = new Map<string, string>();
  readonly #aliased = new Set<string>();
  readonly #live: ReadonlySet<string>;
  readonly #unusedLive: Set<string>;

  constructor(
    readonly recording: Recording,
    readonly mode: 'replay' | 'resume',
    { live = [], normalize }: PlayOptions,
    /** Set in a replay that may leave its recording. */
    readonly fork?: Fork,
  ) {
    const due: number[] = [];
    for (const [order, call] of (mode === 'resume' ? standingCalls(recording) : recording.calls).entries()) {
      if (!call || !hasEnded(call)) continue;
      const entry: Entry = { call, order, taken: false, forms: new Map() };
      this.#byKey.set(keyOf(call), entry);
      for (const name of new Set([`${call.kind} ${call.path}`, placeOf(call)])) {
        entryOf(this.#byPlace, name, () => []).push(entry);
      }
      // A tool is answered as a whole, so the calls that it made are not waited for. Nor is a guard, which a fork may lack.
      if (live.length === 0 && !call.stale && call.kind !== 'guard' && !isInsideTool(call.path)) due.push(order);
    }
    for (const place of this.#byPlace.values()) place.sort((a, b) => a.call.n - b.call.n);
    this.turns = new Turns(due);
    this.#live = new Set(live);
    this.#unusedLive = new Set(live);
    const own = normalize && ((text: string) => checkText(normalize(text)));
    this.ownNormalize = own;
    this.normalize = recording.redacted ? (text) => maskPersonalData(own ? own(text) : text) : own;
  }

  get entries(): Entry[] {
    return [...this.#byKey.values()];
  }

  /** The calls that the recorded run went on from, and that this one has not made. */
  get unused(): RecordedCall[] {
    const calls = this.entries.flatMap(({ call, taken }) => (taken ? [] : call));
    return calls.filter(({ stale, aborted, path }) => !stale && !aborted && !isInsideTool(path));
  }

  isTaken(call: CallKey): boolean {
    return this.#byKey.get(keyOf(call))?.taken === true;
  }

  get live(): string[] {
    return [...this.#live];
  }

  isLive(names: readonly string[]): boolean {
    const named = names.filter((name) => this.#live.has(name));
    for (const name of named) this.#unusedLive.delete(name);
    return named.length > 0;
  }

  /** A misspelt name must not pass for a fix that was tried. A tool that the model did not call is no mistake. */
  checkLiveUsed(): void {
    if (this.#live.size === 0 || this.#unusedLive.size < this.#live.size) return;
    const names = [...this.#live].map((name) => JSON.stringify(name)).join(', ');
    throw new ConfigError(
      'UNKNOWN_LIVE',
      `Nothing ran live, since the replay called no agent, role or tool named ${names}. Check the names in \`live\`. ` +
        'An agent inside a tool runs only if that tool is live too.',
    );
  }

  /** The recorded calls of this kind and path, taken or not. */
  at({ kind, path }: CallKey): readonly Entry[] {
    return this.#byPlace.get(`${kind} ${this.#recordedPath(path)}`) ?? [];
  }

  /**
   * The recorded calls that this one may be, and that no call has taken. A fixture's stand-ins and `normalize` hide
   * which item is which, so there an item that is not recorded may be any that is no longer listed.
   */
  near(asked: CallKey): Entry[] {
    const own = this.at(asked);
    if (own.length > 0 || (this.mode === 'resume' && !this.normalize)) return own.filter(({ taken }) => !taken);
    const items = itemsIn(this.#recordedPath(asked.path));
    const mayBe = (recorded: string, index: number): boolean =>
      recorded === items[index] || !(this.listed.has(recorded) || this.#aliased.has(recorded));
    return (this.#byPlace.get(placeOf(asked)) ?? []).filter(
      ({ taken, call }) => !taken && itemsIn(call.path).every(mayBe),
    );
  }

  /** The answer to `asked`, which no other call can then have. */
  take(asked: Asked): Entry | undefined {
    const exact = this.#byKey.get(keyOf({ ...asked, path: this.#recordedPath(asked.path) }));
    const entry = exact && !exact.taken ? exact : this.#alike(asked, this.near(asked));
    if (!entry) return this.fork && this.#takeMoved(asked);
    entry.taken = true;
    const recorded = itemsIn(entry.call.path);
    for (const [index, item] of itemsIn(asked.path).entries()) {
      this.#aliases.set(item, recorded[index] as string);
      this.#aliased.add(recorded[index] as string);
    }
    return entry;
  }

  /** Gives the asked request as text, and each recorded call's requests in the same form. */
  forms(asked: Asked, normalize: PlayOptions['normalize']): [string, (entry: Entry) => string[]] {
    const anyModel = takesAnyModel(asked);
    const name = `${anyModel} ${normalize !== undefined}`;
    // A replay is not given the settings that are masked, so they make no difference to it.
    const lacksMasked = asked.kind === 'model' && this.mode === 'replay';
    const formOf = (whole: unknown): string => {
      const request = lacksMasked ? withoutMasked(whole, this.recording) : whole;
      return canonical(anyModel ? { ...(request as object), model: undefined } : request, normalize);
    };
    const recorded = ({ forms, call }: Entry): string[] => {
      if (!forms.has(name)) forms.set(name, [call.request, ...(call.also ?? [])].map(formOf));
      return forms.get(name) as string[];
    };
    return [formOf(asked.request), recorded];
  }

  #recordedPath(path: string): string {
    return path.replace(ITEM, (item) => this.#aliases.get(item) ?? item);
  }

  /** A stage that is added or removed moves those after it, which a fork need not pay for again. */
  #takeMoved(asked: Asked): Entry | undefined {
    if (this.#byPlace.has(placeOf(asked))) return undefined;
    const isNamesake = ({ taken, call }: Entry): boolean =>
      !taken && call.kind === asked.kind && lastNameIn(call.path) === lastNameIn(asked.path);
    const entry = this.#alike(asked, this.entries.filter(isNamesake));
    if (!entry) return undefined;
    entry.taken = true;
    this.turns.giveUp();
    return entry;
  }

  #alike(asked: Asked, candidates: readonly Entry[]): Entry | undefined {
    // An approval is bound to the exact arguments.
    if (asked.kind === 'approval' && this.mode === 'resume') return undefined;
    // One with the same hash and path belongs to another of several equal calls.
    const path = this.#recordedPath(asked.path);
    const others = candidates.filter(({ call }) => call.hash !== asked.hash || call.path !== path);
    if (others.length === 0) return undefined;
    const equal = (normalize?: PlayOptions['normalize']): Entry | undefined => {
      const [form, recorded] = this.forms(asked, normalize);
      const fits = (entry: Entry): boolean => recorded(entry).includes(form);
      return normalize && this.recording.redacted ? withSameData(asked, others.filter(fits)) : others.find(fits);
    };
    // In a fixture all addresses look alike, and a live model's mail to another is not the recorded one.
    const isOfTool = asked.kind === 'tool' || asked.kind === 'approval';
    const normalize = this.fork && isOfTool ? this.ownNormalize : this.normalize;
    return equal() ?? (normalize && equal(normalize));
  }
}
