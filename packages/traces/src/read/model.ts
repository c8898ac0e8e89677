// The one shape of a span that has been read back, whatever it was read from.
import type { Outcome } from '../../../sdk/src/internal.js';

/** A structured value, which only some SDKs write, is read as JSON text: the form that Spancast gives content. */
export type TraceValue = string | number | boolean | (string | number | boolean)[];
export type TraceAttributes = Record<string, TraceValue>;

export interface TraceEvent {
  name: string;
  timeMs: number;
  attributes: TraceAttributes;
}

export interface TraceLink {
  traceId: string;
  spanId: string;
  attributes: TraceAttributes;
}

/** In the order of the API's `SpanKind`. */
export const SPAN_KINDS = ['internal', 'server', 'client', 'producer', 'consumer'] as const;
export const STATUS_CODES = ['unset', 'ok', 'error'] as const;

export interface TraceSpan {
  /** 32 hexadecimal digits, in lower case. */
  traceId: string;
  spanId: string;
  /** May name a span that is not in the trace: one that is unfinished, lost, or in another service. */
  parentId: string | undefined;
  /** Set where the parent is known to be of another process, as behind a gateway. */
  parentIsRemote?: true;
  name: string;
  /** OpenTelemetry's span kind. Spancast's own is the attribute `spancast.kind`. */
  spanKind: (typeof SPAN_KINDS)[number];
  /** Milliseconds since 1970, to the microsecond. */
  startMs: number;
  endMs: number;
  attributes: TraceAttributes;
  events: TraceEvent[];
  links: TraceLink[];
  status: { code: (typeof STATUS_CODES)[number]; message?: string };
  service: string;
  /** Shared between spans. */
  resource: Readonly<TraceAttributes>;
  /** The instrumentation that made the span. Shared between spans. */
  scope: Readonly<{ name: string; version?: string }>;
}

export interface Trace {
  traceId: string;
  /** Each span once, by start time. Those that start together keep the source's order: in the store, that of ending. */
  spans: TraceSpan[];
  /** What could not be read, such as a torn line. */
  warnings: string[];
  /** @internal The JSON of a file that its recording refers to. Only the local store keeps those. */
  blob?(id: string): string | undefined;
}

/** A run's score of one name: the mean, where it has several. */
export interface ScoreMean {
  readonly name: string;
  readonly value: number;
  /** Whether it comes from reviews, as the share that passed: `review`, `check`, `verify`, `schema` or `guard`. */
  readonly verdict: boolean;
}

/** The steps of one role in a run, or its calls of one model or tool. Replayed, cached and unsent calls are none. */
export interface Work {
  readonly kind: 'agent' | 'llm' | 'tool';
  readonly agent: string | undefined;
  /** `agent`, or `agent.role` where the role says more. */
  readonly role: string | undefined;
  /** That of the role's prompt. */
  readonly version: string | undefined;
  /** The model or the tool. */
  readonly name: string | undefined;
  /** One for each step or call. */
  readonly durationsMs: readonly number[];
  readonly failed: number;
  /** Attempts that were made again, and model calls that redo rejected or failed work. */
  readonly retries: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** Undefined if the price of any call is unknown. Only model calls have tokens and a price. */
  readonly usd: number | undefined;
  /** The verdicts on the role. */
  readonly verdicts: readonly ScoreMean[];
}

export interface TraceSummary {
  traceId: string;
  /** The name of the outermost run's span, else of the root. */
  name: string;
  service: string;
  startMs: number;
  durationMs: number;
  /**
   * `waiting` where the run has stopped for an approval, which a query gives as `resumed` once a later trace has taken
   * it up. `unfinished` where a run's outermost span is missing: it is still running, or its process died.
   */
  outcome: Outcome | 'waiting' | 'resumed' | 'unfinished';
  /** The id of the run that has stopped for an approval. */
  stops?: string;
  /** The id of the run that it goes on with. */
  resumes?: string;
  /** Without those of scores. */
  spans: number;
  /** Model calls, without those that a replay or the cache answered, or that failed at no charge. */
  calls: number;
  inputTokens: number;
  outputTokens: number;
  /** Undefined if the price of any call is unknown. */
  usd: number | undefined;
  /** Up to 100. */
  agents: string[];
  tenant: string | undefined;
  conversationId: string | undefined;
  /** Whether `fork` or `evaluate` made it. */
  fork: boolean;
  /** Set where it has no run, agent, model call, tool call or score, as a traced health check. */
  plain?: true;
  /**
   * False where a sampler dropped the run, so that only the local store has it, with no content. True where its process
   * had dropped others.
   */
  sampled?: boolean;
  scores: ScoreMean[];
  /** In order of first starting, so those of the kind `agent` are the run's route. */
  work: Work[];
  /** Those of the span that gave the name, without content. */
  attributes: TraceAttributes;
  /**
   * Where several requests or tenants share the trace, a summary of each one's work, the latest first. Queries count
   * these in its place. The trace itself has then failed if any has, and has a tenant only if they all have the same.
   */
  runs?: TraceSummary[];
  /** Of one of `runs`: its first span. */
  spanId?: string;
}

/** How far a server is searched. A folder or a file always lists all that it has. */
export interface ListOptions {
  /** Lists every trace that is found. By default it is 100 from Tempo, or from each service in Jaeger. */
  all?: boolean;
  /** Epoch milliseconds from which to search. Default: the last two days. */
  since?: number;
  /** Asks only for the traces that have a run with this id. */
  runId?: string;
}

/** The local store, a file or a server. */
export interface TraceSource {
  /** The folder, file or URL, fit to print: it holds no password. */
  readonly name: string;
  /** The latest first. */
  list(options?: ListOptions): Promise<TraceSummary[]>;
  /** The trace whose id starts with `id`, or the latest. A fork or a plain trace is that only where there is no other. */
  load(id?: string): Promise<Trace>;
}
