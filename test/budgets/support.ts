import { afterEach } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { OpenAI } from 'openai';
import { type AskOptions, ask, type BudgetStore, memoryBudgets, type Prompt, role } from 'spancast';
import { reset, type ScriptedModel, type ScriptedRequest, says, scriptedModel } from 'spancast/testing';

afterEach(reset);

export const asker = role({ name: 'asker', instructions: 'Answer.' }, (prompt: Prompt, options?: AskOptions<unknown>) =>
  ask(prompt, options),
);

export const streamer = role({ name: 'streamer', instructions: 'Answer.' }, (prompt: Prompt, options?: AskOptions) =>
  ask.stream(prompt, options),
);

export const limitOf = (request: ScriptedRequest): number | undefined =>
  request.max_completion_tokens ?? request.max_tokens ?? undefined;

export interface Bill {
  tokens: number;
  inFlight: number;
  peak: number;
}

/** A model whose calls cost the same, less what the output limit cuts, and which keeps its own bill. */
export function costing(inputTokens: number, outputTokens: number): ScriptedModel & { bill: Bill } {
  const bill = { tokens: 0, inFlight: 0, peak: 0 };
  const model = scriptedModel(async (request) => {
    bill.tokens += inputTokens + Math.min(outputTokens, limitOf(request) ?? outputTokens);
    bill.peak = Math.max(bill.peak, ++bill.inFlight);
    await tick();
    bill.inFlight -= 1;
    return says('An answer.', { usage: { inputTokens, outputTokens } });
  });
  return Object.assign(model, { bill });
}

/** A real client whose server is `respond`. */
export function serving(
  respond: (request: ScriptedRequest, signal: AbortSignal) => Response | Promise<Response>,
  baseURL = 'http://model.invalid/v1',
): OpenAI {
  const fetch = async (_url: unknown, init?: RequestInit): Promise<Response> =>
    respond(JSON.parse(String(init?.body)), init?.signal as AbortSignal);
  return new OpenAI({ apiKey: 'none', baseURL, fetch });
}

export function completion(usage: unknown, more: object = {}, finish_reason = 'stop'): Response {
  const choices = [{ index: 0, message: { role: 'assistant', content: 'Hello.' }, finish_reason }];
  return Response.json({ id: 'reply', choices, usage, ...more });
}

export const delta = (content: string, finish_reason: string | null = null): object => ({
  choices: [{ index: 0, delta: { content }, finish_reason }],
});

/** A stream of `chunks`. With a signal it then stalls until that aborts. */
export function events(chunks: readonly object[], stallUntil?: AbortSignal): Response {
  const body = new ReadableStream({
    start(controller) {
      for (const chunk of chunks) controller.enqueue(Buffer.from(`data: ${JSON.stringify(chunk)}\n\n`));
      if (stallUntil) stallUntil.addEventListener('abort', () => controller.error(stallUntil.reason));
      else controller.close();
    },
  });
  return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
}

/** A store that answers late, as one on another machine does. */
export function distant(store: BudgetStore = memoryBudgets()): BudgetStore {
  const late = async <T>(step: () => T): Promise<Awaited<T>> => {
    await tick();
    const answer = await step();
    await tick();
    return answer;
  };
  return {
    reserve: (reservation) => late(() => store.reserve(reservation)),
    settle: (reservation, cost) => late(() => store.settle(reservation, cost)),
    read: (account) => late(() => store.read(account)),
    mark: (account, label) => late(() => store.mark(account, label)),
  };
}

export const times = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, i) => make(i));

export async function until(holds: () => unknown): Promise<void> {
  const deadline = performance.now() + 30_000;
  while (!(await holds())) {
    if (performance.now() > deadline) throw new Error(`Never true: ${holds}`);
    await tick();
  }
}
