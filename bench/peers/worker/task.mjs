// The one task that every contestant is given, and a model that does it in no time.

export const MODEL = 'mock-model';
export const BASE_URL = 'http://127.0.0.1:9/v1';
export const INSTRUCTIONS = 'You classify reviews.';
export const PROMPT = 'Classify this review: the battery lasts all week.';

export const schemaOf = (z) => z.object({ label: z.string(), score: z.number(), tags: z.array(z.string()) });

export const GOOD = JSON.stringify({ label: 'positive', score: 0.9, tags: ['a', 'b'] });

export const model = {
  requests: 0,
  /** Gives a promise that the reply waits for, or nothing. */
  delay: (_body) => undefined,
  content: () => GOOD,

  async fetch(_url, { body }) {
    const id = `reply-${++model.requests}`;
    const waiting = model.delay(body);
    if (waiting) await waiting;
    const message = { role: 'assistant', content: model.content() };
    const choices = [{ index: 0, message, finish_reason: 'stop' }];
    const usage = { prompt_tokens: 40, completion_tokens: 20, total_tokens: 60 };
    const reply = { id, object: 'chat.completion', created: 1, model: MODEL, choices, usage };
    return new Response(JSON.stringify(reply), { headers: { 'content-type': 'application/json' } });
  },
};

/** The three jobs for an SDK that leaves orchestration to plain code. */
export function byHand(call, flow = (work) => work()) {
  return {
    call,
    pipeline: (prompt) => flow(async () => call((await call((await call(prompt)).label)).label)),
    fanOut: (prompts) => flow(() => Promise.all(prompts.map((prompt) => call(prompt)))),
    graph: () => Promise.all([call('wait 100').then(() => call('wait 100')), call('wait 300')]),
  };
}
