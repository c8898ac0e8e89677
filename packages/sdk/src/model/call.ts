// What travels down the model chain, and what comes back.
import type { OpenAI } from 'openai';
import type { JsonSchema } from '../core/schema.js';
import type { Scope } from '../core/scope.js';
import type { Message, ModelSettings } from '../core/settings.js';
import type { OpenSpan } from '../core/span.js';
import type { TokenCounts } from '../core/usage.js';

/** A schema in the forms that servers take. Both have an object at the root. */
export interface WireSchema {
  readonly schema: JsonSchema;
  /** For strict mode. Undefined where the schema cannot be put that way. */
  readonly strict: JsonSchema | undefined;
}

export interface ToolDefinition {
  readonly name: string;
  readonly description: string;
  readonly input: WireSchema;
}

/** What is asked, in no provider's dialect. It is plain JSON. */
export interface ModelRequest {
  readonly messages: readonly Message[];
  readonly tools?: readonly ToolDefinition[];
  readonly output?: WireSchema;
  /** The tools have been used and the answer failed its schema, so enforcing `output` now matters more than they do. */
  readonly answerOnly?: boolean;
}

export interface ToolCall {
  readonly id: string;
  readonly name: string;
  /** As the model wrote them, or `{}` if it wrote none. */
  readonly arguments: string;
}

export type FinishReason = 'stop' | 'tool_calls' | 'length' | 'content_filter' | 'refusal';

/** A whole reply, in no provider's dialect. It is plain JSON, so that it can be cached and recorded. */
export interface Reply {
  /** The answer without reasoning or, for a refusal, its words. */
  readonly text: string;
  readonly toolCalls: readonly ToolCall[];
  readonly finishReason: FinishReason;
  /** The assistant's turn as it must be sent back, with the provider's own fields. */
  readonly message: Message;
  readonly usage?: TokenCounts;
  readonly id?: string;
  readonly model?: string;
  /** Of an instrumented client's own call: what its caller gets, as the server's body or as the events of its stream. */
  readonly raw?: { readonly body: unknown } | { readonly events: readonly unknown[] };
}

/** How far the latest request came. The wire writes it, so that a failure can be charged and judged. */
export interface Progress {
  /** False while the server cannot have done work: before the request, and after a refusal or no connection. */
  billable: boolean;
  /** Whether the caller has been given output. From then on there is no retry and no fallback. */
  delivered: boolean;
  /** Characters of text, reasoning and tool calls received. */
  received: number;
  usage?: TokenCounts;
}

export interface ModelCall {
  readonly scope: Scope;
  readonly operation: 'chat' | 'embeddings';
  /** The settings in force. A link that changes them passes on a copy of the call. */
  readonly settings: ModelSettings & { readonly client: OpenAI; readonly model: string };
  readonly request: ModelRequest;
  /** When set, the reply is streamed, and this gets its text as it comes. */
  readonly onText?: (delta: string) => void;
  /** Set where text that was given can be taken back, so that a reply that breaks off can be asked for again. */
  readonly takeBack?: () => void;
  /** Of an instrumented client's own stream: the events that its caller has been given, and the way to give one. */
  readonly outlet?: { readonly sent: readonly unknown[]; event(event: unknown): void };
  /** Links add what must happen if the caller rejects the reply. It gets the error, if the caller gives up. */
  readonly onRejected: ((error?: unknown) => void)[];
  readonly progress: Progress;
  /** Set by the fallback link: the model that failed before this one. */
  readonly fallbackFrom?: string;
  /** The last link, which sends the request. */
  readonly wire: (call: TracedCall) => Promise<Reply>;
}

/** A call below the link that opens its span. */
export interface TracedCall extends ModelCall {
  readonly span: OpenSpan;
}

/** The links that every call passes chain promises: a suspended async function takes twice the memory. */
export type Link = (call: TracedCall, next: (call: TracedCall) => Promise<Reply>) => Promise<Reply>;
