// The model server. It misbehaves, and bills every request that it has worked on, whether or not the reply arrives.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { seeded } from '../../random.js';
import { canariesIn } from '../plan.js';
import { anthropicReply, openaiReply } from './dialects.js';
import { type ChatRequest, script } from './script.js';
import { Audit, Tally } from './tally.js';

export const MODEL_FAULTS = ['429', '500', 'web page', 'reset', 'stall', 'cut', 'prose'] as const;
const UNBILLED: readonly string[] = MODEL_FAULTS.slice(0, 3);
const SHARE_OF_EACH_FAULT = 0.01;
const MAX_DELAY_MS = 20;
const CHARACTERS_A_TOKEN = 4;

export class ModelLedger {
  /** Requests by how they were answered. */
  readonly answers = new Tally();
  readonly tokensByTenant = new Tally();
  /** The tokens of the items of each `fanout` job. */
  readonly tokensByJob = new Tally<number>();
  readonly requests = new Audit();
  readonly #random: () => number;

  constructor(seed: number) {
    this.#random = seeded(seed);
  }

  serve(body: string, { url, headers }: IncomingMessage, response: ServerResponse): void {
    const request: ChatRequest = JSON.parse(body);
    // The caller's own prompt comes last, after any history or goal.
    const tenant = canariesIn(body).at(-1) ?? 'nobody';
    this.requests.checkCanaries(tenant, `${headers.authorization ?? headers['x-api-key']} ${body}`);

    const answer = MODEL_FAULTS[Math.floor(this.#random() / SHARE_OF_EACH_FAULT)] ?? 'ok';
    this.answers.add(answer);
    const characters = request.messages.reduce((sum, { content }) => sum + String(content).length, 0);
    const input = Math.ceil(characters / CHARACTERS_A_TOKEN);
    const output = request.max_tokens ?? request.max_completion_tokens ?? 100_000;
    if (!UNBILLED.includes(answer)) this.#bill(tenant, body, input + output);

    const said = answer === 'prose' ? { text: 'Sorry, I cannot.' } : script(request, body, this.#random);
    const streams = request.stream === true;
    const reply = (url?.includes('/messages') ? anthropicReply : openaiReply)(said, input, output, streams);
    setTimeout(() => {
      if (answer === 'reset') response.destroy();
      else if (answer === 'web page') response.writeHead(502).end('<html>\u0000 Bad gateway');
      else if (answer === '429' || answer === '500') {
        response.writeHead(Number(answer), { 'retry-after-ms': '5' }).end('{"error":{"message":"busy"}}');
      } else if (answer !== 'stall') {
        response.setHeader('content-type', streams ? 'text/event-stream' : 'application/json');
        response.end(answer === 'cut' ? reply.slice(0, 30) : reply);
      }
    }, this.#random() * MAX_DELAY_MS);
  }

  #bill(tenant: string, body: string, tokens: number): void {
    this.tokensByTenant.add(tenant, tokens);
    const job = /item \w+ of (\d+)/.exec(body)?.[1];
    if (job) this.tokensByJob.add(Number(job), tokens);
  }
}
