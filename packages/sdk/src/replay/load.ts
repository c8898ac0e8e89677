// Reads what a run is to replay or resume.

import { trace } from '@opentelemetry/api';
import type { RunSettings } from '../model/settings.js';
import { currentScope, type Scope } from '../scope/scope.js';
import { ATTR } from '../telemetry/names.js';
import { answersKept, keepAnswers } from './answers.js';
import { EffectGuard } from './effect-guard.js';
import { RecordingError } from './errors.js';
import { FORK } from './fork.js';
import { hasEnded, keyOf, latestCalls, type Recording } from './format.js';
import type { Journal } from './journal.js';
import { openRecording } from './migrate.js';
import { Player } from './player.js';
import { ensureRecorder, type Recorder } from './recorder.js';
import { storeFor } from './run-options.js';
import type { RecordingStore } from './store.js';
import { areApart, locate, readRecording, recordingIn, wasCutOff } from './stored.js';

function notFound(runId: string): RecordingError {
  return new RecordingError(
    'RECORDING_NOT_FOUND',
    `The store has no recording of run ${JSON.stringify(runId)}. It may have expired, made no call, or be another ` +
      "tenant's or conversation's. If that is a trace's id, read it with loadRecording() in spancast/otel.",
  );
}

const cannot = (code: string, why: string): RecordingError =>
  new RecordingError(code, `This recording cannot be resumed: ${why}`);

const ofOtherConversation = (): RecordingError =>
  cannot('RECORDING_FOREIGN', "it is another conversation's. Give the run the `conversationId` that it began with.");

function checkResumable({ redacted, runIds, tenant, conversationId }: Recording, scope: Scope): void {
  if (redacted) throw cannot('RECORDING_REDACTED', 'it is a fixture, whose data are stand-ins. Use `replay`.');
  if (runIds) {
    throw cannot('RECORDING_FOREIGN', `it joins several runs. Give loadRecording() a \`runId\`: ${runIds.join(', ')}.`);
  }
  if (tenant !== scope.tenant) {
    throw cannot('RECORDING_FOREIGN', "it is another tenant's. Give the run the `tenant` that it began with.");
  }
  if (areApart({ conversationId }, scope)) throw ofOtherConversation();
}

/** Several conversations may have a run of this id, so answers from outside must be meant for the one that was found. */
function checkMeant(recording: Recording, scope: Scope, { resume, approvals, effects }: RunSettings): void {
  const { conversationId, origin, asked = [], apart = [], calls } = recording;
  if (origin === 1 || conversationId === scope.conversationId) return;
  if (resume !== true && conversationId === undefined) return;
  const ids = Object.keys({ ...approvals, ...(resume === true && effects) });
  const own = new Set([...asked, ...apart, ...calls.map(({ effect }) => effect?.id)]);
  if (ids.length > 0 && !ids.some((id) => own.has(id))) throw ofOtherConversation();
}

/** A browser could work out the id of an approval that is yet to be asked for, or read a run that never had one. */
function checkAsked({ asked = [] }: Recording, { approvals = {} }: RunSettings): void {
  if (Object.keys(approvals).every((id) => asked.includes(id))) return;
  const message = 'The browser has answered an approval that its run never stopped for. Nothing was resumed.';
  throw new RecordingError('APPROVAL_NOT_REQUESTED', message);
}

async function toReplay(options: RunSettings, replay: Recording | string): Promise<Recording> {
  if (typeof replay !== 'string') return openRecording(replay, 'The value of `replay`');
  const recording = await readRecording(storeFor(options) as RecordingStore, replay);
  if (recording) return recording;
  throw notFound(replay);
}

/** Refuses an id that the store lacks before a lease is taken on it, which would leave a line behind. */
async function checkStored(store: RecordingStore, runId: string, scope: Scope): Promise<void> {
  const run = await locate(store, runId, scope, 'known');
  if (recordingIn(run, runId)) return;
  const nearest = run.others?.at(-1);
  const other = nearest && recordingIn(nearest, runId);
  if (other) checkResumable(other, scope);
  throw notFound(runId);
}

/** The store may know more than a copy that was taken earlier, as when an approval is sent twice. */
async function toResume(recorder: Recorder, options: RunSettings): Promise<Recording | undefined> {
  const { resume, approvals, effects } = options;
  const { store, runId } = recorder.journal;
  const { scope } = recorder.root.spec;
  const given = typeof resume === 'object' ? openRecording(resume, 'The value of `resume`') : undefined;
  if (given) checkResumable(given, scope);
  if (store && typeof resume === 'string') await checkStored(store, runId, scope);
  const isKnown = typeof resume === 'string' || Object.keys({ ...approvals, ...effects }).length > 0;
  const stored = await recorder.log?.acquire(currentScope().signal, isKnown && !given ? 'known' : 'own', given);
  const kept = stored && recordingIn(stored, runId);
  if (stored && (kept || given)) recorder.answers = answersKept(stored);
  recorder.wasCutOff = stored && kept ? wasCutOff(stored) : given?.outcome === undefined;
  if (kept && !given) checkMeant(kept, scope, options);
  if (!given) return kept;
  const known = new Set(kept?.calls.map(keyOf));
  recorder.unstored = given.calls.filter((call) => !known.has(keyOf(call)) && (!kept || hasEnded(call)));
  return kept ? { ...kept, calls: latestCalls([...kept.calls, ...recorder.unstored]) } : given;
}

async function load(recorder: Recorder, options: RunSettings): Promise<Recording | undefined> {
  const { replay, effects = {}, approvals = {} } = options;
  const recording = await (replay === undefined ? toResume(recorder, options) : toReplay(options, replay));
  if (!recording) return undefined;
  if (recorder.root.spec.scope.browser) checkAsked(recording, options);
  const mode = replay === undefined ? 'resume' : 'replay';
  recorder.player = new Player(recording, mode, options, options[FORK]);
  if (mode === 'resume') {
    recorder.root.set({ [ATTR.conversationId]: recording.conversationId });
    recorder.guard = new EffectGuard(recorder.player, effects, recorder);
    recorder.budgets = recording.budgets && { ...recording.budgets };
    const fresh = Object.entries(approvals).filter(([id]) => !Object.hasOwn(recorder.answers, id));
    await keepAnswers(recorder, Object.fromEntries(fresh));
  }
  const { traceId, spanId } = recording;
  recorder.root.set({ [ATTR.recordingMode]: options[FORK] ? 'fork' : mode, [ATTR.recordingTraceId]: traceId });
  // The spans of an older SDK cannot take a link once they have started.
  const link = traceId && spanId && { context: { traceId, spanId, traceFlags: 1 } };
  if (link) recorder.root.enter(() => trace.getActiveSpan()?.addLink?.(link));
  return recording;
}

/** Reads what is to be replayed or resumed, and links the run's span to the one that recorded it. */
export function loadPlayer(journal: Journal, options: RunSettings): Promise<Recording | undefined> {
  const recorder = ensureRecorder(journal);
  recorder.loading = load(recorder, options);
  return recorder.loading;
}
