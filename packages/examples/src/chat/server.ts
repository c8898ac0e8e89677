// Serves the page and the chat. It keeps no conversation: the browser carries that, sealed.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import {
  Budget,
  BudgetExceededError,
  fromUiMessages,
  GuardError,
  memoryBudgets,
  memoryRecordings,
  run,
  type Settings,
} from 'spancast';
import { supportDesk } from './agents.js';

const MAX_BODY_BYTES = 20_000_000;
const TOKENS_A_DAY = new Map([
  ['acme', 500_000],
  ['trial', 1500],
]);

const web = (file: string): string => fileURLToPath(new URL(`../../web/${file}`, import.meta.url));

function explain(error: unknown): string | undefined {
  if (error instanceof GuardError) return error.comment;
  return error instanceof BudgetExceededError ? "Today's allowance is spent. Please come back tomorrow." : undefined;
}

export function chatServer(settings: Settings): Server {
  const chat = supportDesk();
  // With several servers, these three are shared: a secret from the environment, and stores in Redis.
  const secret = randomBytes(32).toString('base64');
  const recordings = memoryRecordings();
  const tokens = (tenant: string | undefined): number => TOKENS_A_DAY.get(tenant ?? '') ?? 0;
  const budget = new Budget({ name: 'plan', tokens, period: 'day', perTenant: true, store: memoryBudgets() });
  const options = { ...settings, budget, recordings, context: { maxTokens: 16_000 } };

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // In your application the tenant comes from the session, never from the browser's word.
    const tenant = String(request.headers['x-tenant']);
    if (!TOKENS_A_DAY.has(tenant)) throw new Error('There is no such shop.');
    if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES))
      throw new Error('The conversation is too large.');
    const { id, messages } = (await json(request)) as { id: string; messages: unknown };
    const { input, ...turn } = fromUiMessages(messages, { secret });
    const stream = run.stream(() => chat(input), { ...options, ...turn, tenant, conversationId: id });
    await stream.sendTo(response, { protocol: 'ai-sdk', include: ['tools', 'approvals'], explain });
  }

  const define = { 'process.env.NODE_ENV': '"production"' };
  const [script] = buildSync({
    entryPoints: [web('chat.tsx')],
    bundle: true,
    format: 'esm',
    write: false,
    define,
  }).outputFiles;
  const files = new Map([
    ['/', { type: 'text/html', body: readFileSync(web('chat.html')) }],
    ['/chat.js', { type: 'text/javascript', body: script?.contents }],
  ]);
  return createServer((request, response) => {
    const file = files.get(request.url ?? '');
    const send = (status: number, type: string, body: unknown): unknown =>
      response.writeHead(status, { 'content-type': `${type}; charset=utf-8` }).end(body);
    if (request.method === 'POST' && request.url === '/api/chat')
      answer(request, response).catch((error) => send(400, 'text/plain', error.message));
    else if (file) send(200, file.type, file.body);
    else send(404, 'text/plain', 'Not found.');
  });
}
