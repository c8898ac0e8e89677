export { type CompareOptions, type CompareProgress, compare } from './compare/compare.js';
export type { Interval } from './compare/interval.js';
export type { Comparison, Difference, Trial, VariantSummary } from './compare/summary.js';
export { type Retention, retention } from './retention.js';
export {
  type DeviationReviewerOptions,
  deviationReviewer,
  type RetentionReviewerOptions,
  retentionReviewer,
} from './reviewers.js';
export { type SummarizerOptions, summarizer } from './summarizer.js';
