// Who did what in a trace, summed up from spans that may come in any order.
import { ATTR, EVENT, wasNotSent } from '../../../sdk/src/internal.js';
import { groupBy, sum } from '../analysis/lists.js';
import { actor, modelOf, nameOf, type Step, type StepKind, textAt, toStep } from '../analysis/step.js';
import { addTotals, noTotals, type Totals } from '../analysis/totals.js';
import { usageOf } from './dialects/calls.js';
import type { TraceSpan, Work } from './model.js';
import { meansOf, type Score } from './scores.js';

/** Only a damaged file, with a circle of parents, has more spans between a step and its agent. */
const MAX_CLIMB = 100;

/** What is kept of a span. */
interface Node extends Pick<Work, 'agent' | 'role' | 'version' | 'name' | 'retries'> {
  readonly kind: StepKind;
  readonly spanId: string;
  readonly parentId: string | undefined;
  readonly startMs: number;
  readonly durationMs: number;
  readonly failed: boolean;
  /** Of a span that is work. */
  readonly used: Totals | undefined;
  readonly verdicts: readonly Score[];
}

/** By the events' names alone, since Zipkin's format drops their attributes. A failed call's last attempt had no retry. */
function retriesOf({ events, attributes, status }: TraceSpan): number {
  const failed = events.filter(({ name }) => name === EVENT.attemptFailed).length;
  return Math.max(0, failed - Number(status.code === 'error')) + Number(attributes[ATTR.purpose] === 'retry');
}

/** The model, the tool, the member that a message is for, or the one that a team's reviewer judges. */
function targetOf(step: Step): string | undefined {
  if (step.kind === 'llm') return modelOf(step);
  if (step.kind !== 'review') return textAt(step, step.kind === 'tool' ? ATTR.toolName : ATTR.messageTo);
  // Any other review judges the role that it stands in.
  return (textAt(step, ATTR.reviewLayer) ?? 'reviewer') === 'reviewer' ? textAt(step, ATTR.reviewSubject) : undefined;
}

function toNode(span: TraceSpan, scores: readonly Score[]): Node {
  const step = toStep(span);
  const { kind, durationMs } = step;
  const isCall = kind === 'llm' || kind === 'tool';
  const isLive = isCall && span.attributes[ATTR.source] === undefined && !wasNotSent(span.attributes);
  const agent = kind === 'agent' ? nameOf(step) : textAt(step, ATTR.agent);
  return {
    kind,
    spanId: span.spanId,
    parentId: span.parentId,
    agent,
    role: agent === undefined ? undefined : actor(agent, textAt(step, ATTR.role)).label,
    version: textAt(step, ATTR.promptVersion),
    name: targetOf(step),
    startMs: span.startMs,
    durationMs,
    failed: step.status === 'failed',
    retries: isCall ? retriesOf(span) : 0,
    used: isLive && kind === 'llm' ? usageOf(span) : isLive || kind === 'agent' ? noTotals() : undefined,
    verdicts: scores.filter(({ verdict }) => verdict),
  };
}

export class WorkLog {
  readonly #nodes = new Map<string, Node>();

  add(span: TraceSpan, scores: readonly Score[]): void {
    this.#nodes.set(span.spanId, toNode(span, scores));
  }

  #parentOf(node: Node): Node | undefined {
    return this.#nodes.get(node.parentId ?? '');
  }

  /** The agent's step that `node` belongs to, or itself where that is missing. */
  #ownerOf(node: Node): Node {
    let above: Node | undefined = node;
    for (let climbed = 0; above && climbed < MAX_CLIMB; climbed++, above = this.#parentOf(above)) {
      if (above.kind === 'agent') return above;
    }
    return node;
  }

  /** The verdicts on each role. */
  #verdicts(nodes: readonly Node[]): Map<string | undefined, Node[]> {
    // A team knows a member by the name that it sends work to.
    const roles = new Map<string | undefined, string | undefined>();
    for (const node of nodes) {
      const message = node.kind === 'agent' ? this.#parentOf(node) : undefined;
      if (message?.kind === 'message') roles.set(message.name, node.role);
    }
    return groupBy(
      nodes.filter(({ verdicts }) => verdicts.length > 0),
      (review) => (review.name === undefined ? this.#ownerOf(review).role : (roles.get(review.name) ?? review.name)),
    );
  }

  /** `doubles` are the spans of calls that another span counts. */
  work(doubles: ReadonlySet<string>): Work[] {
    const nodes = [...this.#nodes.values()].sort((a, b) => a.startMs - b.startMs);
    const verdicts = this.#verdicts(nodes);
    const steps = nodes.filter(({ used, spanId }) => used && !doubles.has(spanId));
    const versionOf = (node: Node): string | undefined => this.#ownerOf(node).version ?? node.version;
    const alike = groupBy(
      steps,
      (node) => `${node.kind}\0${this.#ownerOf(node).role}\0${versionOf(node)}\0${node.name}`,
    );
    return [...alike.values()].map((same) => {
      const first = same[0] as Node;
      const { agent, role } = this.#ownerOf(first);
      const { kind, name } = first;
      const { inputTokens, outputTokens, usd } = same.reduce(
        (all, { used }) => addTotals(all, used as Totals),
        noTotals(),
      );
      const reviews = kind === 'tool' || role === undefined ? undefined : verdicts.get(role);
      return {
        kind: kind as Work['kind'],
        agent,
        role,
        version: versionOf(first),
        name,
        durationsMs: same.map(({ durationMs }) => durationMs),
        failed: sum(same, ({ failed }) => Number(failed)),
        retries: sum(same, ({ retries }) => retries),
        inputTokens,
        outputTokens,
        usd,
        verdicts: reviews ? meansOf(reviews.flatMap((review) => review.verdicts)) : [],
      };
    });
  }
}
