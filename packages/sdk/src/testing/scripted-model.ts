import { OpenAI } from 'openai';
import { openaiModel } from '../clients/openai/model.js';
import { forgetRates } from '../limits/rate.js';
import type { Model } from '../model/model.js';
import type { Message } from '../values/message.js';
import { type Answer, respond } from './completions.js';

/** The body of a chat completions request. */
export type ScriptedRequest = OpenAI.Chat.ChatCompletionCreateParams & { readonly messages: Message[] };

/** Text, an answer made by `says`, `callsTool` or `fails`, or a function of the request that gives one. */
export type ScriptStep =
  string | Answer | ((request: ScriptedRequest) => string | Answer | PromiseLike<string | Answer>);

/** A `Model` that follows a script. Its requests go through a real `OpenAI` client, so that they are worded as in production. */
export interface ScriptedModel extends Model {
  /** A real `OpenAI` client that reaches the script instead of the network. */
  readonly client: OpenAI;
  /** `{ client, model }`, to pass to `run` or `configure`. */
  readonly settings: { readonly client: OpenAI; readonly model: string };
  /** Every request so far, in order of arrival. */
  readonly requests: readonly ScriptedRequest[];
  /** Steps of a list that no request has used. */
  readonly remaining: number;
  /** The script as a `fetch`, for a client or a server of your own. */
  readonly fetch: (url: string | URL | Request, init?: RequestInit) => Promise<Response>;
}

/** Replies with `content`: a string as it is, and anything else as JSON. */
export function says(content: unknown, options: Omit<Answer, 'content' | 'status'> = {}): Answer {
  return { ...options, content: typeof content === 'string' ? content : JSON.stringify(content) };
}

/** Calls a tool. For several at once, give more answers of this kind. */
export function callsTool(name: string, args: unknown = {}, ...others: readonly Answer[]): Answer {
  const call = { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) };
  return { toolCalls: [call, ...others.flatMap((other) => other.toolCalls ?? [])] };
}

/** Refuses the request with an HTTP status. */
export function fails(status: number, options: Pick<Answer, 'content' | 'code' | 'headers' | 'delayMs'> = {}): Answer {
  return { ...options, status };
}

/**
 * A `Model` that follows a script: a list, used one step for each request, or a function that answers them all.
 *
 * Use a function where agents run in parallel, since their order of arrival is not fixed. A request past the end of a
 * list, or one that makes the script throw, is refused with HTTP 400, which is not retried. Streams work with the same
 * steps, and a reply stops at the request's output limit, as a server's does. Its client serves Chat Completions, not
 * the Responses API.
 */
export function scriptedModel(script: readonly ScriptStep[] | Exclude<ScriptStep, string | Answer>): ScriptedModel {
  const requests: ScriptedRequest[] = [];
  const steps = typeof script === 'function' ? [] : [...script];

  async function answerTo(request: ScriptedRequest): Promise<Answer> {
    const step = typeof script === 'function' ? script : steps.shift();
    if (step === undefined) {
      return fails(400, {
        content: `The script has no step for request ${requests.length}. Add one to scriptedModel([…]).`,
      });
    }
    try {
      const answer = typeof step === 'function' ? await step(request) : step;
      return typeof answer === 'string' ? says(answer) : answer;
    } catch (error) {
      return fails(400, { content: `The script threw: ${error}` });
    }
  }

  const fetch: ScriptedModel['fetch'] = async (url, init) => {
    const path = new URL(url instanceof Request ? url.url : url).pathname;
    const request: ScriptedRequest = JSON.parse(String(init?.body ?? '{}'));
    const number = requests.push(request);
    const answer = path.endsWith('/chat/completions')
      ? answerTo(request)
      : Promise.resolve(fails(404, { content: `A scripted model serves chat completions, not ${path}.` }));
    return respond(answer, request, number, init?.signal ?? undefined);
  };

  // All scripted models have one address, and an earlier one's 429 must not slow this one.
  forgetRates();
  const client = new OpenAI({ apiKey: 'none', baseURL: 'http://scripted.invalid/v1', fetch });
  return {
    ...openaiModel(client, 'scripted'),
    client,
    settings: { client, model: 'scripted' },
    requests,
    fetch,
    get remaining() {
      return steps.length;
    },
  };
}
