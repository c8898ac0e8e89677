// The other side of the load test, in a process of its own: a model server and a collector that both misbehave.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { seeded } from '../random.js';

export type CollectorState = 'up' | 'slow' | 'down';

export interface ServerCounts {
  /** Requests by how they were answered. */
  readonly answers: Record<string, number>;
  /** Distinct spans that the collector took. */
  readonly spans: number;
}

const USAGE = { prompt_tokens: 40, completion_tokens: 20, total_tokens: 60 };

const FAULTS = ['429', '500', 'reset', 'stall', 'garbage', 'cut', 'wrong'] as const;
const SHARE_OF_EACH_FAULT = 0.015;

const random = seeded(Number(process.argv[2]));
const answers: Record<string, number> = {};
const spanIds = new Set<string>();
let state: CollectorState = 'up';

interface Request {
  readonly stream?: boolean;
  readonly tools?: unknown[];
  readonly messages: { role: string; content: string }[];
}

function messageFor({ tools, messages }: Request): object {
  const [instructions = '', prompt = ''] = messages.map(({ content }) => content);
  const json = (value: unknown): object => ({ content: JSON.stringify(value) });
  if (tools && messages.at(-1)?.role !== 'tool') {
    return { tool_calls: [{ index: 0, id: 'c1', type: 'function', function: { name: 'lookup', arguments: '{}' } }] };
  }
  if (instructions.startsWith('You supervise')) {
    const done = /<result from="\w+"[^>]*>\n(?!Failed)/.test(prompt);
    return json(
      done ? { action: 'finish', tasks: [] } : { action: 'delegate', tasks: [{ worker: 'search', task: 'Look.' }] },
    );
  }
  if (instructions.startsWith('You review')) return json({ passed: random() < 0.8, comment: 'Say more.' });
  return instructions.startsWith('You classify')
    ? json({ label: random() < 0.8 ? 'yes' : 'no' })
    : { content: 'Fine.' };
}

async function model(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const body: Request = JSON.parse(await text(request));
  const kind = FAULTS[Math.floor(random() / SHARE_OF_EACH_FAULT)] ?? 'ok';
  answers[kind] = (answers[kind] ?? 0) + 1;
  await sleep(random() * 20);
  if (kind === 'stall') return;
  if (kind === 'reset') return void response.destroy();
  if (kind === '429' || kind === '500') {
    return void response.writeHead(Number(kind), { 'retry-after-ms': '5' }).end('{"error":{"message":"busy"}}');
  }
  if (kind === 'garbage') return void response.end('<html>\u0000 Bad gateway');

  const message = { role: 'assistant', ...(kind === 'wrong' ? { content: 'Sorry, I cannot.' } : messageFor(body)) };
  const choice = { index: 0, finish_reason: 'stop', [body.stream ? 'delta' : 'message']: message };
  const whole = JSON.stringify({ choices: [choice], usage: USAGE });
  const bytes = body.stream ? `data: ${whole}\n\ndata: [DONE]\n\n` : whole;
  response.writeHead(200, { 'content-type': body.stream ? 'text/event-stream' : 'application/json' });
  response.end(kind === 'cut' ? bytes.slice(0, 30) : bytes);
}

async function collector(request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (state === 'down') return void request.destroy();
  const body = await text(request);
  if (state === 'slow') await sleep(1500);
  for (const [, id = ''] of body.matchAll(/"spanId":"(\w{16})"/g))
    spanIds.add(Buffer.from(id, 'hex').toString('latin1'));
  response.writeHead(200, { 'content-type': 'application/json' }).end('{}');
}

async function listen(handle: typeof model): Promise<number> {
  const server: Server = createServer((request, response) => handle(request, response).catch(() => response.destroy()));
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 4096 }), 'listening');
  return (server.address() as AddressInfo).port;
}

process.on('message', (next: CollectorState | 'counts') => {
  if (next === 'counts') process.send?.({ answers, spans: spanIds.size } satisfies ServerCounts);
  else state = next;
});
process.on('disconnect', () => process.exit());
process.send?.({ model: await listen(model), collector: await listen(collector) });
