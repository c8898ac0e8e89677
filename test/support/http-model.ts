import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { OpenAI } from 'openai';
import type { ScriptedModel } from 'spancast/testing';

export interface HttpModel {
  readonly baseURL: string;
  /** `{ client, model }` for `run` or `configure`. */
  readonly settings: { readonly client: OpenAI; readonly model: string };
  /** The variables that point a child process at this server. */
  readonly env: Record<string, string>;
  close(): Promise<void>;
}

type Handler = (body: string, response: ServerResponse, request: IncomingMessage) => unknown;

function handlerFor(model: Pick<ScriptedModel, 'fetch'>): Handler {
  return async (body, response, request) => {
    const reply = await model.fetch(`http://127.0.0.1${request.url}`, { body });
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  };
}

/** Serves a scripted model, or a handler that writes its own bytes, on a loopback port. */
export async function serveModel(source: Pick<ScriptedModel, 'fetch'> | Handler): Promise<HttpModel> {
  const handle = typeof source === 'function' ? source : handlerFor(source);
  // A server that closes an idle connection races the client's next request on it.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    text(request)
      .then((body) => handle(body, response, request))
      .catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const apiKey = 'test-key-0123456789';
  return {
    baseURL,
    settings: { client: new OpenAI({ baseURL, apiKey }), model: 'scripted' },
    env: { OPENAI_BASE_URL: baseURL, OPENAI_API_KEY: apiKey, SPANCAST_MODEL: 'scripted' },
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}

/** One server-sent event of a chat completion stream. */
export function chunk(delta: object, finishReason: string | null = null): string {
  return `data: ${JSON.stringify({ id: 'c', choices: [{ index: 0, delta, finish_reason: finishReason }] })}\n\n`;
}
