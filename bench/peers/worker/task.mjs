// The tasks that every contestant is given, and a model that does them in no time.

export const MODEL = 'mock-model';
export const BASE_URL = 'http://127.0.0.1:9/v1';
export const INSTRUCTIONS = 'You classify reviews.';
export const PROMPT = 'Classify this review: the battery lasts all week.';

export const schemaOf = (z) => z.object({ label: z.string(), score: z.number(), tags: z.array(z.string()) });

export const GOOD = JSON.stringify({ label: 'positive', score: 0.9, tags: ['a', 'b'] });

/** Model calls in the tool loop. All but the last call the tool. */
export const STEPS = 8;

export const lookUp = {
  name: 'lookUp',
  description: 'Gives a product by its id.',
  inputOf: (z) => z.object({ id: z.string() }),
  calls: 0,
  execute({ id }) {
    lookUp.calls++;
    return { id, name: `Product ${id}`, inStock: true, price: 19.5 };
  },
};

const USAGE = { prompt_tokens: 40, completion_tokens: 20, total_tokens: 60 };

const json = (body) => new Response(JSON.stringify(body), { headers: { 'content-type': 'application/json' } });

export function completion(id, fields, finish_reason = 'stop') {
  const choices = [{ index: 0, message: { role: 'assistant', ...fields }, finish_reason }];
  return json({ id, object: 'chat.completion', created: 1, model: MODEL, choices, usage: USAGE });
}

export function anthropicMessage(id, text) {
  const ending = { stop_reason: 'end_turn', stop_sequence: null, usage: { input_tokens: 40, output_tokens: 20 } };
  return json({ id, type: 'message', role: 'assistant', model: MODEL, content: [{ type: 'text', text }], ...ending });
}

/** Gives what makes the response. Each event is a read of its own, as when it comes at a model's pace. */
export function streamOf(words) {
  const head = { id: 'reply', object: 'chat.completion.chunk', created: 1, model: MODEL };
  const chunk = (delta, finish_reason = null) => ({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  const chunks = [
    ...words.map((content, index) => chunk(index === 0 ? { role: 'assistant', content } : { content })),
    chunk({}, 'stop'),
    { ...head, choices: [], usage: USAGE },
  ];
  const encoder = new TextEncoder();
  const events = [...chunks.map((one) => JSON.stringify(one)), '[DONE]'].map((data) =>
    encoder.encode(`data: ${data}\n\n`),
  );
  return () => {
    let next = 0;
    const pull = (body) => (next < events.length ? body.enqueue(events[next++]) : body.close());
    return new Response(new ReadableStream({ pull }), { headers: { 'content-type': 'text/event-stream' } });
  };
}

export const model = {
  requests: 0,
  /** The body of the latest request. */
  asked: '',
  /** Gives a promise that the reply waits for, or nothing. */
  delay: (_body) => undefined,
  respond: (id) => completion(id, { content: GOOD }),

  async fetch(_url, { body }) {
    const id = `reply-${++model.requests}`;
    model.asked = body;
    const waiting = model.delay(body);
    if (waiting) await waiting;
    return model.respond(id);
  },
};

/** The options of a client that reaches `model`. The key is no placeholder, so that keeping it out of spans has its cost. */
export const SERVER = { baseURL: BASE_URL, apiKey: 'bench-0123456789abcdef', fetch: model.fetch };

/** The three jobs for an SDK that leaves orchestration to plain code. */
export function byHand(call, flow = (work) => work()) {
  return {
    call,
    pipeline: (prompt) => flow(async () => call((await call((await call(prompt)).label)).label)),
    fanOut: (prompts) => flow(() => Promise.all(prompts.map((prompt) => call(prompt)))),
    graph: () => Promise.all([call('wait 100').then(() => call('wait 100')), call('wait 300')]),
  };
}
