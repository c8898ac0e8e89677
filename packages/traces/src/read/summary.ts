import { ATTR, wasNotSent } from '../../../sdk/src/internal.js';
import type { Trace, TraceAttributes, TraceSpan, TraceSummary } from './model.js';
import { stripContent } from './safe-span.js';

const MODEL_OPERATIONS: ReadonlySet<unknown> = new Set(['chat', 'text_completion', 'generate_content', 'embeddings']);
const OUTCOMES = ['ok', 'degraded', 'failed', 'cancelled'] as const;
const MAX_AGENTS = 100;

const numberOf = (value: unknown): number => (typeof value === 'number' && Number.isFinite(value) ? value : 0);

function isModelCall({ attributes }: TraceSpan): boolean {
  const kind = attributes[ATTR.kind];
  return kind === undefined ? MODEL_OPERATIONS.has(attributes[ATTR.operation]) : kind === 'llm';
}

const rankOf = (span: TraceSpan): number => (span.attributes[ATTR.runRoot] ? 2 : span.parentId ? 0 : 1);

/** A parent ends after its children, which settles a tie in start times. */
function outranks(span: TraceSpan, head: TraceSpan): boolean {
  return (rankOf(span) - rankOf(head) || head.startMs - span.startMs || span.endMs - head.endMs) >= 0;
}

/** Sums up a trace span by span, in any order, so that the store can do it as it writes. */
export class Summarizer {
  #head: TraceSpan;
  #startMs = Number.POSITIVE_INFINITY;
  #endMs = 0;
  #tenant: string | undefined;
  readonly #totals = { spans: 0, calls: 0, inputTokens: 0, outputTokens: 0 };
  #usd: number | undefined = 0;
  readonly #agents = new Set<string>();
  /** For each run, whether its outermost span has been seen. */
  readonly #finished = new Map<unknown, boolean>();

  constructor(first: TraceSpan) {
    this.#head = first;
    this.add(first);
  }

  add(span: TraceSpan): void {
    const { attributes } = span;
    const { [ATTR.runId]: runId, [ATTR.agent]: agent, [ATTR.tenant]: tenant } = attributes;
    if (outranks(span, this.#head)) this.#head = span;
    this.#startMs = Math.min(this.#startMs, span.startMs);
    this.#endMs = Math.max(this.#endMs, span.endMs);
    this.#totals.spans++;
    if (runId !== undefined && !this.#finished.get(runId)) this.#finished.set(runId, rankOf(span) > 0);
    if (typeof tenant === 'string') this.#tenant ??= tenant;
    // A workflow's name stands in the same attribute as an agent's.
    const isAgent = typeof agent === 'string' && attributes[ATTR.operation] !== 'invoke_workflow';
    if (isAgent && this.#agents.size < MAX_AGENTS) this.#agents.add(agent);
    if (isModelCall(span) && attributes[ATTR.source] === undefined && !wasNotSent(attributes))
      this.#addCall(attributes);
  }

  #addCall(attributes: TraceAttributes): void {
    const input = numberOf(attributes[ATTR.inputTokens] ?? attributes['gen_ai.usage.prompt_tokens']);
    const output = numberOf(attributes[ATTR.outputTokens] ?? attributes['gen_ai.usage.completion_tokens']);
    const usd = attributes[ATTR.usd];
    this.#totals.calls++;
    this.#totals.inputTokens += input;
    this.#totals.outputTokens += output;
    if (typeof usd !== 'number' && input + output > 0) this.#usd = undefined;
    else if (this.#usd !== undefined) this.#usd += numberOf(usd);
  }

  #outcome(): TraceSummary['outcome'] {
    const head = this.#head;
    if (rankOf(head) === 0 || [...this.#finished.values()].includes(false)) return 'unfinished';
    const stated = OUTCOMES.find((outcome) => outcome === head.attributes[ATTR.outcome]);
    return stated ?? (head.status.code === 'error' ? 'failed' : 'ok');
  }

  summary(): TraceSummary {
    const { traceId, name, service, attributes } = this.#head;
    const tenant = attributes[ATTR.tenant];
    return {
      traceId,
      name,
      service,
      startMs: this.#startMs,
      durationMs: Math.round((this.#endMs - this.#startMs) * 1000) / 1000,
      outcome: this.#outcome(),
      ...this.#totals,
      // Rounded, so that the order of the spans cannot change the sum.
      usd: this.#usd === undefined ? undefined : Math.round(this.#usd * 1e12) / 1e12,
      agents: [...this.#agents].sort(),
      tenant: typeof tenant === 'string' ? tenant : this.#tenant,
      attributes: stripContent(attributes),
    };
  }
}

export function summarize({ spans, traceId }: Trace): TraceSummary {
  const [first, ...others] = spans;
  if (!first) throw new RangeError(`Trace ${traceId} has no span to summarize.`);
  const summarizer = new Summarizer(first);
  for (const span of others) summarizer.add(span);
  return summarizer.summary();
}
