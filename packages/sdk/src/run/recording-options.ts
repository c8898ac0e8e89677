// The options of `run` that record, replay, resume and approve.
import { trace } from '@opentelemetry/api';
import { config } from '../core/config.js';
import { ConfigError } from '../core/errors.js';
import { expectFunction, invalid } from '../core/expect.js';
import { ATTR } from '../core/names.js';
import { type Approval, type Approve, checkRecordingStore, type RecordingStore } from '../core/recording.js';
import { type Journal, newJournal, type RunState } from '../core/run-state.js';
import type { Scope } from '../core/scope.js';
import { NO_SERVER } from '../model/replay.js';
import { toAnswer } from '../policy/recording/approval.js';
import { ApprovalRequiredError, RecordingError } from '../policy/recording/errors.js';
import { checkRecording, isRecord, keyOf, latestCalls, type Recording } from '../policy/recording/format.js';
import { readRecording } from '../policy/recording/lines.js';
import { ANY_MODEL, Player, type PlayOptions } from '../policy/recording/player.js';
import { ensureRecorder, type Recorder, recorderIn } from '../policy/recording/recorder.js';
import { hasCause } from '../policy/retry.js';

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
}

type Options = RecordingOptions & { readonly runId?: string };

export const RECORDING_KEYS = ['replay', 'resume', 'recordings', 'live', 'normalize', 'approve', 'approvals'];

const OWNER = 'run()';
const refuse = (problem: string): ConfigError => new ConfigError('INVALID_OPTION', `${OWNER}: ${problem}`);
const storeFor = ({ recordings }: Options): RecordingStore | undefined => recordings ?? config().recordings;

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

export function checkRecordingOptions(options: Options): void {
  const { replay, resume, live, approvals, runId } = options;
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
  if (approvals === undefined) return;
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
  return state.journal === state.parent?.journal ? undefined : state.journal;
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
  if (live?.length && hasServer) return scope;
  const defaults = { client: client ?? NO_SERVER, model: model ?? ANY_MODEL };
  return { ...scope, settings: { ...scope.settings, ...defaults } };
}

async function stored(options: Options, runId: string, required: boolean): Promise<Recording | undefined> {
  const store = storeFor(options);
  const recording = store && (await readRecording(store, runId));
  if (recording || !required) return recording;
  throw new RecordingError(
    'RECORDING_NOT_FOUND',
    `The store has no recording of run ${JSON.stringify(runId)}. It may have expired, or made no call. If that is a ` +
      "trace's id, read it with loadRecording() in spancast/otel.",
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

/** The store may know more than a copy that was taken earlier, as when an approval is sent twice. */
async function toResume(recorder: Recorder, options: Options): Promise<Recording | undefined> {
  const { resume } = options;
  const given = typeof resume === 'object' ? resume : undefined;
  const kept = await stored(options, recorder.journal.runId, typeof resume === 'string');
  for (const recording of [given, kept]) if (recording) checkResumable(recording, recorder.root.spec.scope);
  if (!given) return kept;
  const known = new Set(kept?.calls.map(keyOf));
  recorder.unstored = given.calls.filter((call) => !known.has(keyOf(call)));
  return kept ? { ...kept, calls: latestCalls([...kept.calls, ...recorder.unstored]) } : given;
}

/** Reads what is to be replayed or resumed, and links the run's span to the one that recorded it. */
export async function loadPlayer(journal: Journal, options: Options): Promise<void> {
  const { replay } = options;
  const recorder = ensureRecorder(journal);
  if (!journal.store) recorder.held = [];
  const toReplay = typeof replay === 'string' ? await stored(options, replay, true) : replay;
  const recording = toReplay ?? (await toResume(recorder, options));
  if (!recording) return;
  const mode = toReplay ? 'replay' : 'resume';
  recorder.player = new Player(recording, mode, options);
  const { traceId, spanId } = recording;
  recorder.root.set({ [ATTR.recordingMode]: mode, [ATTR.recordingTraceId]: traceId });
  if (!traceId || !spanId) return;
  // The spans of an older SDK cannot take a link once they have started.
  recorder.root.enter(() => trace.getActiveSpan()?.addLink?.({ context: { traceId, spanId, traceFlags: 1 } }));
}

/** Runs `fn`. A mismatch, a failed store or a missing approval ends the run, even if the program has caught it. */
export async function unlessHalted<T>(journal: Journal, fn: () => T): Promise<Awaited<T>> {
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
  recorder?.player?.checkLiveUsed();
  return output as Awaited<T>;
}
