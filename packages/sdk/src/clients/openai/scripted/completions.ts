// Writes a scripted answer as a server would: one JSON body, or a stream of events.

import { setTimeout as sleep } from 'node:timers/promises';
import type { OpenAI } from 'openai';
import type { FinishReason } from '../../../model/model.js';
import { completeReply } from '../../../model/model.js';
import { unlessAborted } from '../../../scope/signals.js';
import { completionOf } from '../completion.js';

/** A scripted reply, as `says`, `callsTool` and `fails` make one. */
export interface Answer {
  /** The reply's text or, with `status`, the error's message. */
  readonly content?: string;
  readonly toolCalls?: readonly { readonly name: string; readonly arguments: string }[];
  readonly finishReason?: string;
  /** Default: a token for every four characters. */
  readonly usage?: { readonly inputTokens: number; readonly outputTokens: number };
  /** How long the reply takes. */
  readonly delayMs?: number;
  /** An HTTP status, which makes the answer an error. */
  readonly status?: number;
  /** The provider's error code, such as `insufficient_quota`. */
  readonly code?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

type Request = OpenAI.Chat.ChatCompletionCreateParams;

const tokensIn = (text: string): number => Math.ceil(text.length / 4);

/** A server stops at the output limit, and a script that ignored it would seem to break budgets. */
function withinLimit(answer: Answer, request: Request): Required<Pick<Answer, 'usage'>> & Answer {
  const { content = '', toolCalls } = answer;
  const usage = answer.usage ?? {
    inputTokens: tokensIn(JSON.stringify([request.messages, request.tools ?? ''])),
    outputTokens: tokensIn(content + (toolCalls ? JSON.stringify(toolCalls) : '')),
  };
  const limit = request.max_completion_tokens ?? request.max_tokens ?? usage.outputTokens;
  if (usage.outputTokens <= limit) return { ...answer, usage };
  const kept = content.slice(0, Math.floor((content.length * limit) / usage.outputTokens));
  return { ...answer, content: kept, finishReason: 'length', usage: { ...usage, outputTokens: limit } };
}

function completion(given: Answer, request: Request, number: number): Response {
  const { content: text, toolCalls = [], finishReason, usage, headers } = withinLimit(given, request);
  const calls = toolCalls.map((call, index) => ({ id: `call_${number}_${index}`, ...call }));
  const plain = completeReply({ id: `scripted-${number}`, text, toolCalls: calls }, 'The script');
  // A script may say whatever a server might.
  const reply = { ...plain, finishReason: (finishReason ?? plain.finishReason) as FinishReason, usage };
  const raw = completionOf(reply, request.model, Boolean(request.stream), request.stream_options?.include_usage);
  if ('body' in raw) return Response.json(raw.body, { headers });
  const events = raw.events.map((event) => `data: ${JSON.stringify(event)}\n\n`);
  return new Response(`${events.join('')}data: [DONE]\n\n`, {
    headers: { 'content-type': 'text/event-stream', ...headers },
  });
}

export async function respond(
  pending: Promise<Answer>,
  request: Request,
  number: number,
  signal?: AbortSignal,
): Promise<Response> {
  const answer = await unlessAborted(pending, signal);
  if (answer.delayMs) await sleep(answer.delayMs, undefined, { signal });
  const { status, code, headers, content = `Scripted failure ${status}` } = answer;
  if (status === undefined) return completion(answer, request, number);
  return Response.json(
    { error: { message: content, type: code ?? 'scripted_error', code: code ?? null } },
    { status, headers },
  );
}
