// A workflow or agent call: its span, its books, and the run that it starts when there is none.

import { underConfiguredLimits } from '../model/bounds.js';
import { HOOKS } from '../model/feature.js';
import type { RunSettings } from '../model/settings.js';
import './chain.js';
import { randomUUID } from 'node:crypto';
import type { Attributes } from '@opentelemetry/api';
import { ConfigError, TimeoutError } from '../errors/errors.js';
import { untilIdle } from '../model/bounds.js';
import { isNativePromise } from '../scope/follow.js';
import { callerScope } from '../scope/inheritance.js';
import { branch, branchFor, inferredGoal, join } from '../scope/inputs.js';
import { type Holder, keptGoal, masked, newHolder, WITHHELD, withRewritten } from '../scope/masks.js';
import { newRun, newStep, throwIfDoomed } from '../scope/run-state.js';
import { EMPTY_SCOPE, type RunState, type Scope, type StepState } from '../scope/scope.js';
import { isRunFailure, LinkedController, runFailure } from '../scope/signals.js';
import { ATTR, CONTENT } from '../telemetry/names.js';
import { type OpenSpan, observe, type SpanSpec } from '../telemetry/span.js';
import { withholdUnjudged } from '../telemetry/waiting.js';

/** Workflows and agents inside one another. Deeper than this is taken for endless recursion. */
const MAX_DEPTH = 100;

export interface StepSpec {
  readonly kind: 'workflow' | 'agent';
  readonly name: string;
  readonly role?: string;
  readonly attributes: Attributes;
  readonly input: unknown;
  /** Whether `input` is the list of several arguments. */
  readonly spread?: boolean;
  /** The scope for the body, before the step's own books are added. */
  readonly scope: Scope;
  /** Given by `run()`, which starts a run even inside another. */
  readonly run?: RunState;
  /** Given by `run()` too: what it inherited, and its own signal. */
  readonly around?: Scope;
  readonly signal?: AbortSignal | undefined;
}

/** When a run fails, what it started is aborted. Its effects end first, so that a resume finds them recorded. */
function stopOnFailure<T>(result: T, run: RunState, controller: AbortController): T {
  if (!isNativePromise(result)) return result;
  const stop = async (error: unknown): Promise<never> => {
    // A cancelled run has waited already, and one that is out of time must not.
    const waits = !controller.signal.aborted && !(error instanceof TimeoutError);
    controller.abort(runFailure(error));
    if (waits) await untilIdle(run);
    throw error;
  };
  return Object.assign(
    result.then((output) => (run.doom ? stop(run.doom(output)) : output), stop),
    result,
  );
}

/**
 * What aborts a new run. A queue starts its next job when the last one settles, which is a moment before the run that
 * waited for that one fails. So a run does not end with a failure around it that comes in the turn in which it began.
 */
function controllerOfRun(outer: Scope, own: AbortSignal | undefined): LinkedController {
  const parents = [outer.signal, own, ...outer.lastingSignals];
  if (!outer.run || outer.signal?.aborted) return new LinkedController(parents);
  let isNew = true;
  setImmediate(() => {
    isNew = false;
  });
  return new LinkedController(parents, (reason) => isNew && isRunFailure(reason));
}

export function beginRun(parent: RunState | undefined, options: RunSettings, emit?: RunState['emit']): RunState {
  const run = newRun(parent, options.runId, emit);
  for (const begin of HOOKS.begin) begin(run, options);
  return run;
}

/** Writes a span's content again as the guards inside it have left it. Only an ended span is exported. */
export function maskContent(span: OpenSpan, content: { input: unknown; goal?: string; task?: string }): void {
  if (!span.wantsContent) return;
  const { scope } = span.spec;
  for (const key of ['goal', 'task'] as const) {
    if (content[key]) span.content(CONTENT[key], keptGoal(content[key], scope) ?? WITHHELD);
  }
  const { input, goal } = content;
  span.content(
    CONTENT.input,
    goal && input === goal ? (keptGoal(goal, scope) ?? WITHHELD) : masked(input, scope.holder?.masks),
  );
}

/** The scope of a step's body. */
type StepScope = Scope & { readonly run: RunState; readonly step: StepState; readonly holder: Holder };

/** Closes the step's books, and puts them on its span. Only a run's outermost step has an `own` controller. */
function endOfStep(
  { kind, name, role, input, run: given, scope: { inputs: outerInputs } }: StepSpec,
  scope: StepScope,
  goal: string | undefined,
  own: LinkedController | undefined,
): SpanSpec['onEnd'] {
  return (span, ending, value) => {
    const { run, step: books, holder } = scope;
    books.ended = true;
    if (own) run.open = false;
    if (ending === 'ok') join(outerInputs, scope.inputs);
    own?.unlink();
    if (ending !== 'ok') own?.abort(runFailure(value));
    const status = ending === 'ok' && books.degraded ? 'degraded' : ending;
    const { inputTokens, outputTokens, calls, usd } = books.totals;
    span.set({
      [ATTR.outcome]: status,
      [ATTR.totalInputTokens]: inputTokens,
      [ATTR.totalOutputTokens]: outputTokens,
      [ATTR.totalCalls]: calls,
      [ATTR.totalUsd]: usd,
    });
    if (ending === 'ok') span.content(CONTENT.output, value);
    const stop = ending !== 'ok' || ATTR.exhausted in span.attributes ? { error: value } : undefined;
    withholdUnjudged(holder, given ? (run.request ?? goal) : input, stop);
    // The span of `run` would else be given its request as it came.
    if (holder.masks) maskContent(span, { input: given ? goal || run.goal || run.request : input, goal });
    for (const ended of HOOKS.stepEnded) ended(span, status, value);
    run.emit?.({ type: 'step', kind, name, role, status });
  };
}

export function step<T>(spec: StepSpec, body: (span: OpenSpan) => T): T {
  const { kind, name, role, attributes } = spec;
  const outer = withRewritten(spec.scope);
  throwIfDoomed(outer.run);
  if (outer.depth >= MAX_DEPTH) {
    throw new ConfigError(
      'TOO_DEEP',
      `"${name}" is nested ${MAX_DEPTH} agents and workflows deep. Look for members that call each other without end.`,
    );
  }
  const run = spec.run ?? outer.run ?? beginRun(undefined, {});
  const isRoot = run !== outer.run;
  run.request ??= spec.input;
  const books = newStep(outer.step, spec.around ?? callerScope(), isRoot);
  const own = isRoot ? controllerOfRun(outer, spec.signal) : undefined;
  if (outer.handover) outer.handover.taken = true;
  const holder = newHolder(outer, spec.input);
  const scope: StepScope = {
    ...outer,
    run,
    step: books,
    holder,
    depth: outer.depth + 1,
    inputs: kind === 'agent' ? branchFor(outer.inputs, spec.input) : branch(outer.inputs),
    layers: [],
    handed: undefined,
    signal: own?.signal ?? outer.signal,
    // A run inside another hears those around it through its own.
    lastingSignals: own ? (outer.run ? EMPTY_SCOPE : outer).lastingSignals.concat(own.signal) : outer.lastingSignals,
  };
  if (isRoot) run.holder = holder;
  const operation = kind === 'agent' ? 'invoke_agent' : 'invoke_workflow';
  attributes[ATTR.operation] = operation;
  attributes[ATTR.agent] = name;
  if (isRoot) attributes[ATTR.runRoot] = true;

  const goal = ((isRoot || kind === 'workflow') && (scope.goal ?? inferredGoal(scope.inputs)?.text())) || undefined;

  const onEnd = endOfStep(spec, scope, goal, own);

  return observe({ kind, name: `${operation} ${name}`, attributes, scope, onEnd }, (span) => {
    if (isRoot) run.traceId = span.traceId ?? (run.traceId || randomUUID().replaceAll('-', ''));
    for (const started of HOOKS.stepStarted) started(span, spec.run ? undefined : spec);
    span.content(CONTENT.input, spec.input);
    books.span = span;
    span.content(CONTENT.goal, goal);
    run.emit?.({ type: 'step', kind, name, role, status: 'started' });
    if (!own) return body(span);
    const result = outer.run ? body(span) : underConfiguredLimits(`The run of "${name}"`, () => body(span));
    return stopOnFailure(result, run, own);
  });
}
