// Spans of other SDKs, in the names that Spancast's own have. Analysis reads them so; what is stored or exported stays as it is.
import { ATTR } from '../../../../sdk/src/internal.js';
import type { TraceAttributes, TraceSpan } from '../model.js';
import { setAttribute, toValue } from '../values.js';
import { fromAiSdk } from './ai-sdk.js';
import type { Dialect } from './dialect.js';
import { fromOpenInference } from './open-inference.js';

export const isOwn = ({ attributes }: TraceSpan): boolean => attributes[ATTR.kind] !== undefined;

/** The last exception that was recorded on a span. */
export const exceptionOf = ({ events }: TraceSpan): TraceAttributes | undefined =>
  events.findLast(({ name }) => name === 'exception')?.attributes;

const fromOlderConventions: Dialect = (span) => ({
  [ATTR.inputTokens]: span.attributes['gen_ai.usage.prompt_tokens'],
  [ATTR.outputTokens]: span.attributes['gen_ai.usage.completion_tokens'],
  [ATTR.errorType]: span.status.code === 'error' ? exceptionOf(span)?.['exception.type'] : undefined,
});

const DIALECTS: readonly Dialect[] = [fromAiSdk, fromOpenInference, fromOlderConventions];

/** An attribute that the span already has is kept. */
export function translate(span: TraceSpan): TraceSpan {
  if (isOwn(span)) return span;
  const attributes = { ...span.attributes };
  for (const [key, value] of DIALECTS.flatMap((dialect) => Object.entries(dialect(span) ?? {}))) {
    if (attributes[key] === undefined) setAttribute(attributes, key, toValue(value));
  }
  const thrown = exceptionOf(span)?.['exception.message'];
  const lacksMessage = span.status.code === 'error' && !span.status.message && typeof thrown === 'string';
  return { ...span, attributes, status: lacksMessage ? { code: 'error', message: thrown } : span.status };
}
