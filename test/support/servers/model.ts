import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached, conda, pypi, run } from './install.js';
import { HOST, type Server, startServer } from './process.js';

const REPOSITORY = 'HuggingFaceTB/SmolLM2-360M-Instruct';
export const MODEL = 'smollm2-360m-instruct';
/** The exit code with which to_gguf.py says that the download failed. */
const UNAVAILABLE = 69;

export interface LiveModel extends Server {
  baseURL: string;
  model: string;
  apiKey: string;
}

class ModelUnavailable extends Error {}

const beside = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

export async function weights(): Promise<string> {
  const folder = await cached(`${MODEL}-q8_0`, async (target) => {
    const python = await pypi('gguf<1', 'huggingface_hub');
    const env = { ...process.env, HF_HUB_DISABLE_TELEMETRY: '1', HF_HUB_DISABLE_PROGRESS_BARS: '1' };
    await run(python, [beside('to_gguf.py'), REPOSITORY, join(target, 'model.gguf')], { env }).catch((error) => {
      throw error.code === UNAVAILABLE ? new ModelUnavailable(error.stderr.trim()) : error;
    });
  });
  return join(folder, 'model.gguf');
}

/**
 * llama.cpp can close a connection that it offered to keep, just as the next request takes it. Spancast retries that
 * request and charges an estimate, which would upset the tests' exact counts. So none is kept.
 */
function keepNoConnectionTo(url: string): void {
  const { fetch } = globalThis;
  globalThis.fetch = (target, init) => {
    if (!String(target).startsWith(url)) return fetch(target, init);
    const headers = new Headers(init?.headers);
    headers.set('connection', 'close');
    return fetch(target, { ...init, headers });
  };
}

function ownModel(): LiveModel | undefined {
  const { SPANCAST_LIVE_BASE_URL: baseURL, SPANCAST_LIVE_MODEL: model, SPANCAST_LIVE_API_KEY: key } = process.env;
  if (!baseURL && !model) return undefined;
  if (!baseURL || !model) throw new Error('Set both SPANCAST_LIVE_BASE_URL and SPANCAST_LIVE_MODEL, or neither.');
  return { url: baseURL, baseURL, model, apiKey: key || 'none', log: () => '', stop: async () => {} };
}

/**
 * Serves a small real model behind the OpenAI API. SPANCAST_LIVE_BASE_URL and SPANCAST_LIVE_MODEL (with
 * SPANCAST_LIVE_API_KEY if it needs one) name a server of your own to use instead.
 *
 * The small model calls tools that have a description and plain arguments, and answers from their results. A request
 * with both tools and a JSON Schema gets JSON at once, with no tool call.
 */
export async function startModel(): Promise<LiveModel> {
  const own = ownModel();
  if (own) return own;
  // The build is pinned because llama.cpp derives its tool-call grammar from the template, in ways that change.
  const bin = await conda('llama.cpp=9222=cpu*');
  const file = await weights();
  const { url, log, stop } = await startServer({
    program: join(bin, 'llama-server'),
    args: ({ main }) => [
      ...['--host', HOST, '--port', `${main}`, '--no-webui', '--offline'],
      ...['--model', file, '--alias', MODEL, '--jinja', '--chat-template-file', beside('chat-template.jinja')],
      ...['--parallel', '4', '--ctx-size', `${4 * 4096}`, '--cache-ram', '512'],
      ...['--threads', `${Math.min(8, Math.max(1, availableParallelism() - 1))}`],
      // Defaults for requests that set none: repeatable answers, and an end to a model that rambles.
      ...['--temp', '0', '--seed', '1', '--n-predict', '256'],
    ],
    ready: '/health',
  });
  keepNoConnectionTo(url);
  return { url, baseURL: `${url}/v1`, model: MODEL, apiKey: 'none', log, stop };
}

/**
 * For the top of a test file: `const { live, skip } = await modelOrSkip()`, then `test(name, { skip }, …)` and
 * `after(() => live.stop())`. Only a failed download of the weights skips; every other failure throws.
 */
export async function modelOrSkip(start = startModel): Promise<{ live: LiveModel; skip: string | false }> {
  try {
    return { live: await start(), skip: false };
  } catch (error) {
    if (!(error instanceof ModelUnavailable)) throw error;
    const skip = 'NOT RUN: no model. Set SPANCAST_LIVE_BASE_URL and SPANCAST_LIVE_MODEL to use a server of your own.';
    console.error(`\n${'!'.repeat(80)}\n${skip}\n${error.message}\n${'!'.repeat(80)}\n`);
    if (process.env.GITHUB_ACTIONS) console.log(`::warning::${skip}`);
    // Port 0 takes no connections, so a test that ignores `skip` fails, where an empty URL would mean OpenAI's.
    const url = `http://${HOST}:0`;
    return { live: { url, baseURL: url, model: MODEL, apiKey: 'none', log: () => '', stop: async () => {} }, skip };
  }
}
