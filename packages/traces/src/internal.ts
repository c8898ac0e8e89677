// What the other packages take from this one. It is no part of the public API.

export { type Finding, turnOf, who } from './analysis/blame/finding.js';
export type { Suspect } from './analysis/blame/index.js';
export {
  errorOf,
  exchangeOf,
  goalOf,
  hasContent,
  inputOf,
  instructionsOf,
  noContentIn,
  outputOf,
  type Passage,
} from './analysis/content.js';
export { DIMENSION_NAMES, type Dimension, Ledger, type Spending } from './analysis/cost.js';
export { criticalPath } from './analysis/critical-path.js';
export { type Note, notesOf, pathOf, type Tone, titleOf } from './analysis/describe.js';
export { complaintIn, type Diagnosis, diagnose, type StepRetention, UNSEEN } from './analysis/diagnosis.js';
export { type Change, type Difference, diffRuns, withoutEchoes, workByAgent } from './analysis/diff.js';

export { dossierOf } from './analysis/dossier.js';

export { groupBy, sum } from './analysis/lists.js';
export { logOf } from './analysis/log.js';
export { outline, type Row, receiverOf } from './analysis/outline.js';
export { type Pattern, type Patterns, patternsIn } from './analysis/patterns.js';
export { resultOf, sourceOf, wordsOf } from './analysis/retention.js';
export { buildRun, type Run } from './analysis/run.js';
export { runName, SMALL_TRACE_SPANS, tellingName } from './analysis/run-name.js';
export { type Exchange, sequenceOf } from './analysis/sequence.js';
export { flagAt, isChat, movesOf, namedService, numberAt, type Step, type StepKind, textAt } from './analysis/step.js';
export { addTotals, noTotals, tokensOf } from './analysis/totals.js';
export { bytes, count, dateTime, dollars, duration, percent, plural, scoreText, usage } from './format.js';
export { asListed, loadListed, loadUnlessGone } from './query/catalog.js';
export { type Filter, isByRole, OUTCOMES, parseScore, parseScoreTest } from './query/filter.js';
export { findAll, findRuns, onlyTrace, type Page, type Query } from './query/find.js';
export { MS, quantity, TIME_FORMS, timeOf } from './query/quantities.js';
export { GROUPINGS, type Grouping, type Stats, type StatsGroup, statsOf, type VersionChange } from './query/stats.js';
export type { Figures } from './query/tally.js';
export { unknownNames } from './query/unknown.js';
export {
  type ListOptions,
  type ScoreMean,
  SPAN_KINDS,
  STATUS_CODES,
  type Trace,
  type TraceAttributes,
  type TraceEvent,
  type TraceLink,
  type TraceSource,
  type TraceSpan,
  type TraceSummary,
  type TraceValue,
  type Work,
} from './read/model.js';
export { type LoadRecordingOptions, loadRecording, recordingOf } from './read/recording.js';
export { safeAttributes, safeSpan, safeStatus, stripContent } from './read/safe-span.js';
export { isLow, type Score } from './read/scores.js';
export type { ServerOptions } from './read/server-source.js';
export { isServer, isStore, openTraces } from './read/source.js';
export { Summarizer } from './read/summary.js';
export { toOtlp } from './read/to-otlp.js';
export { expectRun } from './read/traces.js';
export { serviceOf } from './read/values.js';
export { addToStore, scoreSpan } from './store/add-score.js';
export { keepBlob } from './store/blobs.js';
export { changeLine, entryLine, QUIET_MS } from './store/journal.js';
export {
  append,
  BLOCK_BYTES,
  createFolder,
  folderOf,
  indexFile,
  isMissing,
  storeDir,
  tallyFile,
  traceFile,
} from './store/layout.js';
export { inPieces } from './store/pieces.js';
export { inBackground, pruneSteps, pruneStore, type Seen, type Steps } from './store/prune.js';
