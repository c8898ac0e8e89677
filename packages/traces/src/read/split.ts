// A trace id is the caller's to choose, so one trace can hold the runs of several requests, or of several tenants.
import { ATTR, entryOf } from '../../../sdk/src/internal.js';
import { groupBy } from '../analysis/lists.js';
import { isWork } from '../analysis/step.js';
import { translate } from './dialects/index.js';
import { isCalled, isEntry } from './entry.js';
import type { Trace, TraceSpan } from './model.js';
import { isScore } from './scores.js';

interface Node {
  readonly span: TraceSpan;
  readonly parent: Node | undefined;
  readonly request: string | undefined;
  readonly tenant: unknown;
  /** Names its run. Null for a span above several. */
  run: string | null | undefined;
}

const tenantOf = ({ attributes }: TraceSpan): unknown => attributes[ATTR.tenant];

/** Spans whose parent has not ended cannot be told apart, so they have no request. */
function requestOf(span: TraceSpan, parent: Node | undefined): string | undefined {
  if (parent?.run || !isEntry(span)) return parent?.request;
  return isCalled(span) ? span.spanId : (parent?.request ?? span.parentId);
}

/** Each after its parent. All that is under a piece of work is of its run, until the tenant changes. */
function nodesOf(spans: readonly TraceSpan[]): Node[] {
  const ids = new Set<string | undefined>(spans.map(({ spanId }) => spanId));
  const children = groupBy(spans, ({ parentId }) => (ids.has(parentId) ? parentId : undefined));
  const hasTenants = new Set(spans.flatMap((span) => tenantOf(span) ?? [])).size > 1;
  const nodes: Node[] = [];
  function addUnder(parent: Node | undefined): void {
    for (const span of children.get(parent?.span.spanId) ?? []) {
      const request = requestOf(span, parent);
      const tenant = hasTenants ? (tenantOf(span) ?? parent?.tenant) : undefined;
      const isOwned = parent?.run || isWork(translate(span));
      nodes.push({ span, parent, request, tenant, run: isOwned ? JSON.stringify([request, tenant]) : undefined });
    }
  }
  addUnder(undefined);
  for (const node of nodes) addUnder(node);
  return nodes;
}

/** Gives any other span to the one run below it, or else to its parent's. */
function shareOut(nodes: readonly Node[]): void {
  const around = new Set(nodes.filter(({ run }) => !run));
  for (const { parent, run } of nodes.toReversed()) {
    if (parent && around.has(parent) && run !== undefined)
      parent.run = parent.run === undefined || parent.run === run ? run : null;
  }
  for (const node of around) if (node.run === undefined) node.run = node.parent?.run;
}

/**
 * A trace for each tenant's work in each request. A score that was given by the trace's id cannot say which it means,
 * and is in all.
 */
export function splitTrace(trace: Trace): Trace[] {
  const isLate = (span: TraceSpan): boolean => isScore(span) && span.attributes[ATTR.runId] === undefined;
  const nodes = nodesOf(trace.spans.filter((span) => !isLate(span)));
  shareOut(nodes);
  const runs = new Map<string, TraceSpan[]>();
  for (const { span, parent, run } of nodes) {
    if (run) entryOf(runs, run, () => []).push(parent && parent.run !== run ? { ...span, parentId: undefined } : span);
  }
  const late = trace.spans.filter(isLate);
  return [...runs.values()].map((spans) => ({
    ...trace,
    spans: spans.sort((a, b) => a.startMs - b.startMs).concat(late),
  }));
}

/** The run of a shared trace that has the span `spanId`. With none, it is the whole trace. */
export function runIn(trace: Trace, spanId: string | undefined): Trace | undefined {
  return spanId === undefined
    ? trace
    : splitTrace(trace).find(({ spans }) => spans.some((span) => span.spanId === spanId));
}
