// What the other packages take from this one. It is no part of the public API.
import './run/chain.js';

export { nextReplyId } from './ask/relay.js';
export { type BudgetDescription, deliverAlert, describeBudgets, holdDescribed, noteSpending } from './budget/carry.js';
export { type Billing, bill } from './budget/charge.js';
export { BudgetStoreError } from './budget/errors.js';
export type { BudgetAlert, SharedBudget } from './budget/options.js';
export {
  type BudgetAccount,
  type BudgetAmount,
  type BudgetBalance,
  type BudgetReservation,
  type BudgetStore,
  LAPSED_LIFE_MS,
  NOTHING,
  type ReserveResult,
  storable,
} from './budget/store.js';
export { termsOf } from './budget/terms.js';
export { AbortError, ConfigError, reworded, SpancastError, TimeoutError } from './errors/errors.js';
export { expectFunction, expectKnown, expectNumber, expectText, invalid, MAX_DELAY_MS } from './errors/expect.js';
export { hasCause, messageOf } from './errors/message.js';
export { findMember } from './evaluate/find-member.js';
export { numbersIn, spelledNumbersIn } from './evaluate/numbers.js';
export { type Retention, retention } from './evaluate/retention.js';
export { toEvaluation } from './evaluate/score.js';
export { evaluateWith } from './evaluate/suite/evaluate.js';
export { stem, termsIn, wordsIn } from './evaluate/terms.js';
export { type Graded, type Tries, tryChange } from './evaluate/tries.js';
export { LATENESS_MS } from './limits/pace.js';
export { ASK_EVERY_MS, CLAIM_MS, type RateStore } from './limits/rate-store.js';
export { withSlots } from './limits/slots.js';
export { bounded, configuredLimits, limitsOf, underConfiguredLimits } from './model/bounds.js';
export type { ModelSettings } from './model/settings.js';
export { said, type Worded, worded } from './model/wording.js';
export { revealed } from './prompts/revealed.js';
export { betterThan } from './prompts/scorers.js';
export { OUTCOME_UNKNOWN } from './prompts/tools.js';
export { afterAbandoned } from './replay/abandoned.js';
export { keepAnswers } from './replay/answers.js';
export { admitApart } from './replay/apart.js';
export { answersIn, askFor } from './replay/approval.js';
export { checkVersion } from './replay/check.js';
export type { EffectAnswer } from './replay/effect-guard.js';
export { claimEffect, idempotencyKey, inConversation } from './replay/effects.js';
export { ApprovalRequiredError, damaged, RecordingError, UnsettledEffectError } from './replay/errors.js';
export { unlessHalted } from './replay/feature.js';
export { folderRecordings } from './replay/folder-store.js';
export { checkHasTenant } from './replay/fork-link.js';
export { byName } from './replay/fork-model.js';
export {
  emptyRecording,
  FORMAT,
  hasEnded,
  keyOf,
  latestCalls,
  parseKey,
  type RecordedCall,
  type RecordedError,
  type Recording,
} from './replay/format.js';
export { journalOf, newJournal } from './replay/journal.js';
export { borrowRounds, earlierRounds } from './replay/lent-rounds.js';
export { assemble } from './replay/lines.js';
export { loadPlayer } from './replay/load.js';
export { openRecording } from './replay/migrate.js';
export { REQUEST_ON_SPAN, type SpanPart } from './replay/on-spans.js';
export { lastNameIn, pathIn, storedPath, withoutRounds } from './replay/paths.js';
export { Place } from './replay/recorded.js';
export { ensureRecorder, type Recorder, recorderOf } from './replay/recorder.js';
export { redactRecording } from './replay/redact.js';
export { effectLog, type Logged, Repeatable } from './replay/reworks.js';
export { addressOfRun } from './replay/run-address.js';
export { EXCLUSIVE } from './replay/run-log.js';
export { checkAnswers } from './replay/run-options.js';
export { toolShapes } from './replay/shapes.js';
export { stepEnded, stepStarted } from './replay/steps.js';
export type { Approval, RecordingStore } from './replay/store.js';
export { areApart, readRecording } from './replay/stored.js';
export { recordError, reviveError } from './replay/thrown.js';
export { decode, encode, isPlain } from './replay/values.js';
export { agentOf, messagesOf, newMessages } from './run/messages.js';
export type { RunResult } from './run/run.js';
export { applyScopeOptions, checkScopeOptions, type ScopeOptions } from './run/scope-options.js';
export { step } from './run/step.js';
export { config, updateConfig } from './scope/config.js';
export { type ApprovalRequest, type InnerEvent, OUTCOMES, type Outcome } from './scope/events.js';
export { notify, reportFault } from './scope/faults.js';
export { callerScope, inheritedByRun, standsApart } from './scope/inheritance.js';
export { addServers } from './scope/inputs.js';
export { type AnyMember, functionOf, type Members } from './scope/member.js';
export { markSideEffect, markSpent } from './scope/retry.js';
export { book, markDegraded, newRun, newStep, trackBusy } from './scope/run-state.js';
export {
  briefForCallee,
  currentScope,
  type Deadline,
  EMPTY_SCOPE,
  inScope,
  type RetryOptions,
  type RetryState,
  type RunState,
  type Scope,
} from './scope/scope.js';
export { shared } from './scope/shared.js';
export { abortError, onAbort, sleep, throwIfAborted, unlessAborted } from './scope/signals.js';
export { type Purpose, summarize, type UsageEvent } from './scope/usage.js';
export type { Topology } from './team/define.js';
export { memberList } from './team/members.js';
export { watch } from './team/watch.js';
export { withoutContentAliases } from './telemetry/aliases.js';
export { toHrTime } from './telemetry/clock.js';
export { blobsOfSpans } from './telemetry/content.js';
export { rootSpanId, verdictName } from './telemetry/evaluation.js';
export { failureLabel, hasOwnWords } from './telemetry/failure-text.js';
export { LABEL, METRIC, type MetricSpec } from './telemetry/metric-names.js';
export {
  ATTR,
  CONTENT,
  EVENT,
  INSTRUMENTATION_NAME,
  isContent,
  type Kind,
  SPAN_FORMAT_VERSION,
  wasNotSent,
} from './telemetry/names.js';
export { endRequestSpan } from './telemetry/request.js';
export { keepSecret, scrub, withoutCredentials } from './telemetry/secrets.js';
export { OpenSpan, observe, type SpanSpec } from './telemetry/span.js';
export { sampling, type UnsampledKeeper, type UnsampledSpan } from './telemetry/unsampled.js';
export { modelAsked } from './telemetry/waiting.js';
export type { NetworkAgent } from './topologies/network.js';
export type { Mail, MailOptions } from './topologies/network-mail.js';
export { withBlobs } from './values/blobs.js';
export { remembered } from './values/bounded-map.js';
export { countIn, entryOf, groupBy } from './values/collections.js';
export { mapStrings } from './values/credentials.js';
export { env } from './values/environment.js';
export { encodingOf, jsonText } from './values/file-text.js';
export { canonical, digest, type Fields, fieldsOf, isFields, listOf, parseJson, stringOf } from './values/json.js';
export { escapeJson, oneLine, printable } from './values/printable.js';
export { shorten, toJson, toText } from './values/text.js';
