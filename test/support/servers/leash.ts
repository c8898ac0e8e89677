// What a small model says depends on the processor's rounding, and it may ramble until its token limit fails the call.
import { serveModel } from '../http-model.js';
import { type LiveModel, startModel } from './model.js';

const MAX_CHARACTERS = 240;
const MAX_ITEMS = 3;
/** More than any reply that keeps to those. */
const MAX_JSON_TOKENS = 2000;

interface Request {
  messages: { content: unknown }[];
  response_format?: object;
}

function bounded(_key: string, node: { type?: unknown; enum?: unknown } | null): unknown {
  if (node?.type === 'string' && !node.enum) return { maxLength: MAX_CHARACTERS, ...node };
  return node?.type === 'array' ? { maxItems: MAX_ITEMS, ...node } : node;
}

/**
 * The small model behind a relay, through which each reply has an end: the strings and lists of JSON are bounded, and a
 * text is finished where its limit cuts it. `grammarOf` may hold a text to a GBNF grammar. The words and the counts are
 * still the server's. A server of your own is left as it is.
 */
export async function startLeashedModel(grammarOf?: (request: Request) => string): Promise<LiveModel> {
  const live = await startModel();
  if (process.env.SPANCAST_LIVE_MODEL) return live;
  const relay = await serveModel(async (body, response, { url }) => {
    const request: Request = JSON.parse(body);
    const format = request.response_format;
    const leash = format
      ? { response_format: JSON.parse(JSON.stringify(format), bounded), max_tokens: MAX_JSON_TOKENS }
      : { grammar: grammarOf?.(request) };
    const reply = await fetch(live.url + url, { method: 'POST', body: JSON.stringify({ ...request, ...leash }) });
    const text = await reply.text();
    response.writeHead(reply.status, { 'content-type': reply.headers.get('content-type') ?? '' });
    response.end(format ? text : text.replace('"finish_reason":"length"', '"finish_reason":"stop"'));
  });
  let stopped: Promise<void> | undefined;
  return { ...live, baseURL: relay.baseURL, stop: () => (stopped ??= relay.close().then(live.stop)) };
}
