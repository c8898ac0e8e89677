// What Spancast needs of a model, whoever serves it. The turns are those of values/message.ts.

import { invalid } from '../errors/expect.js';
import type { TokenCounts } from '../scope/usage.js';
import { fieldsOf, isFields } from '../values/json.js';
import type { Message } from '../values/message.js';
import type { JsonSchema } from '../values/schema.js';

/** A JSON Schema that a model is to follow. It has an object at its root. */
export interface ModelSchema {
  readonly schema: JsonSchema;
  /** The same for a provider's strict mode. Undefined where it cannot be put that way. */
  readonly strict: JsonSchema | undefined;
  /** The schema in words, for the instructions of a model that takes none of its own. */
  instruction(hasTools?: boolean): string;
}

export interface ToolDefinition {
  readonly name: string;
  readonly description: string;
  readonly input: ModelSchema;
}

/** What a model is asked. */
export interface ModelRequest {
  /** The system turn, the history, the prompt, and the tool calls and results so far. */
  readonly messages: readonly Message[];
  /** The tools that the model may ask for. Spancast runs them, and asks again with their results. */
  readonly tools?: readonly ToolDefinition[];
  /** Set where the reply's text must be JSON of this shape. */
  readonly output?: ModelSchema;
  readonly temperature?: number;
  /** A budget has reserved no more output than this, so it must reach the provider. */
  readonly maxTokens?: number;
  /** The `params` setting: fields for the provider's own request. */
  readonly params?: Readonly<Record<string, unknown>>;
  /** Aborted when the reply is no longer wanted. Give it to your `fetch`. */
  readonly signal?: AbortSignal;
  /**
   * Set where someone reads the text as it comes. A model that cannot stream need not call it. A link that changes the
   * reply passes on `onText: undefined`, and the reader then gets the link's own text in one piece.
   */
  readonly onText?: (delta: string) => void;
  /** @internal The tools have been used and the answer failed its schema, so `output` now matters more than they do. */
  readonly answerOnly?: boolean;
}

/** A model's wish to call a tool. */
export interface ToolRequest {
  readonly id: string;
  readonly name: string;
  /** JSON as the model wrote it, or `{}` if it wrote none. */
  readonly arguments: string;
}

export type FinishReason = 'stop' | 'tool_calls' | 'length' | 'content_filter' | 'refusal';

/** A whole reply. It is plain JSON, so that it can be cached and recorded. */
export interface Reply {
  /** The answer without reasoning or, for a refusal, its words. */
  readonly text: string;
  readonly toolCalls: readonly ToolRequest[];
  /** Default: `tool_calls` if there are any, else `stop`. */
  readonly finishReason: FinishReason;
  /** The turn to send back with the tools' results, where it has fields of the provider's own. */
  readonly message: Message;
  /** Whole numbers. Without it, the call is charged an estimate that errs high. */
  readonly usage?: TokenCounts;
  readonly id?: string;
  /** The model that answered, where the provider names one. */
  readonly model?: string;
  /** The tier that served it, such as `flex` or `priority`, where the provider names one. */
  readonly serviceTier?: string;
  /** What the provider says that it charged, in US dollars. It counts in place of the price list. */
  readonly usd?: number;
  /** @internal Of an instrumented client's own call: the server's body, or the events of its stream. */
  readonly raw?: RawReply;
}

export type RawReply = { readonly body: unknown } | { readonly events: readonly unknown[] };

/** What a model or a link gives. Text alone is enough. */
export type ModelReply = Partial<Reply>;

/** What a budget must know of a model to bound a call. */
export interface Traits {
  readonly api?: 'chat' | 'responses';
  readonly tokenLimitField?: 'max_tokens' | 'max_completion_tokens';
  /** The most that the model writes when it is sent no limit. */
  readonly maxOutput?: number;
  /** False for a model that is known not to reason, unless it is asked to. */
  readonly reasons?: false;
  /** The model's own tokenizer, where it is one that is at hand. */
  readonly encoding?: 'o200k' | 'cl100k';
  /** True where its vocabulary is known to cover scripts other than Latin. */
  readonly multilingual?: true;
  /** The most tokens that an image can take, whatever its size. */
  readonly imageTokens?: number;
  /** The same with `detail: 'low'`, where that is less. */
  readonly lowImageTokens?: number;
  /** Set where an image is never enlarged, and takes at most `tokens` for each square of `pixels` a side. */
  readonly imagePatch?: { readonly pixels: number; readonly tokens: number };
  /** Set where the token limit leaves reasoning out: the most of it to reckon with. */
  readonly reasoningBeyondLimit?: number;
  /**
   * The field that caps such reasoning, and the highest value of it that all models take. A server that has one counts
   * reasoning in `max_completion_tokens`, for the models that are sent that.
   */
  readonly reasoningCap?: { readonly field: string; readonly highest: number };
}

/** A model. Give one as the `model` setting, and its calls get spans, budgets, retries, replay and tools. */
export interface Model {
  /** It names the spans, and finds the price. */
  readonly name: string;
  /** For `gen_ai.provider.name`. Default `custom`. */
  readonly provider?: string;
  /** Where the prompts go. It stands on the spans, and an inferred goal goes only where it has been before. */
  readonly baseURL?: string;
  /**
   * Makes one request. An error is classed as a `ModelError` says, by its `status`, `code`, `message` and `cause`, and a
   * retry waits for its `retryAfterMs` or `headers`. A refusal or a connection that was never made costs nothing. An
   * error that tells nothing is a `SERVER_ERROR`, and is charged.
   */
  generate(request: ModelRequest): PromiseLike<ModelReply> | ModelReply;
  /** @internal Set by Spancast's own clients, which also watch their requests and word their errors themselves. */
  readonly wire?: Wire;
}

export interface Wire {
  generate(request: ModelRequest): Promise<Reply>;
  /** The client behind it, which several models may share. */
  readonly source: object;
  /** The keys that it sends, to be kept out of what is recorded. */
  keys(): readonly string[];
  /** Equal for clients that sign in alike. */
  account(): string;
  traits(request: ModelRequest): Traits;
  learnMaxOutput(request: ModelRequest, maxOutput: number): void;
  /** Another model of the same client, where that can be had. */
  named?(name: string): Model | undefined;
  /** Holds its client's error classes by name, for a replay. */
  readonly errorClasses?: object;
}

export const isModel = (model: Model): boolean =>
  typeof model?.generate === 'function' && typeof model.name === 'string' && model.name !== '';

const FINISH_REASONS: readonly FinishReason[] = ['stop', 'tool_calls', 'length', 'content_filter', 'refusal'];

function checkUsage(usage: TokenCounts | undefined, owner: string): void {
  if (usage === undefined) return;
  const { inputTokens, outputTokens, ...parts } = fieldsOf(usage);
  const counts = [inputTokens, outputTokens, ...Object.values(parts).filter((part) => part !== undefined)];
  if (counts.every((count) => Number.isSafeInteger(count) && (count as number) >= 0)) return;
  throw invalid(owner, 'usage', '{ inputTokens, outputTokens }, in whole numbers from 0, or left out', usage);
}

function turnOf(text: string, toolCalls: readonly ToolRequest[]): Message {
  const calls = toolCalls.map(({ id, ...call }) => ({ id, type: 'function' as const, function: call }));
  return { role: 'assistant', content: text, ...(calls.length > 0 && { tool_calls: calls }) };
}

/** A tool that needs no arguments is often called with none. */
export const argumentsOf = (written: string): string => (/^\s*(null)?$/.test(written) ? '{}' : written);

function completeCalls(toolCalls: readonly ToolRequest[], owner: string): readonly ToolRequest[] {
  if (!Array.isArray(toolCalls)) throw invalid(owner, 'toolCalls', 'a list of { id, name, arguments }', toolCalls);
  return toolCalls.map((call, index) => {
    const wrong = (['id', 'name', 'arguments'] as const).find((key) => typeof call?.[key] !== 'string');
    if (!wrong) return { ...call, arguments: argumentsOf(call.arguments) };
    const wanted = wrong === 'arguments' ? 'a string of JSON' : 'a string';
    throw invalid(owner, `toolCalls[${index}].${wrong}`, wanted, call?.[wrong]);
  });
}

/** `given` with its defaults. `owner` names who gave it, for the error about one that is no reply. */
export function completeReply(given: ModelReply, owner: string): Reply {
  const { text = '', toolCalls: calls = [] } = fieldsOf(given) as ModelReply;
  if (!isFields(given) || !['text', 'toolCalls', 'finishReason'].some((key) => key in given)) {
    throw invalid(owner, 'the reply', 'an object with `text` or `toolCalls`', given);
  }
  if (typeof text !== 'string') throw invalid(owner, 'text', 'a string', text);
  const toolCalls = completeCalls(calls, owner);
  const { finishReason = toolCalls.length > 0 ? 'tool_calls' : 'stop', message = turnOf(text, toolCalls) } =
    given as ModelReply;
  if (!FINISH_REASONS.includes(finishReason))
    throw invalid(owner, 'finishReason', `one of ${FINISH_REASONS.join(', ')}`, finishReason);
  checkUsage((given as ModelReply).usage, owner);
  return { ...given, text, toolCalls, finishReason, message };
}

/** `params` go into the request as they are, so a model named there is the one that answers. */
export const billedName = (name: string, params: ModelRequest['params']): string =>
  typeof params?.model === 'string' ? params.model : name;

export const providerOf = (model: Pick<Model, 'provider'>): string => model.provider ?? 'custom';

/** The fields of `params` that limit the output. */
export const LIMIT_PARAMS = ['max_tokens', 'max_completion_tokens', 'max_output_tokens', 'n_predict'];
