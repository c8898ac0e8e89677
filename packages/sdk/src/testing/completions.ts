// Writes a scripted answer as a server would: one JSON body, or a stream of events.
import { setTimeout as sleep } from 'node:timers/promises';
import type { OpenAI } from 'openai';

export interface Answer {
  /** The reply's text or, with `status`, the error's message. */
  readonly content?: string;
  readonly toolCalls?: readonly { readonly name: string; readonly arguments: string }[];
  readonly finishReason?: string;
  /** Default: a token for every four characters. */
  readonly usage?: { readonly inputTokens: number; readonly outputTokens: number };
  readonly delayMs?: number;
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
  const { content, toolCalls, finishReason, usage: counts, headers } = withinLimit(given, request);
  const head = { id: `scripted-${number}`, created: 0, model: request.model };
  const calls = toolCalls?.map((call, index) => ({
    index,
    id: `call_${number}_${index}`,
    type: 'function',
    function: call,
  }));
  const finish_reason = finishReason ?? (calls ? 'tool_calls' : 'stop');
  const { inputTokens, outputTokens } = counts;
  const usage = {
    prompt_tokens: inputTokens,
    completion_tokens: outputTokens,
    total_tokens: inputTokens + outputTokens,
  };
  if (!request.stream) {
    const message = { role: 'assistant', content: content ?? null, tool_calls: calls };
    return Response.json(
      { ...head, object: 'chat.completion', choices: [{ index: 0, message, finish_reason }], usage },
      { headers },
    );
  }
  const words = content?.match(/\s*\S+\s*|\s+/g) ?? [];
  const deltas = [
    { role: 'assistant' },
    ...words.map((word) => ({ content: word })),
    ...(calls ? [{ tool_calls: calls }] : []),
  ];
  const chunks = [
    ...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    ...(request.stream_options?.include_usage ? [{ choices: [], usage }] : []),
  ];
  const events = chunks.map(
    (chunk) => `data: ${JSON.stringify({ ...head, object: 'chat.completion.chunk', ...chunk })}\n\n`,
  );
  return new Response(`${events.join('')}data: [DONE]\n\n`, {
    headers: { 'content-type': 'text/event-stream', ...headers },
  });
}

function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) reject(signal.reason);
    signal?.addEventListener('abort', () => reject(signal.reason), { once: true });
    work.then(resolve, reject);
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
