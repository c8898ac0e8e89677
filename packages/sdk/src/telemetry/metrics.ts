// Turns spans into metrics. No label holds an id, a tenant, or the name of a message, a task or a decision.

import type { Attributes } from '@opentelemetry/api';
import { OUTCOMES } from '../scope/events.js';
import type { Scope } from '../scope/scope.js';
import { currentScope } from '../scope/scope.js';
import { count } from './aliases.js';
import { type Instruments, withInstruments } from './instruments.js';
import { LABEL, METRIC, type MetricSpec } from './metric-names.js';
import { ATTR, type Kind, wasNotSent } from './names.js';

/** What is measured of a span. */
interface Measured {
  readonly spec: { readonly kind: Kind; readonly scope: Scope };
  readonly attributes: Attributes;
  readonly startedAt: number;
}

declare module '../scope/scope.js' {
  interface StepState {
    /** The live calls that the step made itself, without those of the agents inside it. */
    own?: { inference: number; tools: number };
  }
}

const SERVER = [ATTR.operation, ATTR.provider, ATTR.requestModel, ATTR.serverAddress, ATTR.serverPort];
const INFERENCE = [...SERVER, ATTR.responseModel];
const SPENDER = [ATTR.agent, ATTR.requestModel, ATTR.purpose];
const ERROR = [ATTR.errorType];

const TOKEN_COUNTERS: readonly [attribute: string, spec: MetricSpec][] = [
  [ATTR.inputTokens, METRIC.inputTokens],
  [ATTR.outputTokens, METRIC.outputTokens],
  [ATTR.cacheReadTokens, METRIC.cacheReadTokens],
  [ATTR.cacheWriteTokens, METRIC.cacheWriteTokens],
];

const secondsOf = (span: Measured): number => (performance.now() - span.startedAt) / 1000;
function countInStep({ spec }: Measured, what: 'inference' | 'tools'): void {
  const { step } = spec.scope;
  if (!step) return;
  step.own ??= { inference: 0, tools: 0 };
  step.own[what] += 1;
}

function measureEmbeddings(to: Instruments, span: Measured): void {
  const labels = to.pick(span.attributes, [...INFERENCE, ...ERROR]);
  to.record(METRIC.embeddingDuration, secondsOf(span), labels);
  to.record(METRIC.embeddingInput, count(span.attributes, ATTR.inputTokens), labels);
}

function measureInference(to: Instruments, span: Measured): void {
  const { attributes } = span;
  countInStep(span, 'inference');
  const labels = to.pick(attributes, INFERENCE);
  const withError = to.pick(attributes, ERROR, labels);
  to.record(METRIC.callDuration, secondsOf(span), withError);
  to.record(METRIC.inputPerCall, count(attributes, ATTR.inputTokens), withError);
  to.record(METRIC.outputPerCall, count(attributes, ATTR.outputTokens), withError);
  if (ATTR.timeToFirstChunk in attributes) {
    to.record(METRIC.firstChunk, count(attributes, ATTR.timeToFirstChunk), labels);
  }
  // Servers do not say which of the tokens were images or audio.
  const withModality = { ...labels, [LABEL.modality]: 'unknown' };
  for (const [key, spec] of TOKEN_COUNTERS) {
    if (count(attributes, key) > 0) to.record(spec, count(attributes, key), withModality);
  }
  const reasoning = count(attributes, ATTR.reasoningTokens);
  if (reasoning > 0) to.record(METRIC.reasoningTokens, reasoning, labels);
}

function measureCall(to: Instruments, span: Measured): void {
  const { attributes } = span;
  const spender = to.pick(attributes, SPENDER);
  const source = attributes[ATTR.source] ?? 'live';
  const outcome = attributes[ATTR.outcome] ?? (ATTR.errorType in attributes ? 'failed' : 'ok');
  to.record(METRIC.calls, 1, { ...spender, [LABEL.source]: source, [LABEL.outcome]: outcome });
  // A call that a budget refused reached no server: its time would flatter the latency.
  if (source !== 'live' || wasNotSent(attributes)) return;
  if (attributes[ATTR.operation] === 'embeddings') measureEmbeddings(to, span);
  else measureInference(to, span);
  if (!(ATTR.inputTokens in attributes)) return;
  to.record(METRIC.tokens, count(attributes, ATTR.inputTokens), { ...spender, [LABEL.direction]: 'input' });
  to.record(METRIC.tokens, count(attributes, ATTR.outputTokens), { ...spender, [LABEL.direction]: 'output' });
  if (ATTR.usd in attributes) to.record(METRIC.cost, count(attributes, ATTR.usd), spender);
  else to.record(METRIC.unpriced, 1, to.pick(attributes, [ATTR.requestModel]));
}

function measureStep(to: Instruments, span: Measured): void {
  const { attributes } = span;
  const { step } = span.spec.scope;
  const labels = to.pick(attributes, [ATTR.operation, ATTR.agent]);
  to.record(METRIC.agentDuration, secondsOf(span), to.pick(attributes, ERROR, labels));
  to.record(METRIC.agentCalls, step?.own?.inference ?? 0, labels);
  to.record(METRIC.agentToolCalls, step?.own?.tools ?? 0, labels);
  if (attributes[ATTR.runRoot] !== true) return;
  // Zeros too: Prometheus sees no increase in a series' first sample, and would miss the first failure.
  for (const outcome of OUTCOMES) {
    const run = { [LABEL.agent]: labels[ATTR.agent], [LABEL.outcome]: outcome };
    to.record(METRIC.runs, outcome === attributes[ATTR.outcome] ? 1 : 0, run);
  }
}

function measureTool(to: Instruments, span: Measured): void {
  if (span.attributes[ATTR.source] !== undefined) return;
  countInStep(span, 'tools');
  const labels = to.pick(span.attributes, [ATTR.operation, ATTR.toolName, ATTR.errorType]);
  to.record(METRIC.toolDuration, secondsOf(span), labels);
}

function measureReview(to: Instruments, { attributes }: Measured): void {
  const verdict = attributes[ATTR.reviewPassed];
  if (verdict === undefined) return;
  const labels = to.pick(attributes, [ATTR.agent, ATTR.reviewLayer]);
  for (const passed of [true, false]) {
    to.record(METRIC.reviews, passed === verdict ? 1 : 0, { ...labels, [LABEL.passed]: passed });
  }
}

const BY_KIND: Partial<Record<Kind, (to: Instruments, span: Measured) => void>> = {
  llm: measureCall,
  agent: measureStep,
  workflow: measureStep,
  tool: measureTool,
  review: measureReview,
};

/** Records the metrics of a span that has ended, whether or not it was sampled. */
export function measure(span: Measured): void {
  // What a fork spends is real. Its failures and verdicts are an experiment's, and must fire no alert.
  if (span.attributes[ATTR.fork] && span.spec.kind !== 'llm') return;
  withInstruments((to) => BY_KIND[span.spec.kind]?.(to, span));
}

/** Counts a failed attempt that another follows. It never throws. */
export function measureRetry(errorType: string): void {
  withInstruments((to) => {
    const labels = { [ATTR.agent]: currentScope().role?.agent, [ATTR.errorType]: errorType };
    to.record(METRIC.retries, 1, to.pick(labels, [ATTR.agent, ATTR.errorType]));
  });
}

/** Records the time between two texts of a streamed call. It never throws. */
export function measureChunk(span: Measured, seconds: number): void {
  withInstruments((to) => to.record(METRIC.nextChunk, seconds, to.pick(span.attributes, SERVER)));
}
