import type { Schema } from './schema.js';
import type { OpenSpan } from './span.js';

export interface ToolContext {
  readonly signal: AbortSignal;
  /** The same across retries and resumes of one call. Pass it to the service that has the side effect. */
  readonly idempotencyKey: string;
}

export interface ToolOptions<Args = unknown> {
  /** Tells the model when to use the tool. */
  description: string;
  input: Schema<Args>;
  name?: string;
  /** Declares that running the tool twice does no harm. */
  readOnly?: boolean;
}

/** A tool as the tool loop sees it. */
export interface Tool extends Readonly<ToolOptions> {
  readonly name: string;
  /** Gets arguments that have passed `input`. */
  readonly execute: (args: unknown, context: ToolContext, span?: OpenSpan) => unknown;
}
