// A batch against a loopback server that allows 20 requests in each second, with and without `rateLimit`.
// node --import tsx bench/rate.ts [calls]
import { ask, configure, role } from 'spancast';
import { serveModel } from '../test/support/http-model.js';

const CALLS = Number(process.argv[2] ?? 2000);
const PER_SECOND = 20;
const ANSWER = JSON.stringify({
  choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: 'Done.' } }],
  usage: { prompt_tokens: 10, completion_tokens: 2 },
});

async function measure(name: string, hint: Record<string, string>): Promise<object> {
  const bySecond = new Map<number, number>();
  let refused = 0;
  const server = await serveModel((_body, response) => {
    const second = Math.floor(Date.now() / 1000);
    const count = (bySecond.get(second) ?? 0) + 1;
    bySecond.set(second, count);
    const headers = { 'content-type': 'application/json' };
    if (count <= PER_SECOND) return setTimeout(() => response.writeHead(200, headers).end(ANSWER), 200);
    refused += 1;
    return response.writeHead(429, { ...headers, ...hint }).end('{"error":{"message":"Too many requests."}}');
  });
  const label = role({ instructions: 'You label.', ...server.settings, model: name }, (item: string) => ask(item));
  const start = performance.now();
  const results = await Promise.allSettled(Array.from({ length: CALLS }, (_, index) => label(`Item ${index}`)));
  const seconds = Math.round((performance.now() - start) / 1000);
  await server.close();
  return { name, seconds, failed: results.filter(({ status }) => status === 'rejected').length, refused };
}

configure({ rateLimit: { models: { 'rateLimit set': { requestsPerMinute: PER_SECOND * 60 } } } });
console.table(
  await Promise.all([
    measure('no setting', {}),
    measure('no setting, Retry-After: 1', { 'retry-after': '1' }),
    measure('rateLimit set', {}),
  ]),
);
