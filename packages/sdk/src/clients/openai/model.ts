// The `openai` client as a `Model`.

import type { OpenAI } from 'openai';
import { invalid } from '../../errors/expect.js';
import type { Check, Feature } from '../../model/feature.js';
import type { Model, Reply } from '../../model/model.js';
import type { ModelSettings } from '../../model/settings.js';
import { config } from '../../scope/config.js';
import { shared } from '../../scope/shared.js';
import { defaultKeys } from '../../telemetry/content.js';
import { keyMaker, setBounded } from '../../values/bounded-map.js';
import type { Fields } from '../../values/json.js';
import { exchange } from '../wire/exchange.js';
import { remember, sendAndLearn } from '../wire/lessons.js';
import { wireModel } from '../wire/model.js';
import { mayCutPrompts, refuseCutPrompt } from '../wire/ollama.js';
import { type Dialect, dialectNamed, rowOf } from '../wire/providers.js';
import { type ReplyReader, textOf } from '../wire/reader.js';
import type { WireCall } from '../wire/wire-call.js';
import { afterLoneClose } from './answer.js';
import { ChatReader } from './chat-reply.js';
import { checkBaseURL, environment, serverOf } from './client.js';
import { chatBody, responsesBody } from './request.js';
import { ResponsesReader } from './responses-reply.js';
import { send } from './send.js';
import { isWrapped, sendThroughWrapper } from './wrapper.js';

export interface OpenAISettings {
  /**
   * An `OpenAI` instance, for any compatible server. Default: one made from `OPENAI_API_KEY` and `OPENAI_BASE_URL`. It
   * is not changed, and its own retries are not used. A subclass that overrides `request` reads error bodies itself,
   * bounded only by `idleTimeoutMs`.
   *
   * A client inside a wrapper, such as Langfuse's `observeOpenAI`, LangSmith's `wrapOpenAI` or a `Proxy`, is called
   * through `create`, so the wrapper sees each request. The client then reads the bodies itself, with no size limit, and
   * keeps of an error's body only its `error` field.
   *
   * A server is known by its host, and Ollama by its port. Spans name any other `openai_compatible`.
   * - OpenAI and Azure get `max_completion_tokens`, a strict `json_schema` and strict tools. The others get
   *   `max_tokens`, as does DashScope before Qwen3.5 Plus, Flash and Max. A limit in `params` cannot raise `maxTokens`.
   * - A schema goes to Gemini as `json_schema`, to DeepSeek as JSON mode and in the prompt, to Anthropic in the prompt
   *   alone, and to the rest as `json_schema` and in the prompt.
   * - `reasoning_content`, `reasoning_details` and Gemini's thought signatures are sent back with tool results.
   * - Where the limit leaves reasoning out, a budget reserves that apart, unless the model does not reason or is told
   *   not to. For Grok that is 128,000 tokens, and the call is refused with less room. On DashScope it is your
   *   `thinking_budget`, else 131,072, and with less room `thinking_budget` is sent, cut to fit.
   *
   * A request that is refused for its wording is reworded, up to 8 times, without using an attempt. The refusal must
   * name what it refuses. What works is remembered for 1,000 pairs of model and key, and the span gets a
   * `spancast.request_adapted` event with one of these as `spancast.adaptation`:
   * - `format_json_object`, `format_prompt`: a weaker format, for that schema alone if the server blames the schema.
   * - `no_format_with_tools`, `loose_tools`: the schema goes in the prompt, or the tools are not strict.
   * - `max_tokens`, `max_completion_tokens`: the limit's other name.
   * - `no_token_limit`, `lower_token_limit`: a limit that a budget chose is left out or, if it was refused for credit
   *   or a rate limit, is 4,096 for that request. Any limit is lowered to what the server says that there is room for.
   * - `plain_call_ids`, `alternating_turns`, `no_empty_text`, `no_null_text`: earlier turns get the ids, the order or
   *   the content that the server asks for. These four serve any `Model`.
   * - `no_temperature` and so on: `temperature`, `top_p`, a penalty, `stream_options` or `include` is left out.
   * - `reasoning_sent_back`, `signatures_sent_back`, `plain_turns`: reasoning is added to earlier turns, or removed.
   * - `responses_api`: the Responses API, if `api` is not set.
   *
   * Ollama drops what its context cannot hold and answers all the same. So after a reply it is asked for its context's
   * size and, if the request has more bytes than that, for one token with cutting forbidden. A prompt that was cut
   * throws `CONTEXT_TOO_LONG`, in a stream after its text. Where only its `/v1` routes can be reached, a cut shows only
   * if it leaves fewer tokens than the prompt has words.
   *
   * Reasoning in `<think>` and similar tags at the start of a reply is removed, streamed or not. Where the server's
   * template opens the tag, a stream waits for its end: for DeepSeek-R1, QwQ and Qwen3 Thinking, and for any other
   * model once one reply has shown it.
   *
   * The default `idleTimeoutMs` is the client's `timeout` (10 minutes) until the first output, and 2 minutes between
   * chunks. Keep-alive comments count as silence, and a reply that is not streamed must arrive whole within the limit.
   * A finished stream waits 5 s for its usage. A request that is given up on has its connection closed.
   */
  client?: OpenAI;
  /**
   * The wire format. Default `chat`, unless the model takes the request only through the Responses API, as OpenAI's do
   * with tools from GPT-5.4. Requests to that have `store: false`, and encrypted reasoning travels with the tool calls.
   * `reasoning_effort`, `verbosity` and `tool_choice` in `params` may keep their Chat Completions form.
   */
  api?: 'chat' | 'responses';
}

declare module '../../model/settings.js' {
  interface ClientSettings extends OpenAISettings {}
}

type Api = OpenAISettings['api'];

function checkClient(client: OpenAI, owner: string): void {
  const canSend = typeof client?.request === 'function' || typeof client?.chat?.completions?.create === 'function';
  if (!canSend || typeof client.baseURL !== 'string') {
    // A string here is most likely a key, so it is not shown.
    const shown = typeof client === 'string' ? '…' : client;
    throw invalid(owner, 'client', 'an OpenAI instance, as in new OpenAI({ baseURL, apiKey })', shown);
  }
  checkBaseURL(client.baseURL, 'The baseURL of client');
}

function checkApi(api: Api, owner: string): void {
  if (api !== 'chat' && api !== 'responses') throw invalid(owner, 'api', "'chat' or 'responses'", api);
}

const WIRES = {
  chat: { path: '/chat/completions', bodyOf: chatBody, Reader: ChatReader },
  responses: { path: '/responses', bodyOf: responsesBody, Reader: ResponsesReader },
};

/** Learns from a reply whether its prompt had opened `<think>`. Only a whole stream of text shows that it had not. */
function noteThinking(call: WireCall, { opensThink = false }: Dialect, reply: Reply): Reply {
  const { message, finishReason } = reply;
  const opened = afterLoneClose(textOf(message.content)) !== undefined;
  const isPlain = call.onText && !call.request.output && finishReason === 'stop';
  if (opened !== opensThink && (opened || isPlain)) remember(call, [{ name: 'think', change: { opensThink: opened } }]);
  return reply;
}

function sendRequest(client: OpenAI, call: WireCall): Promise<Reply> {
  const bodyIn = (dialect: Dialect): Fields => {
    const body = WIRES[dialect.api].bodyOf(call, dialect);
    for (const field of dialect.omit) delete body[field];
    return call.onText ? { ...body, stream: true } : body;
  };
  return sendAndLearn(call, bodyIn, (body, dialect) => {
    const { path, Reader } = WIRES[dialect.api];
    const { progress, onText, request } = call;
    const reader: ReplyReader = new Reader({ progress, onText, request, opensThink: dialect.opensThink });
    const post = isWrapped(client) ? sendThroughWrapper : send;
    const replied = exchange(call, reader, (connection, timeout) =>
      post(client, { method: 'post', path, body, maxRetries: 0, timeout }, connection),
    );
    return replied.then((reply) => {
      const taken = (): Reply => noteThinking(call, dialect, reply);
      return mayCutPrompts(dialect, reader)
        ? refuseCutPrompt(call, chatBody(call, dialect), reply).then(taken)
        : taken();
    });
  });
}

export function openaiModel(client: OpenAI | undefined, name: string, api?: Api): Model {
  const named = (other: string): Model | undefined => modelFor(other, { client, api });
  if (client) {
    const model = wireModel({ server: serverOf(client), name, api, named, send: (call) => sendRequest(client, call) });
    // The model is kept, and its client's address may be changed.
    return Object.defineProperties(model, {
      provider: { get: () => rowOf(client).name },
      baseURL: { get: () => client.baseURL },
    });
  }
  const server = environment();
  return wireModel({
    server,
    name,
    api,
    named,
    send: (call) => server.client().then((made) => sendRequest(made, call)),
  });
}

// Circuit breakers and what budgets learn are kept by model, so one client and name must give one.
const models = shared('openai models', () => new WeakMap<object, Map<string, Model>>());
const keyOf = keyMaker();

function modelFor(name: unknown, { client, api }: ModelSettings): Model | undefined {
  if (typeof name !== 'string') return undefined;
  const source = client ?? environment();
  const key = keyOf(api, name);
  const known = models.get(source)?.get(key);
  if (known) return known;
  if (client) checkClient(client, 'The model settings');
  const model = openaiModel(client, name, api);
  models.set(source, setBounded(models.get(source) ?? new Map(), key, model));
  return model;
}

defaultKeys.get = () => [config().client?.apiKey, process.env.OPENAI_API_KEY];

// `@Agent` and `@Role` take a function that gives the client, which is checked at its first use.
const checkGiven: Check = (client: OpenAI, owner) => {
  if (typeof client !== 'function') checkClient(client, owner);
};

export const openaiClient: Feature = {
  options: { setting: { client: checkGiven, api: checkApi } },
  modelFor,
  traitsNamed: dialectNamed,
};
