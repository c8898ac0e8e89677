// What the conductor and its workers say to each other.
import type { Message, RunOptions } from 'spancast';
import type { Job } from './plan.js';

export interface WorkerSettings {
  /** Its `service.name`. A worker that takes the place of a killed one has a new name. */
  readonly name: string;
  /** The model server, the tools' service and the collector. */
  readonly url: string;
  readonly redisPort: number;
  /** With a local store, its spans have content everywhere. With none they have the default, which is no content. */
  readonly store: string | undefined;
  /** Whether it calls `instrument()` for the process, and not for each client. */
  readonly everywhere: boolean;
  readonly jobs: number;
  readonly lanes: number;
}

/** One request of a job's customer, and so one run. */
export interface Order extends Pick<RunOptions, 'history' | 'approvals' | 'effects'> {
  readonly job: Job;
}

export interface Outcome {
  /** `ok`, `degraded`, an error's code, or one of the endings below. */
  readonly ending: string;
  /** The output, or all that a browser was streamed. */
  readonly text?: string;
  readonly messages?: Message[];
  /** The approvals or the effects that the run has stopped for. */
  readonly ids?: string[];
}

export const KILLED = 'killed';
/** An error of the application's own, or of the client that it called. */
export const OWN_ERROR = "the application's or its client's";
export const UNTYPED = 'untyped';

/** What a worker has seen so far. */
export interface Counts {
  readonly started: number;
  readonly ended: number;
  /** Spans that `onFault` was told are lost, by reason. */
  readonly dropped: Record<string, number>;
  /** Unhandled rejections, and the faults that nothing in the soak calls for: how many, and the first. */
  readonly unhandled: Surprises;
  readonly faults: Surprises;
}

export interface Surprises {
  count: number;
  first?: string;
}

export interface Holdings {
  /** Without compiled code, which grows for as long as functions become hot. Some of V8's notes on it remain. */
  readonly heapMb: number;
  readonly sockets: number;
  readonly timers: number;
}

/** What a worker can be asked. */
export interface Commands {
  order(order: Order): Promise<Outcome>;
  /** As a change of DNS: new connections go there, and open ones stay. */
  moveRedis(port: number): void;
  flush(): Promise<void>;
  holdings(snapshotFile?: string): Promise<Holdings>;
  shutdown(): Promise<void>;
}

export type Question = readonly [id: number, command: keyof Commands, argument: unknown];

export interface Answers {
  readonly answers: (readonly [id: number, value: unknown])[];
  readonly counts: Counts;
}
