// Recordings as a feature: what they add to a run, and their link in each chain.

import { hasCause } from '../errors/message.js';
import type { Feature } from '../model/feature.js';
import type { RunSettings } from '../model/settings.js';
import { config } from '../scope/config.js';
import { isUnread } from '../scope/follow.js';
import { currentScope, declareFields, inScope, type RunState, type Scope } from '../scope/scope.js';
import { withJournalAround } from './apart.js';
import { ApprovalRequiredError } from './errors.js';
import { FORK } from './fork.js';
import { recordedVerdict } from './guard.js';
import { itemKeys } from './items.js';
import { type Journal, journalOf, newJournal } from './journal.js';
import { loadPlayer } from './load.js';
import { checkAllUsed } from './mismatch.js';
import { recordedModelCall } from './model-link.js';
import { recordedModel } from './models.js';
import { recordedOwnCall } from './own-call.js';
import { ownApproval, wasOffered } from './own-loop.js';
import { pathIn } from './paths.js';
import { ANY_MODEL, type Player } from './player.js';
import { receiptsFor } from './receipts.js';
import { recorderOf } from './recorder.js';
import { effectLog, effectsBefore, noteBegun } from './reworks.js';
import { checkRecordingOptions, runIdFor, storeFor } from './run-options.js';
import { historyFor } from './run-start.js';
import { notebookFor } from './spending.js';
import { stepEnded, stepStarted } from './steps.js';
import { checkRecordingStore, type RecordingStore } from './store.js';
import { readRecording } from './stored.js';
import { recordedToolCall } from './tool-link.js';

export interface RecordingConfig {
  /**
   * Keeps every run's model replies and tool results, whatever the telemetry, the sampling and `redact`, so that it can
   * be resumed. A call is durable before the run goes on with its result; if the store fails, the run stops with
   * `RECORDING_STORE_FAILED`.
   *
   * The store holds prompts, replies and tool data as they are, so guard it as you do your database. API keys are left
   * out, and so are the credentials in inputs and requests. Two tenants or conversations can use one `runId`. A
   * `runId` that is used again without `resume` starts a new recording, with the same idempotency keys. A call outside
   * any role, topology or `run` is not recorded.
   */
  recordings?: RecordingStore;
}

declare module '../scope/config.js' {
  interface Config extends RecordingConfig {}
}

declare module '../scope/scope.js' {
  interface Scope {
    /** Whether a replay stands around this point. Work that leaves its recording, as another tenant's does, is refused. */
    readonly isReplay: boolean;
  }
}

declareFields('guard', { isReplay: false });

/** Gives the run its journal. A run inside another shares that one's unless it asks for its own, and in a replay always. */
function begin(run: RunState, options: RunSettings): void {
  checkRecordingOptions(options);
  const { replay, resume, recordings } = options;
  const named = runIdFor(options);
  run.runId = named ?? run.runId;
  const isInReplay = run.journal?.recorder?.player?.mode === 'replay';
  if (run.journal && replay === undefined && (isInReplay || !(resume || recordings))) return;
  run.journal = {
    ...newJournal(run.runId, replay === undefined ? storeFor(options) : options[FORK]?.store),
    isNamed: named !== undefined,
  };
}

/** A replay needs no model's name, so that it runs in any test and any shell: only one that the code names is compared. */
function inReplay(scope: Scope, options: RunSettings): Scope {
  const mayAsk = options.live?.length || options[FORK];
  const named = scope.settings.model ?? config().model ?? (mayAsk ? process.env.SPANCAST_MODEL?.trim() : undefined);
  const beforeTenant = scope.beforeTenant && inReplay(scope.beforeTenant, options);
  return { ...scope, isReplay: true, beforeTenant, settings: { ...scope.settings, model: named || ANY_MODEL } };
}

/** A run goes on with the history that it began with, and with the goal unless it is given another. */
function withRecordedRequest(scope: Scope, player: Player | undefined): Scope {
  if (!player) return scope;
  const { goal, input, origin } = player.recording;
  // Version 1 stored an inferred goal as if it had been given, and a given one is shown to every model.
  const given = origin === 1 && goal === input ? undefined : goal;
  return { ...scope, goal: scope.goal ?? given, history: historyFor(scope, player) };
}

/** Runs `fn`. A mismatch, a failed store or a missing approval ends the run, even if the program has caught it. */
export async function unlessHalted<T>(journal: Journal, fn: () => T, options: RunSettings = {}): Promise<Awaited<T>> {
  let output: Awaited<T> | undefined;
  try {
    output = await fn();
  } catch (error) {
    const recorder = journal.recorder;
    const waits = recorder?.pending.length && hasCause(error, (cause) => cause instanceof ApprovalRequiredError);
    if (!waits) throw recorder?.halted ?? error;
  }
  const recorder = journal.recorder;
  if (recorder?.pending.length) await recorder.quiet();
  if (recorder?.halted) throw recorder.halted;
  if (recorder?.pending.length) throw await recorder.stopFor([]);
  const player = recorder?.player;
  player?.checkLiveUsed();
  if (player?.fork) {
    player.fork.checkReached();
    player.fork.hasLeft ||= player.unused.length > 0;
    return output as Awaited<T>;
  }
  // An output that is lazy makes its calls as it is read.
  if (player?.mode === 'replay' && !options.allowUnused && !options.live?.length && !isUnread(output)) {
    if (player.unused.length > 0) await recorder?.quiet();
    checkAllUsed(player);
  }
  return output as Awaited<T>;
}

async function around<T>(body: () => Promise<T>, options: RunSettings): Promise<T> {
  const outer = currentScope();
  const run = outer.run as RunState;
  const journal = journalOf(outer);
  const { replay, resume, approve = outer.approve, approvals } = options;
  const isShared = journal === run.parent?.journal;
  const recording = !isShared && (replay !== undefined || resume) ? await loadPlayer(journal, options) : undefined;
  const scope = {
    ...(replay === undefined ? outer : inReplay(outer, options)),
    approve,
    approvals: { ...outer.approvals, ...approvals, ...journal.recorder?.answers },
  };
  if (isShared) return inScope(scope, body);
  if (recording?.origin === 1) run.spansTenants = true;
  // The staff need not name the conversation that they go on with. Version 1 noted none.
  const { conversationId } = resume && recording && recording.origin !== 1 ? recording : scope;
  const inner = withRecordedRequest(withJournalAround({ ...scope, conversationId }), journal.recorder?.player);
  if (inner.goal) run.goal = inner.goal;
  return unlessHalted(journal, () => inScope(inner, body), options);
}

/** `begin` checks these, since they depend on one another. */
const RUN_OPTIONS = [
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

export const recordings: Feature = {
  options: {
    config: { recordings: checkRecordingStore },
    run: Object.fromEntries(RUN_OPTIONS.map((name) => [name, () => {}])),
  },
  model: recordedModelCall,
  tool: recordedToolCall,
  ownTool: recordedOwnCall,
  ownApproval,
  begin,
  run: around,
  stepStarted,
  stepEnded,
  memory: {
    itemKeys,
    verdict: recordedVerdict,
    deeds: effectsBefore,
    deedsWithin: (scope) => effectLog(scope).filter(({ path }) => path.startsWith(`${scope.path}/`)),
    begins: noteBegun,
    notebook: notebookFor,
    receipts: receiptsFor,
    pastRun(runId, options) {
      const store = storeFor(options);
      return store && readRecording(store, runId);
    },
    answers: ({ approvals }) => approvals,
    wasOffered,
    unhandled: (scope, error) => recorderOf(scope)?.unhandled(error),
    modelName(scope, name) {
      const recording = name === ANY_MODEL ? recorderOf(scope)?.player?.recording : undefined;
      return (recording && recordedModel(recording, pathIn(journalOf(scope), scope.path))) ?? name;
    },
    firstVersion(scope) {
      const player = recorderOf(scope)?.player;
      return player?.recording.origin === 1 ? player.mode : undefined;
    },
  },
};
