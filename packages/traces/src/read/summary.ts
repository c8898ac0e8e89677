import { ATTR, OUTCOMES } from '../../../sdk/src/internal.js';
import { awaitsApproval, isWork } from '../analysis/step.js';
import { Calls } from './dialects/calls.js';
import { translate } from './dialects/index.js';
import { isEntry } from './entry.js';
import type { Trace, TraceSpan, TraceSummary } from './model.js';
import { stripContent } from './safe-span.js';
import { isScore, meansOf, type Score, scoresOn, standing } from './scores.js';
import { splitTrace } from './split.js';
import { latestFirst } from './traces.js';
import { WorkLog } from './work.js';

const MAX_AGENTS = 100;

/** A root outranks a span with a remote parent, whose clock may be another. */
const rankOf = (span: TraceSpan): number =>
  span.attributes[ATTR.runRoot] ? 3 : span.parentId === undefined ? 2 : Number(isEntry(span));

/** A parent ends after its children, which settles a tie in start times. */
function outranks(span: TraceSpan, head: TraceSpan): boolean {
  return (rankOf(span) - rankOf(head) || head.startMs - span.startMs || span.endMs - head.endMs) >= 0;
}

/** Spancast's span of an HTTP request to the application, or that of its own instrumentation. */
const isRequest = ({ attributes, spanKind }: TraceSpan): boolean =>
  ATTR.httpMethod in attributes && (spanKind === 'server' || ATTR.kind in attributes);

const withdrawsApprovals = ({ attributes }: TraceSpan): boolean =>
  attributes[ATTR.decisionChoice] === 'withdrawn' && attributes[ATTR.outcome] === 'cancelled';

/** Sums up a trace span by span, in any order, so that the store can do it as it writes. */
export class Summarizer {
  #head: TraceSpan;
  /** Of the spans of the head's rank, the last to end. A request may have several runs, and its outcome is that one's. */
  #last: TraceSpan;
  /** The run, or the model call outside any, that ended last. */
  #lastWork: TraceSpan | undefined;
  #request: TraceSpan | undefined;
  #startMs = Number.POSITIVE_INFINITY;
  #endMs = 0;
  #tenant: string | undefined;
  #conversationId: string | undefined;
  #spans = 0;
  #entries = 0;
  #hasTenants = false;
  #hasWork = false;
  /** Whether an error has left the application's outermost span, whatever became of its last run. */
  #hasThrown = false;
  #sampled: boolean | undefined;
  /** The runs that have asked for an approval, and got no answer. */
  readonly #asking = new Set<unknown>();
  /** By run: when it was last cancelled, after which it waits for no approval. */
  readonly #withdrawnMs = new Map<unknown, number>();
  readonly #scores: Score[] = [];
  readonly #work = new WorkLog();
  readonly #calls = new Calls();
  readonly #agents = new Set<string>();
  /** For each run, whether its outermost span has been seen. */
  readonly #finished = new Map<unknown, boolean>();

  constructor(first: TraceSpan) {
    this.#head = this.#last = first;
    this.add(first);
  }

  add(original: TraceSpan): void {
    const span = translate(original);
    const { attributes } = span;
    const { [ATTR.runId]: runId, [ATTR.agent]: agent, [ATTR.tenant]: tenant } = attributes;
    const scores = scoresOn(span);
    this.#scores.push(...scores);
    if (isScore(span)) return;
    this.#work.add(span, scores);
    this.#conversationId ??= attributes[ATTR.conversationId]?.toString();
    if (this.#spans === 0 || outranks(span, this.#head)) this.#head = span;
    if (this.#spans === 0 || (rankOf(span) - rankOf(this.#last) || span.endMs - this.#last.endMs) >= 0)
      this.#last = span;
    const isOutermost = attributes[ATTR.runRoot] || (attributes[ATTR.kind] === 'llm' && runId === undefined);
    if (isOutermost && span.endMs >= (this.#lastWork?.endMs ?? 0)) this.#lastWork = span;
    if (isRequest(span) && (!this.#request || outranks(span, this.#request))) this.#request = span;
    this.#startMs = Math.min(this.#startMs, span.startMs);
    this.#endMs = Math.max(this.#endMs, span.endMs);
    this.#spans++;
    if (awaitsApproval(span)) this.#asking.add(runId);
    if (withdrawsApprovals(span)) this.#withdrawnMs.set(runId, Math.max(span.endMs, this.#withdrawnMs.get(runId) ?? 0));
    if (runId !== undefined && !this.#finished.get(runId)) this.#finished.set(runId, rankOf(span) > 0);
    if (ATTR.sampled in attributes) this.#sampled = this.#sampled !== false && attributes[ATTR.sampled] === true;
    this.#hasWork ||= isWork(span);
    if (isEntry(span)) this.#entries++;
    this.#hasThrown ||= isEntry(span) && !attributes[ATTR.runRoot] && span.status.code === 'error';
    if (typeof tenant === 'string') {
      this.#tenant ??= tenant;
      this.#hasTenants ||= tenant !== this.#tenant;
    }
    // A workflow's name stands in the same attribute as an agent's.
    const isAgent = typeof agent === 'string' && attributes[ATTR.operation] !== 'invoke_workflow';
    if (isAgent && this.#agents.size < MAX_AGENTS) this.#agents.add(agent);
    this.#calls.add(span);
  }

  /** Whether the trace may hold unrelated runs, which only `summarize` can tell apart. */
  get mayBeShared(): boolean {
    return this.#entries > 1 || this.#hasTenants;
  }

  /** A stream has its status before its work is done, so that alone does not tell. */
  #requestFailed(): boolean {
    if (!this.#request) return false;
    return Number(this.#request.attributes[ATTR.httpStatus]) >= 400 || this.#lastWork?.status.code === 'error';
  }

  #outcome(): TraceSummary['outcome'] {
    const head = this.#last;
    if (this.#spans === 0 || rankOf(head) === 0 || [...this.#finished.values()].includes(false)) return 'unfinished';
    const stated = OUTCOMES.find((outcome) => outcome === head.attributes[ATTR.outcome]);
    const runId = head.attributes[ATTR.runId];
    const isWithdrawn = (this.#withdrawnMs.get(runId) ?? -1) >= head.startMs;
    if (stated === 'cancelled' && this.#asking.has(runId) && !isWithdrawn) return 'waiting';
    if (this.#requestFailed() || (this.#hasThrown && stated !== 'cancelled')) return 'failed';
    return stated ?? (head.status.code === 'error' ? 'failed' : 'ok');
  }

  summary(): TraceSummary {
    const { traceId, name, service, attributes } = this.#head;
    const tenant = attributes[ATTR.tenant];
    const startMs = Math.min(this.#startMs, this.#head.startMs);
    const outcome = this.#outcome();
    const { [ATTR.runId]: runId, [ATTR.recordingMode]: mode } = this.#last.attributes;
    return {
      traceId,
      name,
      service,
      startMs,
      durationMs: Math.round(Math.max(0, this.#endMs - startMs) * 1000) / 1000,
      outcome,
      ...(outcome === 'waiting' && { stops: String(runId) }),
      ...(mode === 'resume' && { resumes: String(runId) }),
      spans: this.#spans,
      ...this.#calls.totals,
      agents: [...this.#agents].sort(),
      tenant: typeof tenant === 'string' ? tenant : this.#tenant,
      conversationId: this.#conversationId,
      fork: attributes[ATTR.fork] === true,
      ...(!this.#hasWork && this.#scores.length === 0 && { plain: true }),
      ...(this.#sampled !== undefined && { sampled: this.#sampled }),
      scores: meansOf(standing(this.#scores)),
      work: this.#work.work(this.#calls.doubles),
      attributes: stripContent(attributes),
    };
  }
}

function summarizerOf({ spans, traceId }: Trace): Summarizer {
  const [first, ...others] = spans;
  if (!first) throw new RangeError(`Trace ${traceId} has no span to summarize.`);
  const summarizer = new Summarizer(first);
  for (const span of others) summarizer.add(span);
  return summarizer;
}

export function summarize(trace: Trace): TraceSummary {
  const summarizer = summarizerOf(trace);
  const whole = summarizer.summary();
  const parts = summarizer.mayBeShared ? splitTrace(trace) : [];
  if (parts.length < 2) return whole;
  const runs = latestFirst(parts.map((part) => ({ ...summarizerOf(part).summary(), spanId: part.spans[0]?.spanId })));
  return {
    ...whole,
    outcome: runs.some(({ outcome }) => outcome === 'failed') ? 'failed' : whole.outcome,
    tenant: runs.every(({ tenant }) => tenant === whole.tenant) ? whole.tenant : undefined,
    runs,
  };
}
