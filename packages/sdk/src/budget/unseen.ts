// Tokens that a server bills though the request does not show them, and its output limit does not bound them.

import { type ModelCall, traitsOf } from '../model/call.js';
import type { Reply, Traits } from '../model/model.js';
import { shared } from '../scope/shared.js';
import type { TokenCounts } from '../scope/usage.js';
import { setBounded } from '../values/bounded-map.js';
import { entryOf } from '../values/collections.js';
import { type Fields, fieldsOf, listOf, stringOf } from '../values/json.js';

/** Kept free, as far as there is room, for input that the server adds and whose size nothing tells. */
const ADDED_INPUT_TOKENS = 100_000;
/** With any of these in a request, the server adds input. */
const ADDS_INPUT = [
  'conversation',
  'prompt',
  'web_search_options',
  'search_parameters',
  'enable_search',
  'plugins',
  'cachedContent',
  'mcp_servers',
  'container',
];
/** A surplus is forgotten after this, so that one odd request cannot shut a small budget for good. */
const SURPLUS_MS = 10 * 60_000;

/** What a server was seen to count beyond a reservation. */
interface Surplus {
  readonly input: number;
  readonly output: number;
  /** Its tokenizer makes more of a text than the margin allows for. */
  readonly miscounted: boolean;
}

const NO_SURPLUS: Surplus = { input: 0, output: 0, miscounted: false };

const memory = shared('unseen tokens', () => ({
  surpluses: new WeakMap<object, Map<string, Surplus & { until: number }>>(),
  /** All the tokens of a response that the server has stored, by its id. */
  responses: new Map<string, number>(),
}));

/** Anthropic's and Gemini's have no `type`. */
const isCallersTool = ({ type, name, functionDeclarations }: Fields): boolean =>
  type ? type === 'function' || type === 'custom' : Boolean(name ?? functionDeclarations);

function addsInput({ params }: ModelCall): boolean {
  return !listOf(params?.tools).every(isCallersTool) || ADDS_INPUT.some((name) => params?.[name]);
}

const surplusKey = (call: ModelCall): string => `${addsInput(call)} ${call.model.name}`;

const sourceOf = ({ model }: ModelCall): object => model.wire?.source ?? model;

export function surplusOf(call: ModelCall): Surplus {
  const surplus = memory.surpluses.get(sourceOf(call))?.get(surplusKey(call));
  return surplus && surplus.until > Date.now() ? surplus : NO_SURPLUS;
}

/** Has the next calls to this model, through this client, reserve what this one used beyond its reservation. */
export function learnSurplus(call: ModelCall, seen: Partial<Surplus>): void {
  const { params } = call;
  const before = surplusOf(call);
  const attaches = call.messages.some(
    ({ content }) => Array.isArray(content) && content.some(({ type }) => type !== 'text'),
  );
  // A large file, image or stored conversation is that request's own.
  const { input = 0, miscounted = false } =
    attaches || params?.previous_response_id || params?.conversation ? {} : seen;
  const surplus = {
    input: Math.max(before.input, input),
    output: Math.max(before.output, seen.output ?? 0),
    miscounted: before.miscounted || miscounted,
    until: Date.now() + SURPLUS_MS,
  };
  const ofSource = entryOf(memory.surpluses, sourceOf(call), () => new Map());
  setBounded(ofSource, surplusKey(call), surplus);
}

const responseKey = ({ model }: ModelCall, id: unknown): string => `${model.baseURL} ${stringOf(id)}`;

/** A later request may name this response as its `previous_response_id`, and so have it all as input. */
export function noteResponse(call: ModelCall, { id }: Reply, usage: TokenCounts): void {
  if (traitsOf(call).api !== 'responses' || !id || call.params?.store === false) return;
  setBounded(memory.responses, responseKey(call, id), usage.inputTokens + usage.outputTokens);
}

export interface Unseen {
  /** Tokens that a call is not sent without. */
  readonly input: number;
  readonly output: number;
  /** Tokens that it takes as far as there is room. */
  readonly spareTokens: number;
  /** Set where the spare ones are reasoning, which this field of the request can cap. Otherwise they are input. */
  readonly cap?: Traits['reasoningCap'];
}

/** The most reasoning that the request's output limit leaves out. */
function uncountedReasoning({ params = {} }: ModelCall, traits: Traits): number {
  const { reasoningBeyondLimit = 0, reasoningCap, api, tokenLimitField } = traits;
  const effort = params.reasoning_effort ?? fieldsOf(params.reasoning).effort;
  if (effort === 'none' || !(params.enable_thinking ?? traits.reasons !== false)) return 0;
  if (!reasoningCap || api !== 'chat') return reasoningBeyondLimit;
  // A direct call keeps the name that it gave its limit.
  const keepsName = params.direct && typeof params.max_tokens === 'number' && !params.max_completion_tokens;
  if (tokenLimitField === 'max_completion_tokens' && !keepsName) return 0;
  return Math.ceil(Number(params[reasoningCap.field])) || reasoningBeyondLimit;
}

export function unseenOf(call: ModelCall, traits: Traits): Unseen {
  const surplus = surplusOf(call);
  if (call.operation !== 'chat') return { input: surplus.input, output: 0, spareTokens: 0 };
  const previous = call.params?.previous_response_id;
  const stored = previous ? memory.responses.get(responseKey(call, previous)) : 0;
  const input = surplus.input + (stored ?? 0);
  const reasoning = uncountedReasoning(call, traits);
  if (reasoning > 0 && traits.reasoningCap && traits.api === 'chat') {
    return { input, output: surplus.output, spareTokens: reasoning, cap: traits.reasoningCap };
  }
  const spareTokens = stored === undefined || addsInput(call) ? ADDED_INPUT_TOKENS : 0;
  return { input, output: Math.max(reasoning, surplus.output), spareTokens };
}
