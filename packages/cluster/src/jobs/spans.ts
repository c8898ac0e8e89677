import { type Attributes, SpanKind } from '@opentelemetry/api';
import { ATTR } from '../../../sdk/src/core/names.js';
import type { Scope } from '../../../sdk/src/core/scope.js';
import type { SpanSpec } from '../../../sdk/src/core/span.js';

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
