// Where two runs part. Steps are paired by their place in the tree, never by when they finished.
import { ATTR, CONTENT } from '../../../sdk/src/internal.js';
import { errorOf, hasContent, inputOf, instructionsOf, outputOf } from './content.js';
import { titleOf } from './describe.js';
import { groupBy, sum } from './lists.js';
import type { Run } from './run.js';
import { doerOf, flagAt, modelOf, ownTotals, type Step, textAt, verdictOf } from './step.js';
import { addTotals, noTotals, type Totals } from './totals.js';

export interface Change {
  /** What differs, such as `prompt` or `reply`. For `step`, one of the runs lacks the step. */
  readonly field: string;
  readonly a: string | undefined;
  readonly b: string | undefined;
  readonly stepA: Step | undefined;
  readonly stepB: Step | undefined;
}

export interface Difference {
  /** The earliest first. That one is where the runs part. */
  readonly changes: readonly Change[];
  /** False where a run has no prompts or replies, and only its shape could be compared. */
  readonly comparedContent: boolean;
}

interface Field {
  readonly name: string | ((step: Step) => string);
  readonly read: (step: Step) => string | undefined;
  readonly isContent?: true;
}

const at =
  (key: string) =>
  (step: Step): string | undefined =>
    textAt(step, key);
const named =
  (llm: string, tool: string, other: string) =>
  (step: Step): string =>
    step.kind === 'llm' ? llm : step.kind === 'tool' ? tool : other;

const AT_START: readonly Field[] = [
  { name: 'goal', read: at(CONTENT.goal), isContent: true },
  { name: 'model', read: modelOf },
  { name: 'temperature', read: at(ATTR.temperature) },
  { name: 'instructions', read: instructionsOf, isContent: true },
  { name: 'tools', read: at(CONTENT.toolDefinitions), isContent: true },
  { name: 'task', read: at(CONTENT.task), isContent: true },
  { name: named('prompt', 'arguments', 'input'), read: inputOf, isContent: true },
];

const AT_END: readonly Field[] = [
  { name: 'outcome', read: (step) => step.status },
  { name: 'error type', read: at(ATTR.errorType) },
  { name: 'error', read: errorOf, isContent: true },
  { name: named('reply', 'result', 'output'), read: outputOf, isContent: true },
  { name: 'finish reason', read: at(ATTR.finishReasons) },
  { name: 'verdict', read: (step) => ({ true: 'passed', false: 'rejected', undefined })[`${verdictOf(step)}`] },
  { name: 'choice', read: at(ATTR.decisionChoice) },
  { name: 'comment', read: at(CONTENT.comment), isContent: true },
];

type Pair = readonly [Step | undefined, Step | undefined];

/** A call is the same step whichever model it went to. */
const identity = (step: Step): string => (step.kind === 'llm' ? 'llm' : `${step.kind} ${titleOf(step)}`);
const identityAndInput = (step: Step): string =>
  JSON.stringify([identity(step), textAt(step, CONTENT.task), step.kind === 'llm' ? undefined : inputOf(step)]);

/** Pairs those that were given the same first, so that one step more does not shift all that follow. */
function pair(as: readonly Step[], bs: readonly Step[]): Pair[] {
  const partners = new Map<Step, Step>();
  const taken = new Set<Step>();
  for (const keyOf of as.length + bs.length > 2 ? [identityAndInput, identity] : [identity]) {
    const free = groupBy(bs.filter((step) => !taken.has(step)).reverse(), keyOf);
    for (const step of as.filter((a) => !partners.has(a))) {
      const partner = free.get(keyOf(step))?.pop();
      if (!partner) continue;
      partners.set(step, partner);
      taken.add(partner);
    }
  }
  return [
    ...as.map((step): Pair => [step, partners.get(step)]),
    ...bs.filter((step) => !taken.has(step)).map((step): Pair => [undefined, step]),
  ];
}

/** When a step that only the second run has would have come in the first: after what it followed in its own. */
function timeOfAdded(added: Step, pairs: readonly Pair[], parent: Step | undefined): number {
  let ms = parent?.span.startMs ?? 0;
  for (const [a, b] of pairs) if (a && b && b.span.endMs <= added.span.startMs) ms = Math.max(ms, a.span.endMs);
  return ms;
}

/** A fork is always a `run` at the top of its trace. Its origin may be a bare member, or stand inside a request's span. */
function rootsBeside(origin: Run, fork: Run, rootId: string | undefined): (readonly Step[])[] {
  const root = origin.steps.find((step) => (rootId === undefined ? flagAt(step, ATTR.runRoot) : step.id === rootId));
  if (!root) return [origin.roots, fork.roots];
  const isBare = textAt(root, ATTR.topology) !== 'run';
  return [[root], isBare ? fork.roots.flatMap(({ children }) => children) : fork.roots];
}

function rootsOf(a: Run, b: Run, rootId: string | undefined): (readonly Step[])[] {
  if (a.summary.fork === b.summary.fork) return [a.roots, b.roots];
  return b.summary.fork ? rootsBeside(a, b, rootId) : rootsBeside(b, a, rootId).reverse();
}

/** Where one is a fork and the other's trace has several runs, `rootId` is the span of the one that was forked. */
export function diffRuns(runA: Run, runB: Run, rootId?: string): Difference {
  const comparedContent = hasContent(runA) && hasContent(runB);
  const found: { change: Change; ms: number; rank: number }[] = [];

  // At one instant, what is given comes from the outside in, and what comes back from the inside out.
  function compare(stepA: Step, stepB: Step, fields: readonly Field[], ms: number, rank: number): void {
    for (const { name, read, isContent } of fields) {
      if (isContent && !comparedContent) continue;
      const [a, b] = [read(stepA), read(stepB)];
      const field = typeof name === 'string' ? name : name(stepA);
      if (a !== b) found.push({ change: { field, a, b, stepA, stepB }, ms, rank });
    }
  }

  const [rootsA = [], rootsB = []] = rootsOf(runA, runB, rootId);
  const single = rootsA.length === 1 && rootsB.length === 1;
  const levels: [Step | undefined, Pair[]][] = [[undefined, single ? [[rootsA[0], rootsB[0]]] : pair(rootsA, rootsB)]];
  for (const [parent, pairs] of levels) {
    const matched = pairs.filter(([a, b]) => a && b);
    for (const [stepA, stepB] of pairs) {
      if (stepA && stepB) {
        compare(stepA, stepB, AT_START, stepA.span.startMs, 0);
        compare(stepA, stepB, AT_END, stepA.span.endMs, -1 - stepA.depth);
        levels.push([stepA, pair(stepA.children, stepB.children)]);
        continue;
      }
      const change = { field: 'step', a: stepA && titleOf(stepA), b: stepB && titleOf(stepB), stepA, stepB };
      found.push({ change, ms: stepA?.span.startMs ?? timeOfAdded(stepB as Step, matched, parent), rank: 0 });
    }
  }
  found.sort((x, y) => x.ms - y.ms || x.rank - y.rank);
  return { changes: found.map(({ change }) => change), comparedContent };
}

/** The time that each agent spent in model calls and tools, and what it used. */
export function workByAgent({ steps }: Run): Map<string, Totals & { busyMs: number }> {
  const work = steps.filter(({ kind }) => kind === 'llm' || kind === 'tool');
  return new Map(
    [...groupBy(work, (step) => doerOf(step).label)].map(([agent, own]) => [
      agent,
      { ...own.map(ownTotals).reduce(addTotals, noTotals()), busyMs: sum(own, (step) => step.durationMs) },
    ]),
  );
}

/** A changed text shows again in each step that passes it on, which tells nothing new. */
export function withoutEchoes(changes: readonly Change[]): Change[] {
  const seen = new Set<string>();
  return changes.filter(({ field, a, b }) => {
    const key = JSON.stringify([a, b]);
    return field === 'step' || (!seen.has(key) && seen.add(key));
  });
}
