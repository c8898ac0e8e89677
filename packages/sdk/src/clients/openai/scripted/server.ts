// A real `openai` client whose requests reach a function instead of the network.
import { OpenAI } from 'openai';
import type { Model } from '../../../model/model.js';
import type { Message } from '../../../values/message.js';
import { openaiModel } from '../model.js';
import { type Answer, respond } from './completions.js';

/** The body of a chat completions request. */
export type ScriptedRequest = OpenAI.Chat.ChatCompletionCreateParams & { readonly messages: Message[] };

export interface ScriptedServer extends Model {
  /** A real `OpenAI` client that reaches the script instead of the network. */
  readonly client: OpenAI;
  /** `{ client, model }`, to pass to `run` or `configure`. */
  readonly settings: { readonly client: OpenAI; readonly model: string };
  /** Every request so far, in order of arrival. */
  readonly requests: readonly ScriptedRequest[];
  /** The script as a `fetch`, for a client or a server of your own. */
  readonly fetch: (url: string | URL | Request, init?: RequestInit) => Promise<Response>;
}

export function scriptedServer(
  answerTo: (request: ScriptedRequest, number: number) => Promise<Answer>,
): ScriptedServer {
  const requests: ScriptedRequest[] = [];
  const fetch: ScriptedServer['fetch'] = async (url, init) => {
    const path = new URL(url instanceof Request ? url.url : url).pathname;
    const request: ScriptedRequest = JSON.parse(String(init?.body ?? '{}'));
    const number = requests.push(request);
    const answer = path.endsWith('/chat/completions')
      ? answerTo(request, number)
      : Promise.resolve({ status: 404, content: `A scripted model serves chat completions, not ${path}.` });
    return respond(answer, request, number, init?.signal ?? undefined);
  };
  const client = new OpenAI({ apiKey: 'none', baseURL: 'http://scripted.invalid/v1', fetch });
  return { ...openaiModel(client, 'scripted'), client, settings: { client, model: 'scripted' }, requests, fetch };
}
