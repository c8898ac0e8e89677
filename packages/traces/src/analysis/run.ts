// From a trace's spans to the tree that every command reads. Nothing here recurses: a trace may be of any depth.

import { ATTR } from '../../../sdk/src/internal.js';
import { Calls } from '../read/dialects/calls.js';
import { translate } from '../read/dialects/index.js';
import { isEntry } from '../read/entry.js';
import type { Trace, TraceSpan, TraceSummary } from '../read/model.js';
import { isScore, type Score, scoresOn, standing } from '../read/scores.js';
import { summarize } from '../read/summary.js';
import { sum } from './lists.js';
import { actorOf, flagAt, ownTotals, type Step, toStep } from './step.js';
import { addTotals } from './totals.js';

export interface Run {
  readonly summary: TraceSummary;
  readonly warnings: readonly string[];
  /** Those that count, in order, with the verdicts of reviews. They are no steps. */
  readonly scores: readonly Score[];
  readonly roots: readonly Step[];
  /** Depth first: each step comes before those under it. */
  readonly steps: readonly Step[];
}

const UNSAMPLED = "A sampler dropped this run, so it was kept without content, and with only Spancast's spans.";

/** Stands for a parent that never ended or was lost. It takes its time and its agent from its children. */
function missingParent(spanId: string, children: readonly Step[]): Step {
  const { span: first, kind } = children[0] as Step;
  const attributes: TraceSpan['attributes'] = {};
  for (const key of kind === 'agent' || kind === 'workflow' ? [] : [ATTR.agent, ATTR.role]) {
    if (first.attributes[key] !== undefined) attributes[key] = first.attributes[key];
  }
  const endMs = children.reduce((latest, { span }) => Math.max(latest, span.endMs), first.endMs);
  const own = { spanId, parentId: undefined, name: 'missing span', endMs, attributes, events: [], links: [] };
  const step = toStep({ ...first, ...own, status: { code: 'unset' } }, 'missing');
  for (const child of children) adopt(step, child);
  return step;
}

function adopt(parent: Step, child: Step): void {
  child.parent = parent;
  parent.children.push(child);
}

function link(all: readonly Step[]): Step[] {
  const byId = new Map(all.map((step) => [step.id, step]));
  const roots: Step[] = [];
  const orphans = new Map<string, Step[]>();
  for (const step of all) {
    const { parentId } = step.span;
    const parent = parentId === undefined ? undefined : byId.get(parentId);
    if (parent) adopt(parent, step);
    // A whole run may hang from a span of another service, which is no loss.
    else if (parentId === undefined || isEntry(step.span) || flagAt(step, ATTR.runRoot)) roots.push(step);
    else orphans.get(parentId)?.push(step) ?? orphans.set(parentId, [step]);
  }
  for (const [spanId, children] of orphans) roots.push(missingParent(spanId, children));
  return roots.sort((a, b) => a.span.startMs - b.span.startMs);
}

function visit(root: Step, steps: Step[]): void {
  const pending = [root];
  for (let step = pending.pop(); step; step = pending.pop()) {
    step.index = steps.push(step) - 1;
    step.depth = step.parent ? step.parent.depth + 1 : 0;
    step.actor = actorOf(step);
    for (let child = step.children.length - 1; child >= 0; child--) pending.push(step.children[child] as Step);
  }
}

export function buildRun(trace: Trace): Run {
  // First, so that the memory that it takes is free again for the tree.
  const summed = summarize(trace);
  const ofRun = trace.spans.filter((span) => !isScore(span));
  // A score can outlive its run.
  const spans = (ofRun.length > 0 ? ofRun : trace.spans).map(translate);
  const calls = new Calls();
  for (const span of spans) calls.add(span);
  const { doubles } = calls;
  const all = spans.map((span) => toStep(span, doubles.has(span.spanId) ? 'other' : undefined));
  const roots = link(all);
  const steps: Step[] = [];
  for (const root of roots) visit(root, steps);
  // What no root reaches hangs from a circle of parents, which only a damaged file has.
  for (const step of all) {
    if (step.index >= 0) continue;
    step.parent?.children.splice(step.parent.children.indexOf(step), 1);
    step.parent = undefined;
    roots.push(step);
    visit(step, steps);
  }
  for (const step of steps.toReversed()) {
    addTotals(step.totals, ownTotals(step));
    if (!step.parent) continue;
    addTotals(step.parent.totals, step.totals);
    step.parent.size += step.size;
    step.parent.waits ||= step.waits && step.parent.status === 'cancelled';
  }
  const summary = { ...summed, calls: sum(roots, ({ totals }) => totals.calls) };
  const warnings = summary.sampled === false ? [...trace.warnings, UNSAMPLED] : trace.warnings;
  return { summary, warnings, scores: standing(trace.spans.flatMap(scoresOn)), roots, steps };
}

/** `step` and all that is under it. */
export const subtree = ({ steps }: Run, step: Step): Step[] => steps.slice(step.index, step.index + step.size);
