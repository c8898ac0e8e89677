// A workflow or agent call: its span, its books, and the run that it starts when there is none.
import { randomUUID } from 'node:crypto';
import type { Attributes } from '@opentelemetry/api';
import { config } from '../core/config.js';
import { ConfigError } from '../core/errors.js';
import { ATTR, CONTENT, type Outcome } from '../core/names.js';
import { newRun, newStep, type RunState } from '../core/run-state.js';
import { currentScope, type Scope } from '../core/scope.js';
import { type OpenSpan, observe } from '../core/span.js';
import { bounded } from '../policy/bounds.js';
import { termsOf } from '../policy/budget/terms.js';
import { stepEnded, stepStarted } from '../policy/recording/recorder.js';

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
}

/**
 * The scope that a role, a topology or a run starts from. Work that a finished call left behind, such as a timer, is
 * no longer part of that call: it keeps the tenant, the settings and the shared budgets, but not its books and limits.
 */
export function callerScope(): Scope {
  const scope = currentScope();
  let around = scope;
  while (around.step?.endedIn) around = around.step.endedIn;
  if (around === scope || scope.signal?.aborted) return scope;
  const { run, step, depth, path, role, retry, slots, signal, deadline } = around;
  const budgets = scope.budgets.filter((budget) => around.budgets.includes(budget) || termsOf(budget).shared);
  return { ...scope, run, step, depth, path, role, retry, slots, signal, deadline, budgets, brief: undefined };
}

export function step<T>(spec: StepSpec, body: (span: OpenSpan) => T): T {
  const { kind, name, role, attributes, scope: outer } = spec;
  if (outer.depth >= MAX_DEPTH) {
    throw new ConfigError(
      'TOO_DEEP',
      `"${name}" is nested ${MAX_DEPTH} agents and workflows deep. Look for members that call each other without end.`,
    );
  }
  const run = spec.run ?? outer.run ?? newRun(undefined);
  const isRoot = run !== outer.run;
  run.request ??= spec.input;
  const caller = callerScope();
  const books = newStep(outer.step);
  const scope: Scope = { ...outer, run, step: books, depth: outer.depth + 1 };
  const operation = kind === 'agent' ? 'invoke_agent' : 'invoke_workflow';
  attributes[ATTR.operation] = operation;
  attributes[ATTR.agent] = name;
  if (isRoot) attributes[ATTR.runRoot] = true;

  const onEnd = (span: OpenSpan, ending: Outcome, value: unknown): void => {
    books.endedIn = caller;
    if (isRoot) run.open = false;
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
    stepEnded(run.journal, span, status, value);
    run.emit?.({ type: 'step', kind, name, role, status });
  };

  return observe({ kind, name: `${operation} ${name}`, attributes, scope, onEnd }, (span) => {
    if (isRoot) run.traceId = span.traceId ?? (run.traceId || randomUUID().replaceAll('-', ''));
    stepStarted(run.journal, span, spec.run ? undefined : spec);
    span.content(CONTENT.input, spec.input);
    if (scope.goal && (isRoot || kind === 'workflow')) span.content(CONTENT.goal, scope.goal);
    run.emit?.({ type: 'step', kind, name, role, status: 'started' });
    if (outer.run) return body(span);
    const { budget, timeoutMs } = config();
    return bounded({ budget, timeoutMs }, `The run of "${name}"`, () => body(span));
  });
}
