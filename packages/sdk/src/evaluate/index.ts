export type { Change, WouldRun } from '../replay/fork.js';
export { type CompareOptions, type CompareProgress, compare } from './compare/compare.js';
export type { Interval } from './compare/interval.js';
export type { Comparison, Difference, Trial, VariantSummary } from './compare/summary.js';
export { type Forkable, type ForkOptions, type ForkResult, fork } from './fork.js';
export type { ForkSettings, Saved } from './forking.js';
export type { ReadOutput } from './read-output.js';
export { type Retention, retention } from './retention.js';
export {
  type DeviationReviewerOptions,
  deviationReviewer,
  type RetentionReviewerOptions,
  retentionReviewer,
} from './reviewers.js';
export type { CaseRow } from './rows.js';
export { type ScoreOptions, score } from './score.js';
export {
  containsScorer,
  equalScorer,
  judgeScorer,
  type Sample,
  type Scored,
  type Scorer,
  type ScorerOptions,
} from './scorers.js';
export { type EvaluateOptions, evaluate } from './suite/evaluate.js';
export type { CaseResult, Evaluation } from './suite/result.js';
export { type SummarizerOptions, summarizer } from './summarizer.js';
