import { type Attributes, SpanKind } from '@opentelemetry/api';
import { ATTR, type Scope, type SpanSpec } from '../../../sdk/src/internal.js';

/** The producer's or the consumer's span, as OpenTelemetry's messaging conventions have them. */
export function messagingSpan(operation: 'send' | 'process', name: string, scope: Scope, own?: Attributes): SpanSpec {
  return {
    kind: 'function',
    name: `${operation} ${name}`,
    spanKind: operation === 'send' ? SpanKind.PRODUCER : SpanKind.CONSUMER,
    scope,
    attributes: {
      [ATTR.messagingSystem]: 'bullmq',
      [ATTR.messagingOperation]: operation,
      [ATTR.messagingOperationType]: operation,
      [ATTR.messagingDestination]: name,
      ...own,
    },
  };
}
