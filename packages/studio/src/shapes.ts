// What the server and the page exchange, as JSON. A price that is undefined is unknown.
import type {
  Exchange,
  Figures,
  Note,
  Score,
  ScoreMean,
  StepKind,
  StepRetention,
  Suspect,
  TraceSummary,
} from '../../traces/src/internal.js';
import type { Cap } from './cap.js';

export interface Setup {
  readonly source: string;
  /** Whether it is Jaeger or Tempo. */
  readonly isServer: boolean;
  readonly canScore: boolean;
  /** Undefined with no `--app`. `left` is what remains of `--budget`. */
  readonly forks: { readonly app: string; readonly left: Cap | undefined } | undefined;
}

/** `running` is a run that is unfinished, and has lately ended a step. */
export type Standing = TraceSummary['outcome'] | 'running';

export interface Used {
  readonly tokens: number;
  readonly usd: number | undefined;
  /** Whether a server reported no usage for a call, so that Spancast counted. */
  readonly estimated: boolean;
}

export interface RunItem extends Used {
  readonly id: string;
  /** Tells apart the runs that share a trace, and so an id. */
  readonly spanId?: string;
  readonly name: string;
  /** The start of what it was asked. */
  readonly asked: string | undefined;
  readonly outcome: Standing;
  readonly startMs: number;
  readonly durationMs: number;
  readonly calls: number;
  readonly agents: readonly string[];
  readonly tenant: string | undefined;
  readonly conversation: string | undefined;
  readonly fork: boolean;
  /** Whether it goes on with an earlier trace's run, and so is no new turn. */
  readonly isResume: boolean;
  /** Without the verdicts of reviews. */
  readonly scores: readonly Pick<ScoreMean, 'name' | 'value'>[];
}

export interface RunList {
  readonly runs: readonly RunItem[];
  readonly next: string | undefined;
  readonly total: number | undefined;
  /** Whether the source has no trace at all. */
  readonly isEmpty: boolean;
}

/** What the latest runs have, to suggest in the filters. */
export type Choices = Readonly<Record<'agents' | 'tenants' | 'scores', readonly string[]>>;

export interface Turn extends RunItem {
  readonly question: string | undefined;
  readonly answer: string | undefined;
  readonly by: string | undefined;
  readonly tools: readonly string[];
}

export interface Chat {
  /** The oldest first. */
  readonly turns: readonly Turn[];
  readonly hasEarlier: boolean;
}

/** A row of the tree. */
export interface StepRow extends Used {
  readonly id: string;
  readonly depth: number;
  readonly kind: StepKind;
  readonly status: Standing;
  readonly title: string;
  readonly notes: readonly Note[];
  /** From the start of the run. */
  readonly atMs: number;
  readonly durationMs: number;
  readonly critical: boolean;
}

/** A place in `RunView.texts`. Prompts repeat each other, and would otherwise be most of the view. */
export type TextAt = number;

export interface Section<Text = TextAt> {
  readonly title: string;
  readonly passages: readonly (readonly [label: string, text: Text])[];
  /** Each passage is folded under its label. */
  readonly folded?: boolean;
}

/** What a fork can change at a step, as it was recorded. */
export interface Editable<Text = TextAt> {
  /** The name that stands for all steps of this role or tool. */
  readonly name: string | undefined;
  readonly instructions: Text | undefined;
  readonly output: Text;
}

export interface StepView extends StepRow {
  readonly sections: readonly Section[];
  /** Names and values, in turn. */
  readonly attributes: readonly TextAt[];
  readonly editable: Editable | undefined;
}

export interface Arrow extends Pick<Exchange, 'type' | 'label' | 'tone'> {
  /** Places in `RunView.lanes`. */
  readonly from: number;
  readonly to: number;
  readonly stepId: string;
  readonly text: string;
}

export interface CostBar extends Used {
  readonly name: string;
  readonly calls: number;
  /** The cost that is known. */
  readonly pricedUsd: number;
  readonly parts: readonly { readonly purpose: string; readonly tokens: number; readonly pricedUsd: number }[];
}

export interface RunView {
  readonly run: RunItem;
  readonly service: string | undefined;
  /** Why it can be neither forked nor kept as a case, and what to add. */
  readonly unrecorded: string | undefined;
  /** The run that this one forks, resumes or replays. */
  readonly origin: { readonly id: string; readonly mode: string } | undefined;
  readonly remarks: readonly string[];
  readonly scores: readonly Pick<Score, 'name' | 'value' | 'comment'>[];
  readonly steps: readonly StepView[];
  readonly texts: readonly string[];
  readonly lanes: readonly string[];
  readonly arrows: readonly Arrow[];
  readonly suspects: readonly Suspect[];
  readonly advice: readonly string[];
  readonly retention: readonly StepRetention[];
  /** The dearest first. */
  readonly costs: Readonly<Record<'role' | 'agent' | 'model', readonly CostBar[]>>;
}

export interface Side {
  readonly run: RunItem;
  readonly answer: string | undefined;
  readonly steps: readonly (StepRow & { readonly changed: boolean })[];
}

export interface Comparison {
  readonly a: Side;
  readonly b: Side;
  /** The earliest first. For the field `step`, one of the runs lacks the step. */
  readonly changes: readonly {
    readonly path: string;
    readonly field: string;
    readonly a: string | undefined;
    readonly b: string | undefined;
    readonly stepA: string | undefined;
    readonly stepB: string | undefined;
  }[];
  readonly comparedContent: boolean;
}

export interface Series {
  readonly name: string;
  /** The filters that give its runs. Undefined where none does, as for the calls of no agent. */
  readonly filter: Readonly<Record<string, string>> | undefined;
  readonly total: Figures;
  /** One for each of `Trends.times`. */
  readonly points: readonly (Figures | null)[];
}

export interface Trends {
  readonly unit: 'run' | 'step' | 'call';
  readonly period: 'hour' | 'day';
  /** When each period starts and ends. */
  readonly times: readonly (readonly [since: number, until: number])[];
  /** Where the filter starts, which may be inside the first period. */
  readonly sinceMs: number | undefined;
  readonly series: readonly Series[];
  /** How many smaller series are left out. */
  readonly others: number;
  readonly total: Figures;
  /** What the source is known to lack. */
  readonly caveats: readonly string[];
}

export interface ForkRequest {
  readonly id: string;
  readonly at?: string | undefined;
  readonly instructions?: string | undefined;
  readonly model?: string | undefined;
  /** JSON or text. */
  readonly output?: string | undefined;
  readonly cap: Cap;
}

export interface ForkResult {
  readonly id: string;
  readonly outcome: string;
  /** Its output or its error. */
  readonly answer: string;
  /** The recorded calls that answered, and their tokens. */
  readonly saved: { readonly calls: number; readonly tokens: number };
  /** The effects that were left out, as `refund({"id":"A17"})`. */
  readonly wouldRun: readonly string[];
}

export interface KeptCase {
  readonly file: string;
  /** How many values of each kind were masked. */
  readonly replaced: Readonly<Record<string, number>>;
}
