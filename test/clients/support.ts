import assert from 'node:assert/strict';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { setTimeout } from 'node:timers/promises';
import { OpenAI } from 'openai';
import { ask, role } from 'spancast';
import { until, watch } from '../support/limits.js';

export const KEY = 'sk-test-0123456789abcdef';
let servers = 0;

/** Asks in a role of its own. */
export const asked = (options, prompt = 'Go', tools?) =>
  role({ instructions: 'Help.', tools }, () => ask(prompt, options))();

/** The pieces of a streamed answer, and its result. */
export function streamed(options, prompt = 'Go', tools?) {
  return role({ instructions: 'Help.', tools }, async () => {
    const stream = ask.stream(prompt, options);
    const pieces: string[] = [];
    for await (const piece of stream) pieces.push(piece);
    return { pieces, result: await stream.result };
  })();
}

/**
 * A real client whose requests end in `respond`, never on a network. Each has a URL of its own, so that nothing
 * learnt in one test reaches another. A list is answered in order, and its last entry from then on.
 */
export function serverThat(respond, clientOptions = {}) {
  const requests = [];
  const fetch = async (url, init) => {
    const body = JSON.parse(init.body);
    requests.push(body);
    const step = Array.isArray(respond) ? (respond[requests.length - 1] ?? respond.at(-1)) : respond;
    const answer = typeof step === 'function' ? await step(body, new URL(url), init) : step;
    return answer instanceof Response ? answer : Response.json(answer);
  };
  const client = new OpenAI({ baseURL: `http://127.0.0.1/${++servers}/v1`, apiKey: KEY, ...clientOptions, fetch });
  return { requests, settings: { client, model: 'm' } };
}

export const completion = (message, finish_reason = 'stop', usage?) => ({
  choices: [
    {
      index: 0,
      message: { role: 'assistant', ...(typeof message === 'string' ? { content: message } : message) },
      finish_reason,
    },
  ],
  usage,
});

export const delta = (fields, finish_reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason }] });

export const sseText = (events) =>
  events.map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`).join('');

/** A body that arrives in the given pieces. */
export function inPieces(pieces) {
  const queue = pieces.map((piece) => Buffer.from(piece)).reverse();
  const pull = (controller) => (queue.length > 0 ? controller.enqueue(queue.pop()) : controller.close());
  return new Response(new ReadableStream({ pull }), { headers: { 'content-type': 'text/event-stream' } });
}

export const sse = (events) => inPieces([sseText([...events, '[DONE]'])]);

export const refusal = (status, error, headers?) =>
  Response.json({ error: typeof error === 'string' ? { message: error } : error }, { status, headers });

/** Makes a request over HTTP on a clock that stands until the response's headers have come, and then moves by `ms`. */
export async function afterHeaders(t, ms, request) {
  const heard = t.mock.fn();
  subscribe('undici:request:headers', heard);
  t.after(() => unsubscribe('undici:request:headers', heard));
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const result = request();
  const call = watch(result);
  await until(() => heard.mock.callCount() > 0);
  t.mock.timers.tick(ms);
  await until(() => call.settled);
  t.mock.timers.reset();
  return result;
}

export async function eventually(holds) {
  for (let tries = 0; !(await holds()); tries++) {
    assert.ok(tries < 2000, `never came true: ${holds}`);
    await setTimeout(10);
  }
}
