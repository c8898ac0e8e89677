import { SpancastError } from '../errors/errors.js';
import { invalid } from '../errors/expect.js';
import type { OpenSpan } from '../telemetry/span.js';
import type { Schema } from '../values/schema.js';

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
  /** Declares that the tool honours its `idempotencyKey`, so that a resume may run a call whose outcome is unknown. */
  idempotent?: boolean;
  /** Whether a person must approve each call first: always, or unless a test of the arguments gives `false`. */
  approval?: boolean | ApprovalTest<Args>['test'];
}

// Method syntax, so that options with typed arguments still fit where any tool's are taken.
interface ApprovalTest<Args> {
  test(args: Args): boolean | PromiseLike<boolean>;
}

export function checkApproval(owner: string, approval: unknown): void {
  if (approval === undefined || approval === false) return;
  if (approval !== true && typeof approval !== 'function') {
    throw invalid(owner, 'approval', 'true, or a function of the arguments', approval);
  }
}

/** A tool as the tool loop sees it. */
export interface Tool extends Readonly<ToolOptions> {
  readonly name: string;
  /** Gets arguments that have passed `input`. */
  readonly execute: (args: unknown, context: ToolContext, span?: OpenSpan) => unknown;
}

/** Thrown in the tool chain for a call that a person has refused. The model is told so, and the run goes on. */
export class ToolRefusedError extends SpancastError {
  static {
    ToolRefusedError.prototype.name = 'ToolRefusedError';
  }

  constructor(readonly reason: string | undefined) {
    super('TOOL_REFUSED', 'A person refused this call.');
  }
}
