// A guard in a recording. Its calls have seen the input as it came, so they are kept only if it has passed that unchanged.
import type { Judged, Screening } from '../model/verdicts.js';
import { namedJson } from '../scope/masks.js';
import type { RunState, Scope } from '../scope/scope.js';
import { withoutCredentials } from '../telemetry/secrets.js';
import { canonical, digest, fieldsOf } from '../values/json.js';
import { ReplayMismatchError } from './errors.js';
import type { RecordedCall } from './format.js';
import { journalOf, newJournal } from './journal.js';
import { parentOf } from './paths.js';
import { type Entry, Player } from './player.js';
import { Place } from './recorded.js';
import { ensureRecorder, type Recorder, recorderOf } from './recorder.js';
import { isSame, refuseInput } from './same-input.js';
import { decode, encode } from './values.js';
import { outlineOf } from './verdicts.js';

interface Request {
  /** As the guard left it. */
  readonly input: unknown;
  /** Tells which input it was given. A digest of that one would let a guess at what was masked be checked. */
  readonly outline: string;
  /** How many had begun there before it, if any. It tells apart inputs with one outline. */
  readonly nth?: number | undefined;
}

export interface SavedVerdict extends Omit<Judged, 'input'> {
  readonly replaced: boolean;
  /** Set where a later guard has masked what this one made of the input. It then runs again on the input as it came. */
  readonly isPartial?: boolean;
  /** The guard's own, with which a fork runs it again. Left out where they have seen what it `replaced`. */
  readonly calls?: readonly RecordedCall[] | undefined;
}

type Judge = (scope: Scope) => Promise<Judged>;

const kept = (value: unknown): unknown => withoutCredentials(encode(value).value);

const verdictOf = ({ result }: RecordedCall): Partial<SavedVerdict> => fieldsOf(result);

/** The recorded verdict on `given`, which is the input as it came or as the guard left it. */
function verdictOn(given: string, nth: number | undefined, entries: readonly Entry[]): RecordedCall | undefined {
  const calls = entries.map(({ call }) => ({ ...(fieldsOf(call.request) as Partial<Request>), call }));
  const equal = calls.filter(({ input }) => namedJson(input) === given);
  const fitting = equal.length > 0 ? equal : calls.filter(({ input, outline }) => outlineOf(given, input) === outline);
  const partial = calls.find((one) => one.nth === nth && verdictOf(one.call).isPartial);
  return (fitting.find((one) => one.nth === nth) ?? fitting[0] ?? partial)?.call;
}

/** Whether the guard can run again for free: `given` is the input that it had then, and its calls were kept. */
function canBeRepeated(call: RecordedCall, given: string): boolean {
  const { replaced, calls } = verdictOf(call);
  return calls !== undefined && !(replaced && namedJson(fieldsOf(call.request).input) === given);
}

/** Runs the guard with a recorder that stores nothing. In a fork, the calls `before` answer it. */
async function judgeApart(
  judge: Judge,
  scope: Scope,
  outer: Recorder,
  before: readonly RecordedCall[] = [],
): Promise<Judged & { readonly calls: RecordedCall[] }> {
  const own = ensureRecorder(journalOf(scope));
  const calls: RecordedCall[] = [];
  own.held = calls;
  const { recording, fork, ownNormalize: normalize } = outer.player ?? {};
  if (recording && fork) own.player = new Player({ ...recording, calls: before }, 'replay', { normalize }, fork);
  try {
    return { ...(await judge(scope)), calls };
  } finally {
    if (fork) fork.hasLeft ||= Boolean(own.player?.unused.length);
    if (own.halted) outer.halt(own.halted);
  }
}

export async function recordedVerdict({ span, name, input, scope: apart }: Screening, judge: Judge): Promise<Judged> {
  const { scope } = span.spec;
  const recorder = recorderOf(scope);
  const player = recorder?.player;
  const isLive = player?.isLive([name]) === true;
  const journal = { ...newJournal(apart.run?.runId ?? '', undefined), span, basePath: parentOf(apart.path) };
  const own = { ...apart, run: { ...apart.run, journal } as RunState, isReplay: apart.isReplay && !isLive };
  if (!recorder) return judge(own);

  const given = namedJson(kept(input));
  const placeOf = (request: Partial<Request>): Place =>
    new Place(recorder, {
      kind: 'guard',
      scope,
      hash: digest(canonical(request)),
      request,
      names: [name],
      mayRun: true,
    });
  const { asked } = placeOf({});
  const nth = recorder.count('screening', asked.path, '') || undefined;
  const near = player && !isLive ? player.near(asked) : [];
  const recorded = verdictOn(given, nth, near);
  const isOther = recorder.isInputInDoubt && near.length > 0 && !recorded;
  // With `normalize`, only what the guard leaves of the input can be compared.
  if (isOther && !player?.normalize) throw refuseInput(recorder);
  const fork = player?.fork;
  const known = fieldsOf(recorded?.request);
  const isPartial = recorded && verdictOf(recorded).isPartial && namedJson(known.input) !== given;
  const stands = recorded && !isPartial && !(fork && canBeRepeated(recorded, given));
  if (stands) fork?.unseen.add(name);
  const before = recorded && verdictOf(recorded).calls;

  // Before its place is taken, which depends on the verdict, and so that no error of the guard's is recorded.
  const judged = stands
    ? undefined
    : await judgeApart(judge, own, recorder, before).catch((error) => {
        if (fork || !(error instanceof ReplayMismatchError)) throw error;
        const message = `The recording has no verdict on this input, and its guard asks a model. Add "${name}" to \`live\`.`;
        throw recorder.halt(new ReplayMismatchError(message, asked.path));
      });
  const left = judged && kept(judged.input);
  if (isOther && !near.some(({ call }) => isSame(fieldsOf(call.request).input, left, player as Player))) {
    throw refuseInput(recorder);
  }
  const isKnown = stands || isPartial || namedJson(known.input) === namedJson(left);
  const request = recorded && isKnown ? known : { input: left, outline: outlineOf(given, left), nth };
  if (namedJson(request.input) !== given) recorder.verdicts.mask({ from: given, to: request.input, isSettled: true });
  const place = placeOf(request);
  if (fork && request !== known) fork.hasLeft = true;
  // Else the fork's own recording would have the guard's old calls.
  if (judged && fork?.hasLeft) place.passOver();
  return place.fill<Judged>({
    span,
    perform: async () => judged ?? judge(own),
    save({ passed, comment, input: to }): SavedVerdict {
      const replaced = !passed || namedJson(kept(to)) !== given;
      return { passed, comment, replaced, calls: replaced && judged?.calls.length ? undefined : judged?.calls };
    },
    restore(result) {
      const { passed, comment, replaced } = result as SavedVerdict;
      return judged ?? { passed, comment, input: replaced ? decode(request.input) : input };
    },
  });
}
