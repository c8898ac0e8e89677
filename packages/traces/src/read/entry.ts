import { ATTR } from '../../../sdk/src/internal.js';
import type { TraceSpan } from './model.js';

/** Such a span is called from another process, which tells where a format has no flag for that. */
export const isCalled = ({ spanKind }: TraceSpan): boolean => spanKind === 'server' || spanKind === 'consumer';

/**
 * Whether work enters the source at this span, so that no parent of it is lost or still to end. A remote parent counts
 * as none, except in the middle of a run, as on a worker.
 */
export function isEntry(span: TraceSpan): boolean {
  if (span.parentId === undefined) return true;
  const isInRun = span.attributes[ATTR.runId] !== undefined && !span.attributes[ATTR.runRoot];
  return !isInRun && (span.parentIsRemote === true || isCalled(span));
}
