// The client that a call gets if it names none. It is made at the first request, so that a replay needs no key.

import type { OpenAI } from 'openai';
import { ConfigError } from '../../errors/errors.js';
import { shared } from '../../scope/shared.js';
import { rowOf } from './providers.js';

export interface Environment {
  readonly baseURL: string;
  readonly apiKey: string | undefined;
  client?: Promise<OpenAI>;
}

const latest = shared('environment', (): { environment?: Environment } => ({}));

const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** The same object for as long as the variables stay the same. */
export function environment(): Environment {
  const [baseURL, apiKey] = [variable('OPENAI_BASE_URL') ?? 'https://api.openai.com/v1', variable('OPENAI_API_KEY')];
  if (latest.environment?.baseURL !== baseURL || latest.environment.apiKey !== apiKey)
    latest.environment = { baseURL, apiKey };
  return latest.environment;
}

export function checkBaseURL(baseURL: string, source: string): void {
  if (/^https?:\/\//i.test(baseURL) && URL.canParse(baseURL)) return;
  // The value is not shown: it may be a key in the wrong place.
  throw new ConfigError('INVALID_BASE_URL', `${source} must be a whole URL, such as http://localhost:11434/v1.`);
}

async function createClient({ baseURL, apiKey }: Environment): Promise<OpenAI> {
  checkBaseURL(baseURL, 'OPENAI_BASE_URL');
  const library = await import('openai').catch((cause) => {
    throw new ConfigError('MISSING_PEER', 'The openai package could not be loaded. Run: npm install openai', { cause });
  });
  const { provider } = rowOf({ baseURL });
  if (!apiKey && provider === 'openai') {
    throw new ConfigError(
      'MISSING_API_KEY',
      'There is no model to call. Set OPENAI_API_KEY, or OPENAI_BASE_URL for another server, ' +
        'or pass a client: configure({ client: new OpenAI({ baseURL, apiKey }) }).',
    );
  }
  const client = new library.OpenAI({
    baseURL,
    // The client insists on a key. A null header keeps this one from being sent.
    apiKey: apiKey ?? 'none',
    ...(apiKey ? {} : { defaultHeaders: { Authorization: null } }),
    ...(provider === 'openai' ? {} : { organization: null, project: null }),
  });
  // The CommonJS build sees the types of the library's other build.
  return client as unknown as OpenAI;
}

export function clientIn(environment: Environment): Promise<OpenAI> {
  environment.client ??= createClient(environment);
  return environment.client;
}
