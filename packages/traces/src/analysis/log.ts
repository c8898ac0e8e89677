// The moments of a run that matter, in the order of time.
import { ATTR } from '../../../sdk/src/internal.js';
import { ownsError } from './describe.js';
import type { Run } from './run.js';
import { doerOf, type Step, textAt } from './step.js';

export interface LogEntry {
  readonly step: Step;
  readonly atMs: number;
  readonly who: string;
  /** Which of the step's passages belong to this moment. Default: all. */
  readonly labels?: readonly string[];
}

function entriesOf(step: Step): LogEntry[] {
  const { startMs, endMs } = step.span;
  const who = doerOf(step).label;
  const failure = step.status === 'failed' && ownsError(step) ? ['error'] : [];
  switch (step.kind) {
    case 'llm':
    case 'tool':
      return [{ step, atMs: startMs, who }];
    case 'review':
    case 'decision':
      return [{ step, atMs: endMs, who, labels: ['comment', 'reason', 'disputed', ...failure] }];
    case 'message': {
      const route = `${textAt(step, ATTR.messageFrom)} → ${textAt(step, ATTR.messageTo)}`;
      const sent = { step, atMs: startMs, who: route, labels: ['task', 'input', 'feedback'] };
      // The output of plain code stands in no model's reply.
      const labels = [...(step.children.length === 0 && step.status === 'ok' ? ['output'] : []), ...failure];
      return labels.length > 0 ? [sent, { step, atMs: endMs, who, labels }] : [sent];
    }
    default: {
      const isResult = step.status !== 'failed' && !step.parent && step.kind !== 'missing';
      const labels = isResult ? ['output'] : failure;
      return labels.length > 0 ? [{ step, atMs: endMs, who, labels }] : [];
    }
  }
}

export function logOf({ steps }: Run): LogEntry[] {
  return steps.flatMap(entriesOf).sort((a, b) => a.atMs - b.atMs);
}
