// Which spans are model calls, and what each used. Every span here has been translated.
import { ATTR } from '../../../../sdk/src/internal.js';
import { addTotals, noTotals, type Totals } from '../../analysis/totals.js';
import type { TraceSpan } from '../model.js';
import { isOwn } from './index.js';

const MODEL_OPERATIONS: ReadonlySet<unknown> = new Set(['chat', 'text_completion', 'generate_content', 'embeddings']);

export const isModelCall = (span: TraceSpan): boolean =>
  isOwn(span) ? span.attributes[ATTR.kind] === 'llm' : MODEL_OPERATIONS.has(span.attributes[ATTR.operation]);

/**
 * Nothing for a call that was answered without a model, or that ended with no reply and no charge, as in a run's `usage`.
 * As there, a call counts once for each request that was charged. Another SDK's call that succeeded and states no
 * price has an unknown one.
 */
export function usageOf(span: TraceSpan): Totals {
  const { attributes, status } = span;
  if (attributes[ATTR.source] !== undefined) return noTotals();
  const [inputTokens = 0, outputTokens = 0, usd] = [ATTR.inputTokens, ATTR.outputTokens, ATTR.usd].map((key) =>
    Number.isFinite(attributes[key]) ? (attributes[key] as number) : undefined,
  );
  const usedNone = inputTokens + outputTokens === 0;
  const isUnanswered = status.code === 'error' || attributes[ATTR.outcome] === 'cancelled';
  if (usedNone && !usd && isUnanswered) return noTotals();
  const charged = isOwn(span) ? attributes[ATTR.totalCalls] : undefined;
  const calls = Number.isSafeInteger(charged) ? Math.max(1, charged as number) : 1;
  return { calls, inputTokens, outputTokens, usd: usd ?? (usedNone && isOwn(span) ? 0 : undefined) };
}

/**
 * Counts the calls of a trace, which may come in any order. Two instrumentations that see one call give a span inside a
 * span. Then Spancast's own counts, or else the inner one.
 */
export class Calls {
  readonly #ownTotals = noTotals();
  readonly #own = new Set<string | undefined>();
  readonly #parents = new Set<string | undefined>();
  readonly #others: (Pick<TraceSpan, 'spanId' | 'parentId'> & { readonly used: Totals })[] = [];

  add(span: TraceSpan): void {
    if (!isModelCall(span)) return;
    const { spanId, parentId } = span;
    this.#parents.add(parentId);
    if (isOwn(span)) {
      this.#own.add(spanId);
      addTotals(this.#ownTotals, usageOf(span));
    } else this.#others.push({ spanId, parentId, used: usageOf(span) });
  }

  /** The ids of the spans that show a call which another span counts. */
  get doubles(): Set<string> {
    const doubles = this.#others.filter(({ spanId, parentId }) => this.#parents.has(spanId) || this.#own.has(parentId));
    return new Set(doubles.map(({ spanId }) => spanId));
  }

  get totals(): Totals {
    const { doubles } = this;
    const counted = this.#others.flatMap(({ spanId, used }) => (doubles.has(spanId) ? [] : [used]));
    return counted.reduce(addTotals, { ...this.#ownTotals });
  }
}
