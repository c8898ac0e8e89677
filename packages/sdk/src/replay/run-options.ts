// The options of `run` that record, replay, resume and approve.

import { ConfigError } from '../errors/errors.js';
import { expectFunction, invalid } from '../errors/expect.js';
import type { RunSettings } from '../model/settings.js';
import { config } from '../scope/config.js';
import { shared } from '../scope/shared.js';
import { isFields } from '../values/json.js';
import { toAnswer } from './approval.js';
import { checkRecording } from './check.js';
import type { EffectAnswer } from './effect-guard.js';
import type { Recording } from './format.js';
import { memoryRecordings } from './memory-store.js';
import type { PlayOptions } from './player.js';
import { type Approval, type Approve, checkRecordingStore, type RecordingStore } from './store.js';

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

declare module '../model/settings.js' {
  interface RunSettings extends RecordingOptions {}
}

type Options = RunSettings;

const OWNER = 'run()';
const refuse = (problem: string): ConfigError => new ConfigError('INVALID_OPTION', `${OWNER}: ${problem}`);

/** Version 1 could stop for an approval with no store. Its answer then counts once at least in this process. */
const waitingWithoutStore = shared('waiting runs', memoryRecordings);

export function storeFor({ recordings, resume, approvals }: Options): RecordingStore | undefined {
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
  if (!isFields(effects)) throw invalid(OWNER, 'effects', wanted, effects);
  for (const answer of Object.values<unknown>(effects)) {
    if (answer !== 'run' && !(isFields(answer) && 'result' in answer)) throw invalid(OWNER, 'effects', wanted, answer);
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
  if (!isFields(approvals)) throw invalid(OWNER, 'approvals', '{ [id]: answer }', approvals);
  for (const answer of Object.values(approvals)) toAnswer(answer, OWNER, 'each of the approvals');
}

/** A resumed run keeps its id, and with it its idempotency keys. */
export function runIdFor({ resume, runId }: Options): string | undefined {
  return typeof resume === 'string' ? resume : typeof resume === 'object' ? resume.runId : runId;
}
