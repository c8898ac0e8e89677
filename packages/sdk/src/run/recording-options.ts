// The options of `run` that record, replay, resume and approve.
import { trace } from '@opentelemetry/api';
import { config } from '../core/config.js';
import { ConfigError } from '../core/errors.js';
import { expectFunction, invalid } from '../core/expect.js';
import { ATTR } from '../core/names.js';
import { type Approval, type Approve, checkRecordingStore, type RecordingStore } from '../core/recording.js';
import { type Journal, newJournal, type RunState } from '../core/run-state.js';
import { currentScope, type Scope } from '../core/scope.js';
import { shared } from '../core/shared.js';
import { NO_SERVER } from '../model/replay.js';
import { toAnswer } from '../policy/recording/approval.js';
import { type EffectAnswer, EffectGuard } from '../policy/recording/effect-guard.js';
import { ApprovalRequiredError, RecordingError } from '../policy/recording/errors.js';
import { checkRecording, hasEnded, isRecord, keyOf, latestCalls, type Recording } from '../policy/recording/format.js';
import { memoryRecordings } from '../policy/recording/memory-store.js';
import { openRecording } from '../policy/recording/migrate.js';
import { checkAllUsed } from '../policy/recording/mismatch.js';
import { ANY_MODEL, Player, type PlayOptions } from '../policy/recording/player.js';
import { ensureRecorder, type Recorder, recorderIn } from '../policy/recording/recorder.js';
import { readRecording, readRun, recordingIn } from '../policy/recording/stored.js';
import { hasCause } from '../policy/retry.js';
import { isUnread } from './messages.js';

export interface RecordingOptions extends PlayOptions {
  /** A recording, or a run's id in the store. No model is called and no tool is run, but for those in `live`. */
  replay?: Recording | string;
  /**
   * A recording, or a run's id in the store. What is recorded is answered, and the rest is run. `true` resumes
   * `runId` if the store has it, and else starts it.
   */
  resume?: Recording | string | boolean;
  /** The store for this run, in place of the configured one. */
  recordings?: RecordingStore;
  approve?: Approve;
  /** Answers to the requests in an `ApprovalRequiredError`'s `pending`, by their ids. */
  approvals?: Readonly<Record<string, Approval>>;
  /** Settles the `effects` of an `UnsettledEffectError`, by their ids: with the result that each had, or `'run'`. */
  effects?: Readonly<Record<string, EffectAnswer>>;
  /** Lets a replay end without making all the recorded calls. With `live` it always may. */
  allowUnused?: boolean;
}

type Options = RecordingOptions & { readonly runId?: string };

export const RECORDING_KEYS = [
  'replay',
  'resume',
  'recordings',
  'live',
  'normalize',
  'approve',
  'approvals',
  'effects',
  'allowUnused',
];

const OWNER = 'run()';
const refuse = (problem: string): ConfigError => new ConfigError('INVALID_OPTION', `${OWNER}: ${problem}`);

/** Version 1 could stop for an approval with no store. Its answer then counts once at least in this process. */
const waitingWithoutStore = shared('waiting runs', memoryRecordings);

function storeFor({ recordings, resume, approvals }: Options): RecordingStore | undefined {
  const isOld = typeof resume === 'object' && (resume.origin ?? resume.version) === 1;
  return recordings ?? config().recordings ?? (isOld && approvals ? waitingWithoutStore : undefined);
}

function checkSource(option: 'replay' | 'resume', options: Options): void {
  const source = options[option];
  if (source === undefined || (option === 'resume' && source === false)) return;
  if (typeof source !== 'string' && !(option === 'resume' && source === true)) {
    checkRecording(source, `The value of \`${option}\``);
  } else if (!storeFor(options)) {
    throw refuse(
      `\`${option}\` names a run, but there is no store. Set \`recordings\`, or give a recording: ` +
        'loadRecording(traceId) in spancast/otel reads one from a trace.',
    );
  }
}

function checkEffects({ effects, resume }: Options): void {
  if (effects === undefined) return;
  if (!resume) throw refuse('`effects` needs `resume`.');
  const wanted = "{ [id]: { result } } or { [id]: 'run' }";
  if (!isRecord(effects)) throw invalid(OWNER, 'effects', wanted, effects);
  for (const answer of Object.values<unknown>(effects)) {
    if (answer !== 'run' && !(isRecord(answer) && 'result' in answer)) throw invalid(OWNER, 'effects', wanted, answer);
  }
}

export function checkRecordingOptions(options: Options): void {
  const { replay, resume, live, approvals, runId, allowUnused } = options;
  checkRecordingStore(OWNER, options.recordings);
  expectFunction(OWNER, 'normalize', options.normalize);
  expectFunction(OWNER, 'approve', options.approve);
  if (replay !== undefined && resume) throw refuse('give `replay` or `resume`, not both.');
  if (resume === true && runId === undefined) throw refuse('`resume: true` needs the `runId` to resume.');
  checkSource('replay', options);
  checkSource('resume', options);
  if (runId !== undefined && runId !== runIdFor(options)) {
    throw refuse('a resumed run keeps its id, and `runId` is another. Leave `runId` out.');
  }
  if (live !== undefined && !(Array.isArray(live) && live.every((name) => typeof name === 'string'))) {
    throw invalid(OWNER, 'live', "a list of names, such as ['writer']", live);
  }
  if (live?.length && replay === undefined) throw refuse('`live` needs `replay`.');
  if (allowUnused !== undefined && typeof allowUnused !== 'boolean') {
    throw invalid(OWNER, 'allowUnused', 'true or false', allowUnused);
  }
  checkEffects(options);
  if (approvals === undefined) return;
  if (resume && !storeFor(options)) {
    throw refuse('`approvals` needs a store, or an answer that is sent twice would count twice. Set `recordings`.');
  }
  if (!isRecord(approvals)) throw invalid(OWNER, 'approvals', '{ [id]: answer }', approvals);
  for (const answer of Object.values(approvals)) toAnswer(answer, OWNER, 'each of the approvals');
}

/** A resumed run keeps its id, and with it its idempotency keys. */
export function runIdFor({ resume, runId }: Options): string | undefined {
  return typeof resume === 'string' ? resume : typeof resume === 'object' ? resume.runId : runId;
}

/** Gives `state` what the options ask for. A run inside a replay stays part of it, so that it spends nothing. */
export function applyRecordingOptions(state: RunState, options: Options): Journal | undefined {
  const { replay, resume, recordings, approve, approvals } = options;
  if (approve || approvals) {
    const outer = state.approvers;
    state.approvers = { approve: approve ?? outer?.approve, approvals: { ...outer?.approvals, ...approvals } };
  }
  if (replay !== undefined) state.journal = newJournal(state.runId, undefined);
  else if (state.parent && recorderIn(state.journal)?.player?.mode === 'replay') return undefined;
  else if (resume || recordings) state.journal = newJournal(state.runId, storeFor(options));
  if (state.journal === state.parent?.journal) return undefined;
  state.journal.isNamed = runIdFor(options) !== undefined;
  return state.journal;
}

/**
 * A replay needs neither a key nor a model's name, so that it runs in any test and any shell: only a model that the code
 * names is compared. A live agent needs both.
 */
export function withReplayDefaults(scope: Scope, { replay, live }: Options): Scope {
  if (replay === undefined) return scope;
  const { client = config().client, model = config().model } = scope.settings;
  const { OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
  const hasServer = client ?? (OPENAI_API_KEY || OPENAI_BASE_URL);
  if (live?.length && hasServer) return { ...scope, isReplay: true };
  const defaults = { client: client ?? NO_SERVER, model: model ?? ANY_MODEL };
  return { ...scope, isReplay: true, settings: { ...scope.settings, ...defaults } };
}

function notFound(runId: string): RecordingError {
  return new RecordingError(
    'RECORDING_NOT_FOUND',
    `The store has no recording of run ${JSON.stringify(runId)}. It may have expired, made no call, or be another ` +
      "tenant's. If that is a trace's id, read it with loadRecording() in spancast/otel.",
  );
}

function checkResumable({ redacted, runIds, tenant }: Recording, scope: Scope): void {
  const cannot = (code: string, why: string): RecordingError =>
    new RecordingError(code, `This recording cannot be resumed: ${why}`);
  if (redacted) throw cannot('RECORDING_REDACTED', 'it is a fixture, whose data are stand-ins. Use `replay`.');
  if (runIds) {
    throw cannot('RECORDING_FOREIGN', `it joins several runs. Give loadRecording() a \`runId\`: ${runIds.join(', ')}.`);
  }
  if (tenant !== scope.tenant) {
    throw cannot('RECORDING_FOREIGN', "it is another tenant's. Give the run the `tenant` that it began with.");
  }
}

async function toReplay(options: Options, replay: Recording | string): Promise<Recording> {
  if (typeof replay !== 'string') return openRecording(replay, 'The value of `replay`');
  const recording = await readRecording(storeFor(options) as RecordingStore, replay);
  if (recording) return recording;
  throw notFound(replay);
}

/** Refuses an id that the store lacks before a lease is taken on it, which would leave a line behind. */
async function checkStored(store: RecordingStore, runId: string, scope: Scope): Promise<void> {
  if (await readRecording(store, runId)) return;
  const other = recordingIn(await readRun(store, runId), runId);
  if (other) checkResumable(other, scope);
  throw notFound(runId);
}

/** The store may know more than a copy that was taken earlier, as when an approval is sent twice. */
async function toResume(recorder: Recorder, { resume }: Options): Promise<Recording | undefined> {
  const { store, runId } = recorder.journal;
  const { scope } = recorder.root.spec;
  const given = typeof resume === 'object' ? openRecording(resume, 'The value of `resume`') : undefined;
  if (given) checkResumable(given, scope);
  if (store && typeof resume === 'string') await checkStored(store, runId, scope);
  const kept = recorder.log && recordingIn(await recorder.log.acquire(currentScope().signal), runId);
  if (!given) return kept;
  const known = new Set(kept?.calls.map(keyOf));
  recorder.unstored = given.calls.filter((call) => !known.has(keyOf(call)) && (!kept || hasEnded(call)));
  return kept ? { ...kept, calls: latestCalls([...kept.calls, ...recorder.unstored]) } : given;
}

async function load(recorder: Recorder, options: Options): Promise<Recording | undefined> {
  const { replay, effects = {} } = options;
  const recording = await (replay === undefined ? toResume(recorder, options) : toReplay(options, replay));
  if (!recording) return undefined;
  const mode = replay === undefined ? 'resume' : 'replay';
  recorder.player = new Player(recording, mode, options);
  if (mode === 'resume') {
    recorder.guard = new EffectGuard(recorder.player, effects, recorder);
    recorder.budgets = recording.budgets && { ...recording.budgets };
  }
  const { traceId, spanId } = recording;
  recorder.root.set({ [ATTR.recordingMode]: mode, [ATTR.recordingTraceId]: traceId });
  // The spans of an older SDK cannot take a link once they have started.
  const link = traceId && spanId && { context: { traceId, spanId, traceFlags: 1 } };
  if (link) recorder.root.enter(() => trace.getActiveSpan()?.addLink?.(link));
  return recording;
}

/** Reads what is to be replayed or resumed, and links the run's span to the one that recorded it. */
export function loadPlayer(journal: Journal, options: Options): Promise<Recording | undefined> {
  const recorder = ensureRecorder(journal);
  const loading = load(recorder, options);
  recorder.loading = loading;
  return loading;
}

/** A run goes on with the goal and the history that it began with, unless it is given others. */
export function withRecordedRequest(scope: Scope, recording: Recording | undefined): Scope {
  if (!recording) return scope;
  const { goal, input, origin, history } = recording;
  // Version 1 stored an inferred goal as if it had been given, and a given one is shown to every model.
  const given = origin === 1 && goal === input ? undefined : goal;
  return { ...scope, goal: scope.goal ?? given, history: scope.history ?? history };
}

/** Runs `fn`. A mismatch, a failed store or a missing approval ends the run, even if the program has caught it. */
export async function unlessHalted<T>(journal: Journal, fn: () => T, options: Options = {}): Promise<Awaited<T>> {
  let output: Awaited<T> | undefined;
  try {
    output = await fn();
  } catch (error) {
    const recorder = recorderIn(journal);
    const waits = recorder?.pending.length && hasCause(error, (cause) => cause instanceof ApprovalRequiredError);
    if (!waits) throw recorder?.halted ?? error;
  }
  const recorder = recorderIn(journal);
  if (recorder?.pending.length) await recorder.quiet();
  if (recorder?.halted) throw recorder.halted;
  if (recorder?.pending.length) throw await recorder.stopFor([]);
  const player = recorder?.player;
  player?.checkLiveUsed();
  // An output that is lazy makes its calls as it is read.
  if (player?.mode === 'replay' && !options.allowUnused && !options.live?.length && !isUnread(output)) {
    if (player.unused.length > 0) await recorder?.quiet();
    checkAllUsed(player);
  }
  return output as Awaited<T>;
}
