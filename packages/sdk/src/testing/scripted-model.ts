import type { Answer } from '../clients/openai/scripted/completions.js';
import { type ScriptedRequest, type ScriptedServer, scriptedServer } from '../clients/openai/scripted/server.js';
import { forgetRates } from '../limits/rate.js';

/** Text, an answer made by `says`, `callsTool` or `fails`, or a function of the request that gives one. */
export type ScriptStep =
  string | Answer | ((request: ScriptedRequest) => string | Answer | PromiseLike<string | Answer>);

/** A `Model` that follows a script. Its requests go through a real `OpenAI` client, so that they are worded as in production. */
export interface ScriptedModel extends ScriptedServer {
  /** Steps of a list that no request has used. */
  readonly remaining: number;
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
  const steps = typeof script === 'function' ? [] : [...script];

  async function answerTo(request: ScriptedRequest, number: number): Promise<Answer> {
    const step = typeof script === 'function' ? script : steps.shift();
    if (step === undefined) {
      return fails(400, {
        content: `The script has no step for request ${number}. Add one to scriptedModel([…]).`,
      });
    }
    try {
      const answer = typeof step === 'function' ? await step(request) : step;
      return typeof answer === 'string' ? says(answer) : answer;
    } catch (error) {
      return fails(400, { content: `The script threw: ${error}` });
    }
  }

  // All scripted models have one address, and an earlier one's 429 must not slow this one.
  forgetRates();
  return {
    ...scriptedServer(answerTo),
    get remaining() {
      return steps.length;
    },
  };
}
