import type { OpenAI } from 'openai';
import { invalid } from '../errors/expect.js';
import { isFields } from '../values/json.js';
import { instrumentLanguageModel } from './ai-sdk/instrument.js';
import { isLanguageModel, type LanguageModel } from './ai-sdk/language-model.js';
import { instrumentAnthropic } from './anthropic/instrument.js';
import { instrumentProcess } from './http/everywhere.js';
import { type Fetch, meteredFetch } from './http/fetch.js';
import { instrumentOpenAI } from './openai/instrument/index.js';

const OPENAI_KEYS = ['request', 'chat', 'responses', 'embeddings'];

/** An `Anthropic` client, or one of its forms for Bedrock, Vertex AI and Foundry. */
export interface AnthropicClient {
  readonly messages: { create(...args: never[]): unknown };
}

/**
 * Traces, prices and budgets the model calls that the application makes itself, and records those inside a run.
 *
 * | given | covers | gives back |
 * |---|---|---|
 * | nothing | Every client of the process that uses the global `fetch` and, on Node, those made earlier too. | The function that undoes it. |
 * | a `fetch` | Whichever client is given the result. | A new `fetch`. |
 * | an `OpenAI` or `AzureOpenAI` client, of openai 6 or 7 | Its helpers and `withOptions()` too. It may be inside Langfuse's or LangSmith's wrapper. A mock is left alone, with a warning. | The client, changed in place. |
 * | an `Anthropic` client, from 0.101 | `messages` and `beta.messages`, their helpers, and `withOptions()`. Its own spans are switched off. | The client, changed in place. |
 * | a language model of the AI SDK, `ai` 6 or 7 | Any provider, whatever its wire. All that the model does is taken for one call, so a middleware that calls other models goes around the result. | A new model. |
 *
 * A `fetch` covers OpenAI's chat completions, responses and embeddings, Anthropic's messages, Gemini's `generateContent`
 * and embeddings, and the language models of the AI SDK's gateway, on any host, streamed or not. Images and audio are
 * charged where their reply tells the usage: see `unmetered`. Other requests pass untouched, and count in
 * `usage.unmeteredCalls` if they are a model's, such as batches and those that AWS has signed. A call that passes
 * several of these layers, or that `ask` makes, is counted once, and a client's own span of it gets no usage. A role
 * that has started a stream stays open until the reply is whole.
 *
 * `budget`, `rateLimit`, `timeoutMs`, `idleTimeoutMs`, `concurrency`, `cache`, `use` and `signal` apply, and `maxTokens`
 * where the call sets no limit. `client`, `model`, `api`, `fallback`, `temperature` and `params` do not. Nor does the
 * call get a role's instructions, the goal or the history.
 *
 * - **Errors** are the client's own. A spent budget, a missing tenant, a timeout and a cancelled run are a
 *   `SpancastError`, thrown as it is or as the `cause` of the client's error, and no client sends the request again.
 * - **Retries** stay the client's, and each request is a span. An `OpenAI` client's are Spancast's instead, in one
 *   span: attempts come from the request's `maxRetries`, else from `@Retry` or `retry`, else from the client's
 *   `maxRetries`, and an error with HTTP 200 is retried if it may pass.
 * - **A stream** resolves with its first chunk. Its usage is always asked for, but you get OpenAI's chunk of it only
 *   with `include_usage`. It throws where it has no finish reason, and after `idleTimeoutMs` of silence.
 * - **A limit** that a budget lowers takes Anthropic's thinking budget down with it.
 * - **The raw response** has the server's headers, and the same JSON written anew. A cached or replayed one has none
 *   of the server's headers.
 * - **A link** of `use` gets the prompt as chat messages, whatever the client, its tools, and the rest of the request in
 *   `call.params`. One that changes a streamed reply passes on `onText: undefined`, which holds the stream back until
 *   the reply is whole. None can answer for embeddings.
 *
 * Embeddings are metered and recorded like any call. A reply that has no count of tokens is charged an estimate that
 * errs high.
 *
 * Bun and Deno do not tell of the requests that their `fetch` makes. There a client that was made before
 * `instrument()`, and not given to it, is neither traced nor capped. Nor are its calls noticed, where on Node they fail
 * a run under a budget with `UNMETERED_CALL`.
 *
 * ```ts
 * import OpenAI from 'openai';
 * import { instrument, run } from 'spancast';
 *
 * instrument();
 *
 * const openai = new OpenAI();
 * const { usage } = await run(
 *   () => openai.chat.completions.create({ model: 'gpt-4o-mini', messages: [{ role: 'user', content: 'Hello' }] }),
 *   { budget: { usd: 0.05 } },
 * );
 * console.log(usage.calls, 'call,', usage.unmeteredCalls, 'unmetered');
 * ```
 *
 * <!-- output -->
 * ```
 * 1 call, 0 unmetered
 * ```
 */
export function instrument(): () => void;
export function instrument<Client extends OpenAI | AnthropicClient | LanguageModel>(client: Client): Client;
export function instrument(fetch: typeof globalThis.fetch): typeof globalThis.fetch;
export function instrument(...given: unknown[]): unknown {
  const [client] = given;
  if (given.length === 0) return instrumentProcess();
  // A class, or a provider such as the AI SDK's `openai`, is a function too.
  const isFetch = typeof client === 'function' && !('languageModel' in client || 'APIError' in client);
  if (isFetch) return meteredFetch(client as Fetch);
  if (isLanguageModel(client)) return instrumentLanguageModel(client);
  if (isFields(client) && 'messages' in client && 'request' in client) instrumentAnthropic(client);
  else if (isFields(client) && OPENAI_KEYS.some((key) => key in client)) instrumentOpenAI(client as unknown as OpenAI);
  else {
    const wanted =
      "an OpenAI or Anthropic client, as in instrument(new OpenAI()), an AI SDK model, as in instrument(openai('gpt-5-mini')), " +
      'a fetch, or nothing, which covers all other clients';
    // Not the value: a string here is most likely a key, and another client holds one.
    throw invalid('instrument()', 'its argument', wanted, client === undefined ? client : '…');
  }
  return client;
}
