// The options of `run` that record, replay, resume and approve.

import { ConfigError } from '../errors/errors.js';
import { expectFlag, expectFunction, invalid } from '../errors/expect.js';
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
  /**
   * A recording, or a run's id in the store. Your code runs again on the recorded answers. No model is called and no
   * tool is run, but for those in `live`.
   *
   * A call is found by its path of members, roles and rounds, by its request, and by its count among equal calls. The
   * request is what you meant: the model's name, `temperature`, `maxTokens`, `params`, your instructions and prompt,
   * the briefing's data, and the names, types, choices and descriptions in the schemas, all after your links and with
   * credentials masked. Only a model that your code names is compared: `SPANCAST_MODEL` is ignored, unless there is
   * `live`. Spancast's own wording and zod's way of writing a schema are no part of it, so an upgrade breaks no
   * recording.
   *
   * Calls are answered in the order in which they finished, so a race ends as it did. The replay waits up to a second
   * for your code to reach the call that is due, and then no longer keeps the order. A stream comes in its recorded
   * chunks. A timeout that struck in a call comes again without the wait; one that struck in your own code may not.
   * Each replayed call has its span, with `spancast.source` set to `replay` and no usage.
   *
   * `check` gets a tool's result again with its dates, maps, sets, bigints, buffers, URLs, regular expressions and
   * `undefined`. An instance of another class comes back as its data, and functions and cycles as `undefined`; reading
   * such a result gives a warning. Spancast's errors and the `openai` client's keep their class, their fields and three
   * causes, without headers. A tool's error keeps its message.
   */
  replay?: Recording | string;
  /**
   * A recording, or a run's id in the store. What is recorded is answered, and the rest is run. `true` resumes `runId`
   * if the store has it, and else starts it.
   *
   * The run keeps its id and its goal, and must be given the same `tenant` and input: `readRecording` has that as
   * `input`. It goes on with the history that it began with, whichever it is given, unless the recording `lacksHistory`.
   * Where there is a `history` or `onMessages`, another input throws `RUN_ID_TAKEN` before any call.
   * It gets a new trace, whose run span links to the old one. `usage` counts what this attempt paid for. Budgets count
   * all attempts, and a call that was in flight at a crash counts at its whole reservation.
   *
   * Another tenant's or conversation's run throws `RECORDING_FOREIGN`, while `true` starts the caller's own beside it,
   * also where only one of the two names a conversation. An id, a recording, or answers that are the run's own do reach
   * a run that began in none from any conversation, and a conversation's run from code that names none. Where several
   * have used the id, that code gets the tenant's first, so give it the pending approval's `conversationId`.
   *
   * A model call or a `readOnly` tool that was in flight is made again. So is a model call whose request has changed,
   * and one that had failed, if the run or its item of `each` had stopped there, or a member beside it waited for an
   * approval. So are the last calls of a body that `@Retry` gave up on. One that the run had got over fails again, so
   * that what followed still fits. Your own code runs again from the top, and so does a tool in which an agent had
   * stopped for an approval.
   *
   * One attempt is at work at a time, by a lease in the store. A second waits, and then gets the outcome from the
   * recording. After 32 s it gives up with `RUN_IN_PROGRESS`. A lease ends 30 s after its last heartbeat, so keep the
   * machines' clocks in step.
   */
  resume?: Recording | string | boolean;
  /** The store for this run, in place of the configured one. */
  recordings?: RecordingStore;
  /**
   * Answers approvals while the run waits. If it gives `undefined`, the run stops as if there were none. If it throws,
   * the run fails with `APPROVAL_FAILED`. In neither case does the tool run.
   *
   * Each answer is a `decide approval of {name}` span, with `spancast.decision.by`, which is exported even where
   * content is not. A run that stops has the outcome `cancelled`, so it fires no failure alert, and its decision has
   * the choice `pending`.
   */
  approve?: Approve;
  /**
   * Answers to some or all of the requests in an `ApprovalRequiredError`'s `pending`, by their ids. An id is bound to
   * the run, the place and the exact arguments. The first answer to it stands, even if its attempt fails before it has
   * come that far. Whoever can pass this, or can change the store, decides what runs.
   */
  approvals?: Readonly<Record<string, Approval>>;
  /** Settles the `effects` of an `UnsettledEffectError`, by their ids: with the result that each had, or `'run'`. */
  effects?: Readonly<Record<string, EffectAnswer>>;
  /** Lets a replay end without making all the recorded calls. With `live` it always may. */
  allowUnused?: boolean;
}

declare module '../model/settings.js' {
  interface RunSettings extends RecordingOptions {}
}

const OWNER = 'run()';
const refuse = (problem: string): ConfigError => new ConfigError('INVALID_OPTION', `${OWNER}: ${problem}`);

/** Version 1 could stop for an approval with no store. Its answer then counts once at least in this process. */
const waitingWithoutStore = shared('waiting runs', memoryRecordings);

export function storeFor({ recordings, resume, approvals }: RunSettings): RecordingStore | undefined {
  const isOld = typeof resume === 'object' && (resume.origin ?? resume.version) === 1;
  return recordings ?? config().recordings ?? (isOld && approvals ? waitingWithoutStore : undefined);
}

function checkSource(option: 'replay' | 'resume', options: RunSettings): void {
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

/** A person's answers, as a run and a started one take them. */
export function checkAnswers({ approvals = {}, effects = {} }: RunSettings, owner: string): void {
  const wanted = "{ [id]: { result } } or { [id]: 'run' }";
  if (!isFields(effects)) throw invalid(owner, 'effects', wanted, effects);
  for (const answer of Object.values<unknown>(effects)) {
    if (answer !== 'run' && !(isFields(answer) && 'result' in answer)) throw invalid(owner, 'effects', wanted, answer);
  }
  if (!isFields(approvals)) throw invalid(owner, 'approvals', '{ [id]: answer }', approvals);
  for (const answer of Object.values(approvals)) toAnswer(answer, owner, 'each of the approvals');
}

export function checkLive(owner: string, live: unknown = [], wanted = "a list of tools' names"): void {
  if (Array.isArray(live) && live.every((name) => typeof name === 'string')) return;
  throw invalid(owner, 'live', wanted, live);
}

export function checkRecordingOptions(options: RunSettings): void {
  const { replay, resume, live, approvals, effects, runId, allowUnused } = options;
  checkRecordingStore(options.recordings, OWNER);
  expectFunction(OWNER, 'normalize', options.normalize);
  expectFunction(OWNER, 'approve', options.approve);
  if (replay !== undefined && resume) throw refuse('give `replay` or `resume`, not both.');
  if (resume === true && runId === undefined) throw refuse('`resume: true` needs the `runId` to resume.');
  checkSource('replay', options);
  checkSource('resume', options);
  if (runId !== undefined && runId !== runIdFor(options)) {
    throw refuse('a resumed run keeps its id, and `runId` is another. Leave `runId` out.');
  }
  checkLive(OWNER, live, "a list of names, such as ['writer']");
  if (live?.length && replay === undefined) throw refuse('`live` needs `replay`.');
  expectFlag(OWNER, 'allowUnused', allowUnused);
  if (effects !== undefined && !resume) throw refuse('`effects` needs `resume`.');
  if (approvals !== undefined && resume && !storeFor(options)) {
    throw refuse('`approvals` needs a store, or an answer that is sent twice would count twice. Set `recordings`.');
  }
  checkAnswers(options, OWNER);
}

/** A resumed run keeps its id, and with it its idempotency keys. */
export function runIdFor({ resume, runId }: RunSettings): string | undefined {
  return typeof resume === 'string' ? resume : typeof resume === 'object' ? resume.runId : runId;
}
