// Ollama answers a prompt that its context cannot hold as if nothing were wrong: it drops turns, or a part of one.
// Its OpenAI routes can neither forbid nor report that, so its own API is asked after each reply that it may concern.

import type { Reply } from '../../model/model.js';
import { onAbort, throwIfAborted } from '../../scope/signals.js';
import { type Fields, fieldsOf, listOf, parseJson, stringOf } from '../../values/json.js';
import { ReplyFault, toModelError } from './failure.js';
import { notesOn } from './notes.js';
import { type Dialect, dialectSigned } from './providers.js';
import { type ReplyReader, textOf } from './reader.js';
import type { WireCall } from './wire-call.js';

/** A request and a reply of fewer bytes fit any context that is of use. */
const SURELY_FITS = 512;
const LEAST_DEFAULT_CONTEXT = 2048;
/** What a chat template may add to the bytes of a request, in tokens. */
const TEMPLATE_TOKENS = 512;
const LISTING_MS = 5000;
const REFUSED_AS_TOO_LONG = /context.(length|size)/i;

async function askOllama(call: WireCall, route: string, body?: Fields): Promise<Fields> {
  const { server, idleTimeoutMs } = call.settings;
  const { signal } = call.request;
  const url = server.baseURL.replace(/(\/v1)?\/*$/, `/api/${route}`);
  const timeout = Math.ceil(body ? (idleTimeoutMs ?? server.timeoutMs) : LISTING_MS);
  const undo: (() => void)[] = [];
  const onClose = (close: () => void): void => {
    undo.push(signal ? onAbort(signal, close) : () => {}, clearTimeout.bind(null, setTimeout(close, timeout)));
  };
  try {
    return fieldsOf(await (await server.request(url, body, { onClose })).json());
  } catch (error) {
    throwIfAborted(signal);
    // A proxy may serve the OpenAI routes alone.
    return { error: fieldsOf(notesOn(error).body).error ?? fieldsOf(error).error ?? 'unknown' };
  } finally {
    for (const one of undo) one();
  }
}

const tagged = (name: unknown): string =>
  String(name)
    .toLowerCase()
    .replace(/:latest$/, '');

async function contextOf(call: WireCall, model: unknown): Promise<number | undefined> {
  const loaded = listOf((await askOllama(call, 'ps')).models).find(({ name }) => tagged(name) === tagged(model));
  return Number(loaded?.context_length) || undefined;
}

function nativeTurn({ role, content, tool_calls, tool_call_id, reasoning }: Fields): Fields {
  const images = listOf(content).flatMap((part) => stringOf(fieldsOf(part.image_url).url).split(';base64,').slice(1));
  const calls = listOf(tool_calls).map(({ id, function: called }) => {
    const { name, arguments: input } = fieldsOf(called);
    return { id, function: { name, arguments: parseJson(stringOf(input)) } };
  });
  return { role, content: textOf(content), images, tool_calls: calls, tool_call_id, thinking: reasoning };
}

/** Sends the prompt for one token, where cutting is forbidden. A prompt that was not cut is in the cache already. */
async function overflows(call: WireCall, { model, messages, tools }: Fields): Promise<boolean | undefined> {
  const body = { model, messages: listOf(messages).map(nativeTurn), tools, options: { num_predict: 1 } };
  const { error } = await askOllama(call, 'chat', { ...body, stream: false, truncate: false });
  return error ? REFUSED_AS_TOO_LONG.test(JSON.stringify(error)) || undefined : false;
}

/** Where Ollama cannot be asked: each word is a token at the least. */
function hasFewerTokensThanWords({ messages }: Fields, inputTokens: number): boolean {
  const texts = listOf(messages).map(({ content }) => textOf(content));
  const words = texts.join(' ').match(/\S+/g)?.length ?? 0;
  return words > LEAST_DEFAULT_CONTEXT && inputTokens < words;
}

export const mayCutPrompts = (dialect: Dialect, { fingerprint = '' }: ReplyReader): boolean =>
  Boolean((dialectSigned(fingerprint) ?? dialect).cutsPrompts);

/** Throws unless the model saw all of the prompt. `body` is the request as Chat Completions word it. */
export async function refuseCutPrompt(call: WireCall, body: Fields, { usage }: Reply): Promise<void> {
  const { inputTokens = 0, outputTokens = 0 } = usage ?? {};
  const bytes = Buffer.byteLength(JSON.stringify([body.messages, body.tools]));
  if (Math.max(bytes, inputTokens) + outputTokens < SURELY_FITS) return;
  const context = await contextOf(call, body.model);
  // A reply that outgrows the context pushes the prompt's start out of it.
  let isCut = context !== undefined && inputTokens + outputTokens > context + 1;
  if (!isCut && bytes + TEMPLATE_TOKENS > (context ?? 0)) {
    const verdict = context === undefined ? undefined : await overflows(call, body);
    isCut = verdict ?? (usage !== undefined && hasFewerTokensThanWords(body, inputTokens));
  }
  if (!isCut) return;
  const size = context === undefined ? '' : ` of ${context} tokens`;
  throw toModelError(new ReplyFault('PROMPT_CUT', `The request and its reply do not fit the context${size}.`), call);
}
