// A client inside another library's wrapper, such as Langfuse's or LangSmith's. That sees only calls of `create`.

import { types } from 'node:util';
import type { OpenAI } from 'openai';
import { reportFault } from '../../scope/faults.js';
import { type Fields, fieldsOf } from '../../values/json.js';
import { INSTRUMENTED } from '../direct/intercept.js';
import { signalOf } from '../wire/connection.js';
import { failUnsent } from '../wire/notes.js';
import type { send } from './send.js';

interface Resource {
  create(body: unknown, options: Fields): unknown;
}

function isWatched(resource: Resource | undefined, client: OpenAI): boolean {
  if (!resource) return false;
  // `instrument` gives the resource a `create` of its own too.
  return types.isProxy(resource) || (Object.hasOwn(resource, 'create') && !Object.hasOwn(client, INSTRUMENTED));
}

export const isWrapped = (client: OpenAI): boolean =>
  types.isProxy(client) || typeof client.request !== 'function' || isWatched(client.chat?.completions, client);

/** The client inside a wrapper, whose resources still name it. A property's descriptor passes a proxy's `get`. */
export const unwrapped = (client: OpenAI): OpenAI =>
  (fieldsOf(Object.getOwnPropertyDescriptor(client, 'chat')?.value)._client as OpenAI | undefined) ?? client;

/** What `create` gave, as the body that it was read from. */
function responseOf(result: unknown): Response {
  if (!(Symbol.asyncIterator in Object(result))) {
    return new Response(typeof result === 'string' ? result : JSON.stringify(result));
  }
  const events = (result as AsyncIterable<unknown>)[Symbol.asyncIterator]();
  async function pull(stream: ReadableStreamDefaultController<Uint8Array>): Promise<void> {
    const { done, value } = await events.next();
    if (done) stream.close();
    else stream.enqueue(Buffer.from(`data: ${JSON.stringify(value)}\n\n`));
  }
  const cancel = async (): Promise<void> => void (await events.return?.());
  // A stream that fails drops what it has queued, so it queues nothing.
  return new Response(new ReadableStream({ pull, cancel }, { highWaterMark: 0 }));
}

export const sendThroughWrapper: typeof send = async (client, { path, body, maxRetries, timeout }, connection) => {
  const chat = client.chat?.completions;
  const resource: Resource = path === '/responses' ? client.responses : chat;
  if (isWatched(chat, client) && !isWatched(resource, client)) {
    const message = 'The wrapper around client watches chat.completions alone, so a Responses API call passes it by.';
    reportFault(new Error(`${message} Wrap responses.create too, or set api: 'chat'.`), 'client');
  }
  try {
    return responseOf(await resource.create(body, { maxRetries, timeout, signal: signalOf(connection) }));
  } catch (error) {
    // The client's own errors have a `status` field, and reading a body fails with a cause or a syntax error.
    const fields = fieldsOf(error);
    const wasSent = 'status' in fields || fields.cause || fields.name === 'SyntaxError';
    return failUnsent(error, wasSent ? undefined : 'REQUEST_NOT_SENT');
  }
};
