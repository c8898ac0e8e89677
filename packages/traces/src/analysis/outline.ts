// The tree as people read it: a message and the one agent or workflow that it started are one row.
import type { Run } from './run.js';
import type { Step } from './step.js';

export interface Row {
  readonly step: Step;
  /** The message that was folded into this row. */
  readonly message: Step | undefined;
  readonly depth: number;
  /** Whether no sibling follows. */
  readonly last: boolean;
}

/** The agent or workflow that a message started, where the message adds no work and no outcome of its own. */
export function receiverOf(step: Step): Step | undefined {
  const [only] = step.children;
  if (step.kind !== 'message' || step.children.length !== 1 || step.span.events.length > 0) return undefined;
  if (only?.kind !== 'agent' && only?.kind !== 'workflow') return undefined;
  return step.status === (only.status === 'degraded' ? 'ok' : only.status) ? only : undefined;
}

export function outline({ steps, roots }: Run): Row[] {
  const rows: Row[] = [];
  const depths = new Map<Step | undefined, number>([[undefined, -1]]);
  for (const step of steps) {
    if (receiverOf(step)) continue;
    const message = step.parent && receiverOf(step.parent) ? step.parent : undefined;
    const outer = message ?? step;
    const depth = (depths.get(outer.parent) ?? -1) + 1;
    depths.set(step, depth);
    rows.push({ step, message, depth, last: (outer.parent?.children ?? roots).at(-1) === outer });
  }
  return rows;
}
