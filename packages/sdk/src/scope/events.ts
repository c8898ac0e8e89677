export type Outcome = 'ok' | 'degraded' | 'failed' | 'cancelled';
export const OUTCOMES: readonly Outcome[] = ['ok', 'degraded', 'failed', 'cancelled'];

/** A workflow, agent, message, review or decision has begun or ended. */
export interface StepEvent {
  readonly type: 'step';
  readonly status: 'started' | Outcome;
  readonly kind: 'workflow' | 'agent' | 'message' | 'review' | 'decision';
  /** The workflow, the agent, the receiver, the subject of the review, or what is decided. */
  readonly name: string;
  readonly role?: string;
  /** At the end of a review. */
  readonly passed?: boolean;
  /** At the end of a decision. */
  readonly choice?: string;
}

/** A tool call has begun or ended. It holds no arguments. */
export interface ToolEvent {
  readonly type: 'tool';
  readonly status: 'started' | Outcome;
  readonly name: string;
  readonly agent: string | undefined;
}

/** A piece of a reply's text. */
export interface TextDeltaEvent {
  readonly type: 'text';
  readonly agent: string;
  readonly delta: string;
  /** True for the text of the run's answer, false for drafts and notes. */
  readonly final: boolean;
  /** The same for all text of one model reply, so that parallel drafts can be told apart. */
  readonly replyId: number;
}

/** Text already sent does not stand: all of the final text so far or, where `final` is false, one draft. */
export interface ResetEvent {
  readonly type: 'reset';
  readonly final: boolean;
  readonly replyId?: number;
}

/** What a person is asked to approve. It is plain JSON, but for `args`, which are as the tool's schema gives them. */
export interface ApprovalRequest {
  /** Bound to the run, the place in it and the exact arguments. */
  readonly id: string;
  /** A tool call, or a topology's result that did not pass. */
  readonly kind: 'tool' | 'result';
  /** The tool's name, or the one given to `askPerson`. */
  readonly name: string;
  readonly args: unknown;
  readonly agent: string | undefined;
  readonly runId: string;
  /** The run's, if it has one. Give it and `conversationId` to `readRecording` and to the run that resumes. */
  readonly tenant?: string;
  readonly conversationId?: string;
}

export interface ApprovalEvent {
  readonly type: 'approval';
  readonly status: 'requested' | 'approved' | 'refused';
  readonly request: ApprovalRequest;
}

/** One call of a tool. All its events have the same object, and `answered` is set by the last. */
export interface ToolUse {
  readonly id: string;
  /** As the model wrote them. */
  readonly arguments: string;
  answered?: { readonly result: unknown } | undefined;
}

/** Text with the ids of the checks that it has yet to pass. */
export interface HeldText extends TextDeltaEvent {
  readonly awaits?: readonly string[];
}

/** A check has ended. */
export interface VerdictEvent {
  readonly type: 'verdict';
  readonly check: string;
  readonly passed: boolean;
  /** What was passed, where that is text. */
  readonly text?: string | undefined;
}

/** What a run's work emits. A reader gets it as `WorkEvent`s. */
export type InnerEvent = Exclude<HeldEvent, TextDeltaEvent> | HeldText | VerdictEvent;

/** An event with the tool call that it belongs to, which only a served run may show. */
export type HeldEvent = WorkEvent & { readonly use?: ToolUse | undefined };

/** What a run tells its listener while it goes on. */
export type WorkEvent = StepEvent | ToolEvent | TextDeltaEvent | ResetEvent | ApprovalEvent;
