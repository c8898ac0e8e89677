// What travels down the two chains, and the links that it passes.

import type { Rejection, Scope } from '../scope/scope.js';
import type { TokenCounts } from '../scope/usage.js';
import type { OpenSpan } from '../telemetry/span.js';
import { keyMaker } from '../values/bounded-map.js';
import type { Message } from '../values/message.js';
import type { Model, ModelReply, ModelRequest, Reply, Traits } from './model.js';
import { billedName, providerOf } from './model.js';
import type { ModelSettings } from './settings.js';
import type { Tool } from './tool.js';

/** Whom a call is made for. */
export interface Caller {
  /** Undefined for an instrumented client's call outside any role. */
  readonly agent: string | undefined;
  readonly role: string | undefined;
  readonly tenant: string | undefined;
}

/** How far the latest request came, so that a failure can be charged and judged. */
export interface Progress {
  /** False while the server cannot have done work: before the request, and after a refusal or no connection. */
  billable: boolean;
  /** Whether the caller has been given output. From then on there is no retry and no fallback. */
  delivered: boolean;
  /** Characters of text, reasoning and tool calls received. */
  received: number;
  usage?: TokenCounts;
  /** @internal The entries of `fallback` that it went to. A recording gives those of its run, so that later prompts are as they were. */
  fallbacks?: readonly number[] | undefined;
}

/** Forgets a request that is over, before the next. What the caller has been given stays given. */
export function forgetRequest(progress: Progress): void {
  Object.assign(progress, { billable: false, received: 0, usage: undefined });
}

export const newProgress = (): Progress => ({ billable: false, delivered: false, received: 0 });

/** One call of a model. To change it, a link passes on a copy: `next({ ...call, messages })`. */
export interface ModelCall extends ModelRequest, Caller {
  readonly model: Model;
  /** @internal */
  readonly scope: Scope;
  /** @internal Those in force, for the links that have settings of their own. */
  readonly settings: ModelSettings;
  /** @internal */
  readonly operation: 'chat' | 'embeddings';
  /** @internal Set for the links below the one that opens it. */
  readonly span: OpenSpan;
  /** @internal One object for all the tries of a call. */
  readonly progress: Progress;
  /** @internal The messages for another server, which may be shown less. */
  readonly messagesFor?: (server: string) => readonly Message[];
  /** @internal Set where text that was given can be taken back, so that a reply that breaks off can be asked for again. */
  readonly takeBack?: () => void;
  /** @internal Of an instrumented client's own stream: the events that its caller has been given, and the way to give one. */
  readonly outlet?: { readonly sent: readonly unknown[]; event(event: unknown): void };
  /** @internal Of an instrumented client's call: puts on its span what `params` hold in a provider's own shape. */
  readonly describe?: (span: OpenSpan, params: ModelRequest['params']) => void;
  /** @internal Set where a call has one attempt only because its client retries it. */
  readonly retriedByCaller?: boolean;
  /** @internal Links add what must happen if the caller rejects the reply. It gets the error, if the caller gives up. */
  readonly onRejected: Rejection[];
  /** @internal The tools that a link has kept from the model. They do not run, even if it names one. */
  readonly hiddenTools: string[];
  /** @internal Set on a call that has moved to a fallback: the model before it, and the call as it began. */
  readonly moved?: { readonly from: string; readonly first: ModelCall };
}

/** What a link has put in the place of a tool's result, where the model is told something else than the value. */
export interface ToolNotes {
  shown?: { readonly result: unknown; readonly text: string; readonly isData: boolean; readonly onRead?: () => void };
}

/** One object for all the calls of one reply. */
export interface ToolTurn {
  /** All that the model was offered. */
  readonly tools: readonly Tool[];
  /** One object for all the replies of an `ask`, and which of its attempts this is. */
  readonly ask: object;
  readonly round: number;
}

/** One call of a tool that a model has asked for. To change its arguments, a link passes on `{ ...call, args }`. */
export interface ToolCall extends Caller {
  readonly name: string;
  /** As the tool's schema gives them. */
  readonly args: unknown;
  readonly readOnly: boolean;
  /** @internal */
  readonly tool: Tool;
  /** @internal Those of the `ask` whose model has asked for it. */
  readonly settings: ModelSettings;
  /** @internal The scope that the tool runs in. */
  readonly scope: Scope;
  /** @internal */
  readonly span: OpenSpan;
  /** @internal The arguments as the model wrote them, and as they were read. */
  readonly written: { readonly text: string; readonly args: unknown };
  /** @internal */
  readonly turn: ToolTurn;
  /** @internal */
  readonly idempotencyKey: () => string;
  /** @internal */
  readonly notes: ToolNotes;
}

/**
 * Gives the reply: that of `next`, changed or not, or one of its own. What it throws fails the call. Each `next` is one
 * call with its retries.
 */
export type ModelLink = (call: ModelCall, next: NextModel) => ModelReply | PromiseLike<ModelReply>;
export type NextModel = (call: ModelCall) => Promise<Reply>;

/** Gives the result that the model is told. What it throws is told to the model, as a tool's own error is. */
export type ToolLink = (call: ToolCall, next: NextTool) => unknown;
export type NextTool = (call: ToolCall) => Promise<unknown>;

/** A step on the way to every model call, to every tool call, or to both. */
export interface Link {
  readonly model?: ModelLink;
  readonly tool?: ToolLink;
}

export const callerIn = ({ role, tenant }: Scope): Caller => ({ agent: role?.agent, role: role?.name, tenant });

type Given = Pick<ModelCall, 'messages'> & Partial<ModelCall>;

export function newCall(scope: Scope, model: Model, settings: ModelSettings, given: Given): ModelCall {
  const { temperature, maxTokens, params } = settings;
  const { agent, role, tenant } = callerIn(scope);
  return {
    agent,
    role,
    tenant,
    scope,
    model,
    settings,
    temperature,
    maxTokens,
    params,
    signal: scope.signal,
    operation: 'chat',
    span: undefined as never,
    progress: newProgress(),
    onRejected: [],
    hiddenTools: [],
    ...given,
  };
}

/** The name that the call is billed under. */
export const billedModel = ({ model, params }: ModelCall): string => billedName(model.name, params);

const joinKey = keyMaker();

/** One model, as one key reaches it. What is learnt is kept under this, since a gateway may serve each key otherwise. */
export const routeKey = (call: ModelCall): string =>
  joinKey(providerOf(call.model), call.model.baseURL, billedModel(call), call.model.wire?.account());

export const traitsOf = (call: ModelCall): Traits => call.model.wire?.traits(call) ?? {};
