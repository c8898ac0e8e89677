// Finds the recorded answer to a call, and says why when there is none.
import { ConfigError } from '../../core/errors.js';
import { difference, sharedEnds } from './difference.js';
import { isInsideTool } from './effects.js';
import { ReplayMismatchError } from './errors.js';
import { type CallKey, canonical, isRecord, keyOf, type RecordedCall, type Recording } from './format.js';
import { maskPersonalData } from './personal-data.js';
import { Turns } from './turns.js';

/** Stands for the model in a replay that names none, and matches whichever was recorded. */
export const ANY_MODEL = 'recorded';

export interface PlayOptions {
  /** Agents, roles and tools that run for real in a replay. */
  live?: readonly string[];
  /** Masks what changes from run to run, such as dates and ids. It gets each text of both requests. */
  normalize?: (text: string) => string;
}

export interface Entry {
  readonly call: RecordedCall;
  readonly order: number;
  taken: boolean;
  /** The request in the forms in which it has been compared. */
  readonly forms: Map<string, string>;
}

export interface Asked extends CallKey {
  readonly request: unknown;
}

const KIND_NAMES = { model: 'model call', tool: 'tool call', approval: 'approval', remote: 'remote call' };
const ROLES_NAMED = 5;

const shown = (path: string): string => JSON.stringify(path || '/');

/** Whether the run went on from a failure or an abort. If so it must come again, or all that followed would change. */
function gotOver({ calls, outcome }: Recording): (call: RecordedCall, order: number) => boolean {
  const succeeded = ({ result, aborted }: RecordedCall): boolean => result !== undefined && !aborted;
  const lastSuccess = new Map<string, number>();
  for (const [order, call] of calls.entries()) if (succeeded(call)) lastSuccess.set(call.path, order);
  const lastOfAll = calls.findLastIndex(succeeded);
  return ({ path }, order) => {
    if (outcome === undefined || outcome === 'cancelled') return order < lastOfAll;
    return outcome !== 'failed' || order < (lastSuccess.get(path) ?? -1);
  };
}

/** What stands of a call that a resumed run is to go on from. A tool's own error is an answer like any other. */
function finishedPart(call: RecordedCall): RecordedCall | undefined {
  const { kind, result, error } = call;
  if (result !== undefined) return { ...call, aborted: undefined };
  return kind === 'tool' && error && !error.fatal ? call : undefined;
}

export class Player {
  readonly turns: Turns;
  readonly #byKey = new Map<string, Entry>();
  readonly #byPlace = new Map<string, Entry[]>();
  readonly #live: ReadonlySet<string>;
  readonly #unusedLive: Set<string>;
  readonly #normalize: ((text: string) => string) | undefined;

  constructor(
    readonly recording: Recording,
    readonly mode: 'replay' | 'resume',
    { live = [], normalize }: PlayOptions,
  ) {
    const stands = mode === 'resume' ? gotOver(recording) : () => true;
    const due: number[] = [];
    for (const [order, recorded] of recording.calls.entries()) {
      const call = stands(recorded, order) ? recorded : finishedPart(recorded);
      if (!call) continue;
      const entry: Entry = { call, order, taken: false, forms: new Map() };
      this.#byKey.set(keyOf(call), entry);
      const place = this.#byPlace.get(`${call.kind} ${call.path}`) ?? [];
      this.#byPlace.set(`${call.kind} ${call.path}`, place);
      place.push(entry);
      // A tool is answered as a whole, so the calls that it made are not waited for.
      if (live.length === 0 && !isInsideTool(call.path)) due.push(order);
    }
    for (const place of this.#byPlace.values()) place.sort((a, b) => a.call.n - b.call.n);
    this.turns = new Turns(due);
    this.#live = new Set(live);
    this.#unusedLive = new Set(live);
    const own = normalize && ((text: string) => checkText(normalize(text)));
    this.#normalize = recording.redacted ? (text) => maskPersonalData(own ? own(text) : text) : own;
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

  /** The recorded calls of this kind and path that no call has taken. */
  near({ kind, path }: CallKey): Entry[] {
    return (this.#byPlace.get(`${kind} ${path}`) ?? []).filter(({ taken }) => !taken);
  }

  take(asked: Asked): Entry | undefined {
    const exact = this.#byKey.get(keyOf(asked));
    const entry = exact && !exact.taken ? exact : this.#alike(asked);
    if (entry) entry.taken = true;
    return entry;
  }

  /** Gives the asked request as text, and each recorded one in the same form. */
  #forms(asked: Asked, normalize: PlayOptions['normalize']): [string, (entry: Entry) => string] {
    const anyModel = takesAnyModel(asked);
    const name = `${anyModel} ${normalize !== undefined}`;
    const formOf = (request: unknown): string =>
      canonical(anyModel ? { ...(request as object), model: undefined } : request, normalize);
    const recorded = ({ forms, call }: Entry): string => {
      if (!forms.has(name)) forms.set(name, formOf(call.request));
      return forms.get(name) as string;
    };
    return [formOf(asked.request), recorded];
  }

  #alike(asked: Asked): Entry | undefined {
    // An approval is bound to the exact arguments.
    if (asked.kind === 'approval' && this.mode === 'resume') return undefined;
    // One with the same hash belongs to another of several equal calls.
    const others = this.near(asked).filter(({ call }) => call.hash !== asked.hash);
    if (others.length === 0) return undefined;
    const equal = (normalize?: PlayOptions['normalize']): Entry | undefined => {
      const [form, recorded] = this.#forms(asked, normalize);
      return others.find((entry) => recorded(entry) === form);
    };
    return equal() ?? (this.#normalize && equal(this.#normalize));
  }

  #nearest(asked: Asked): Entry | undefined {
    const [form, recorded] = this.#forms(asked, this.#normalize);
    const distances = this.near(asked).map((entry) => {
      const other = recorded(entry);
      const [start, end] = sharedEnds(form, other);
      return { entry, distance: Math.max(form.length, other.length) - start - end };
    });
    return distances.sort((a, b) => a.distance - b.distance)[0]?.entry;
  }

  /** `name` is what `live` would take, and `why` replaces the search for a reason. */
  mismatch(asked: Asked, name: string | undefined, why?: string): ReplayMismatchError {
    const { kind, path } = asked;
    const where = `The replay left its recording at the ${KIND_NAMES[kind]} in ${shown(path)}`;
    const runIt = name
      ? `add ${JSON.stringify(name)} to \`live\` to run it for real`
      : 'use `resume` to run it for real';
    const nearest = why ? undefined : this.#nearest(asked)?.call;
    if (!nearest) {
      const other = why ? undefined : this.#otherTeam(asked);
      if (other) return new ReplayMismatchError(`${where}: ${other} If only this call is new, ${runIt}.`, path);
      return new ReplayMismatchError(`${where}: ${why ?? this.#whyNone(asked)}. Record it again, or ${runIt}.`, path);
    }
    const before = takesAnyModel(asked) ? { ...(nearest.request as object), model: ANY_MODEL } : nearest.request;
    return new ReplayMismatchError(
      `${where}: its request has changed. If that is meant, ${runIt}. If it is a date or an id, mask it with \`normalize\`.`,
      path,
      difference(before, asked.request, this.#normalize),
    );
  }

  /** The cause and the fix, where the team seems not to be the recorded one. `live` would then replay nothing. */
  #otherTeam(asked: Asked): string | undefined {
    if (this.recording.outcome === undefined || this.#byPlace.has(`${asked.kind} ${asked.path}`)) return undefined;
    const entries = [...this.#byKey.values()];
    const modelCalls = entries.filter(({ call }) => call.kind === 'model');
    const [form, recorded] = this.#forms(asked, this.#normalize);
    const moved = modelCalls.find((entry) => !entry.taken && recorded(entry) === form);
    if (moved) {
      return (
        `the recorded run made that request in ${shown(moved.call.path)}. A call is found by the names and the order ` +
        'of the members that lead to it. Replay on the team as it was recorded, or record it again.'
      );
    }
    const [first] = entries;
    if (!first || entries.some(({ taken }) => taken)) return undefined;
    const roles = [...new Set(modelCalls.map(({ call }) => shown(call.path.slice(call.path.lastIndexOf('/') + 1))))];
    const more = roles.length > ROLES_NAMED ? ` and ${roles.length - ROLES_NAMED} more` : '';
    const cast =
      roles.length > 0 ? `, and its model calls are by ${roles.slice(0, ROLES_NAMED).join(', ')}${more}` : '';
    return (
      `no call has matched, so the recording may be of another team. It begins in ${shown(first.call.path)}${cast}. ` +
      'Replay it on the agent or topology that was recorded, or record this one.'
    );
  }

  #whyNone({ kind, path }: Asked): string {
    if (this.recording.outcome === undefined) return 'the recording is cut short, since its run never ended';
    const made = this.#byPlace.get(`${kind} ${path}`)?.length;
    if (made) return `the recorded run made only ${made} there`;
    const next = [...this.#byKey.values()].find(({ taken }) => !taken);
    return `the recorded run made none there${next ? `, and its next was in ${shown(next.call.path)}` : ''}`;
  }
}

const takesAnyModel = ({ kind, request }: Asked): boolean =>
  kind === 'model' && isRecord(request) && request.model === ANY_MODEL;

function checkText(text: unknown): string {
  if (typeof text === 'string') return text;
  throw new ConfigError('INVALID_OPTION', `normalize must return a string, but returned ${typeof text}.`);
}
