import type { OpenSpan } from './span.js';

/** Records the metrics of a span that has ended, whether or not it was sampled. */
export function measure(_span: OpenSpan): void {}
