// One span, and what it means. Spans of other SDKs are read by the GenAI conventions.

import { ATTR, type Kind, OUTCOMES, type Outcome, wasNotSent } from '../../../sdk/src/internal.js';
import { isModelCall, usageOf } from '../read/dialects/calls.js';
import { isOwn } from '../read/dialects/index.js';
import type { TraceSpan } from '../read/model.js';
import { noTotals, type Totals } from './totals.js';

/** `missing` stands for a span that its children name and the trace lacks. */
export type StepKind = Kind | 'other' | 'missing';

/** Who did a step. A member that is plain code goes by the name that it was sent work under. */
export interface Actor {
  readonly agent: string;
  readonly role: string | undefined;
  /** `agent`, or `agent.role` where the role says more. */
  readonly label: string;
}

export interface Step {
  readonly id: string;
  readonly span: TraceSpan;
  readonly kind: StepKind;
  readonly status: Outcome | 'unfinished';
  readonly durationMs: number;
  /** In order of starting. */
  readonly children: Step[];
  /** Of the model calls in and under this step. */
  readonly totals: Totals;
  /** Whether it was stopped only to wait for an approval. Its status is then `cancelled`. */
  waits: boolean;
  parent: Step | undefined;
  depth: number;
  /** The place in `Run.steps`. The `size - 1` steps that follow are those under this one. */
  index: number;
  size: number;
  actor: Actor | undefined;
}

const KINDS: readonly Kind[] = ['workflow', 'agent', 'llm', 'tool', 'message', 'review', 'decision', 'function'];
const KIND_OF_OPERATION = new Map<unknown, Kind>([
  ['invoke_agent', 'agent'],
  ['invoke_workflow', 'workflow'],
  ['execute_tool', 'tool'],
]);

type HasSpan = Pick<Step, 'span'>;

export function textAt({ span }: HasSpan, key: string): string | undefined {
  const value = span.attributes[key];
  return value === undefined ? undefined : String(value);
}

export function numberAt({ span }: HasSpan, key: string): number | undefined {
  const value = span.attributes[key];
  return typeof value === 'number' && Number.isFinite(value) ? value : undefined;
}

export const flagAt = ({ span }: HasSpan, key: string): boolean => span.attributes[key] === true;

export const listAt = ({ span }: HasSpan, key: string): string[] => [span.attributes[key] ?? []].flat().map(String);

export const modelOf = (step: Step): string | undefined =>
  textAt(step, ATTR.requestModel) ?? textAt(step, ATTR.responseModel);

/** Undefined for a step that is no review, or a review that came to no verdict. */
export function verdictOf({ span }: Step): boolean | undefined {
  const passed = span.attributes[ATTR.reviewPassed];
  return typeof passed === 'boolean' ? passed : undefined;
}

/** Whether the step is a model call with a prompt and a reply. Spancast's others are for embeddings, images or audio. */
export const isChat = ({ kind, span }: Step): boolean =>
  kind === 'llm' && (!isOwn(span) || (span.attributes[ATTR.operation] ?? 'chat') === 'chat');

/** Whether the step is a model call that a budget kept from being sent. */
export const isRefused = (step: Step): boolean => step.kind === 'llm' && wasNotSent(step.span.attributes);

/** What the step itself used, without the steps under it. */
export const ownTotals = (step: Step): Totals => (step.kind === 'llm' ? usageOf(step.span) : noTotals());

export const awaitsApproval = ({ attributes }: TraceSpan): boolean =>
  attributes[ATTR.decisionChoice] === 'pending' && attributes[ATTR.outcome] === 'cancelled';

function kindOf(span: TraceSpan): StepKind {
  if (isModelCall(span)) return 'llm';
  const { attributes } = span;
  const stated = attributes[ATTR.kind];
  if (stated === undefined) return KIND_OF_OPERATION.get(attributes[ATTR.operation]) ?? 'other';
  return KINDS.find((kind) => kind === stated) ?? 'other';
}

const WORK: ReadonlySet<StepKind> = new Set(['workflow', 'agent', 'llm', 'tool']);

/** Whether a span is part of a run, or is an agent, a model call or a tool call of any SDK. */
export const isWork = (span: TraceSpan): boolean => span.attributes[ATTR.runId] !== undefined || WORK.has(kindOf(span));

export function toStep(span: TraceSpan, kind = kindOf(span)): Step {
  const stated = OUTCOMES.find((outcome) => outcome === span.attributes[ATTR.outcome]);
  return {
    id: span.spanId,
    span,
    kind,
    status: kind === 'missing' ? 'unfinished' : (stated ?? (span.status.code === 'error' ? 'failed' : 'ok')),
    durationMs: Math.round((span.endMs - span.startMs) * 1000) / 1000,
    children: [],
    totals: noTotals(),
    waits: awaitsApproval(span),
    parent: undefined,
    depth: 0,
    index: -1,
    size: 1,
    actor: undefined,
  };
}

export function actor(agent: string, role?: string): Actor {
  const telling = role !== undefined && role !== 'run' && role.toLowerCase() !== agent.toLowerCase();
  return { agent, role, label: telling ? `${agent}.${role}` : agent };
}

/** OpenTelemetry calls a service with no name `unknown_service`, or that with the program's name after it. */
export const namedService = (service: string): string | undefined =>
  service.startsWith('unknown_service') ? undefined : service;

/** Who did a step. Outside any agent, that is the service. */
export const doerOf = (step: Step): Actor => step.actor ?? actor(namedService(step.span.service) ?? 'application');

/** The name of a workflow or an agent. */
export const nameOf = (step: Step): string =>
  textAt(step, ATTR.agent) ?? textAt(step, 'gen_ai.workflow.name') ?? step.span.name.replace(/^invoke_\w+ /, '');

/** Who did a step, given who did its parent. */
export function actorOf(step: Step): Actor | undefined {
  const inherited = step.parent?.actor;
  const named = step.kind === 'agent' || step.kind === 'workflow' ? nameOf(step) : textAt(step, ATTR.agent);
  const role = textAt(step, ATTR.role);
  if (named === undefined) {
    const member = textAt(step, ATTR.messageTo) ?? textAt(step, ATTR.reviewer);
    return member === undefined ? inherited : actor(member);
  }
  return named === inherited?.agent && role === inherited.role ? inherited : actor(named, role);
}

export const isUnder = (step: Step, above: Step): boolean =>
  step.index >= above.index && step.index < above.index + above.size;

/** The nearest step, from `step` itself upwards, for which `holds` is true. */
export function closest(step: Step | undefined, holds: (step: Step) => boolean): Step | undefined {
  let current = step;
  while (current && !holds(current)) current = current.parent;
  return current;
}

/** The steps that an agent or a workflow took itself: its children, seen through any spans that only group them. */
export function movesOf({ children }: Step): Step[] {
  const moves: Step[] = [];
  const pending = children.toReversed();
  for (let step = pending.pop(); step; step = pending.pop()) {
    if (step.kind !== 'other' && step.kind !== 'function') moves.push(step);
    else for (const child of step.children.toReversed()) pending.push(child);
  }
  return moves;
}
