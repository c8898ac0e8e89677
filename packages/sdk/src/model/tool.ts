import { SpancastError } from '../errors/errors.js';
import { invalid } from '../errors/expect.js';
import type { Scope } from '../scope/scope.js';
import type { OpenSpan } from '../telemetry/span.js';
import type { Schema } from '../values/schema.js';

export interface ToolContext {
  /** Aborted when the run is cancelled, fails or times out. */
  readonly signal: AbortSignal;
  /**
   * 32 hexadecimal digits, made of the run's id, the tenant, the tool's place in the run and its arguments. Pass it to
   * the service that has the effect, or store it in a unique column.
   *
   * It is the same for `@Retry` on the tool, for a resume, for a rework, and when the model calls the tool again after
   * it failed or was refused. It is new when the model calls it again after it succeeded or twice at once, and for
   * another item, member, task, run or tenant.
   */
  readonly idempotencyKey: string;
}

export interface ToolOptions<Args = unknown> {
  /** Tells the model when to use the tool. */
  description: string;
  /** The schema of the arguments. What fails it goes back to the model. */
  input: Schema<Args>;
  /** 1 to 64 letters, digits, `_` or `-`. Default: the method's or the function's name. */
  name?: string;
  /**
   * Declares that running the tool twice does no harm. Any other tool has an effect, and no retry runs it again.
   *
   * - That an effect has started is stored before it runs. Where a resume cannot tell whether one would be a repeat, it
   *   stops with an `UnsettledEffectError`.
   * - A timeout does not wait for an effect that has begun. The run keeps its lease for up to 30 s, so a resume waits
   *   and gets the result.
   * - When a reviewer or a check sends work back, an equal call gets the earlier result. It runs again only after a new
   *   effect, as when a fix is written and the tests are run again.
   * - That holds wherever the worker's task now stands: in a new plan, after other messages, or in an item that has
   *   replaced another. Each earlier result goes to one call of the round, so a second equal call runs. Another
   *   worker gets it too, if it has the very same tool in this process.
   * - The new effect of another item, or of a branch that ran beside this one, does not make an equal call run again.
   */
  readOnly?: boolean;
  /** Declares that the tool honours its `idempotencyKey`, so that a resume may run a call whose outcome is unknown. */
  idempotent?: boolean;
  /**
   * Whether a person must approve each of a model's calls first: always, or unless a test of the arguments gives
   * `false`. A refusal goes back to the model with its reason, and the run goes on.
   *
   * Your own call asks too, once your own client has offered a model any tool in that run, or has called one unseen. It
   * then gives a promise, even of a function that is not `async`, and a refusal rejects it with `TOOL_REFUSED`. Outside
   * a run nobody can be asked, so there a tool that an instrumented client has offered rejects with `NOT_RECORDED`.
   */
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
  /** What `execute` calls, where that is made anew for each role. */
  readonly body?: { readonly fn: unknown; readonly self: unknown };
}

export type Approvable = Pick<Tool, 'name' | 'approval' | 'readOnly'>;

/** The program's own call of a tool, inside a run. */
export interface OwnCall {
  readonly tool: Pick<Tool, 'name' | 'readOnly' | 'idempotent'> & { readonly isAsync: boolean };
  readonly args: unknown;
  readonly scope: Scope;
  readonly span: OpenSpan;
  /** What a model is told of an effect that a trial leaves out. */
  readonly standIn: string;
  /** Runs the tool's body, whose own calls are filed under `path`. */
  run(path: string, idempotencyKey: string): unknown;
}

export interface OwnEnding {
  /** The result, or a promise of it. The span ends with it. */
  readonly ended: unknown;
  /** Set where the caller is not to wait for that promise. It gives the result, or throws the tool's error. */
  readonly now?: () => unknown;
}

/** Thrown in the tool chain for a call that a person has refused. The model is told so, and the run goes on. */
export class ToolRefusedError extends SpancastError {
  static {
    ToolRefusedError.prototype.name = 'ToolRefusedError';
  }

  constructor(readonly reason: string | undefined) {
    super('TOOL_REFUSED', 'A person refused this call.', { detail: reason && `Reason: ${reason}` });
  }
}
