// Settles which client and model a call goes to.
import type { OpenAI } from 'openai';
import { ConfigError } from '../core/errors.js';
import { invalid } from '../core/expect.js';
import type { ModelSettings } from '../core/settings.js';
import { shared } from '../core/shared.js';
import type { ModelCall } from './call.js';
import { serverOf } from './providers.js';

type Target = ModelCall['settings'];

const OPENAI_URL = 'https://api.openai.com/v1';

const fromEnvironment = shared('environment client', (): { key?: string; client?: OpenAI } => ({}));

const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined;

function checkBaseURL(baseURL: string, source: string): void {
  if (/^https?:\/\//i.test(baseURL) && URL.canParse(baseURL)) return;
  // The value is not shown: it may be a key in the wrong place.
  throw new ConfigError('INVALID_BASE_URL', `${source} must be a whole URL, such as http://localhost:11434/v1.`);
}

const checked = new WeakSet<OpenAI>();

export function checkClient(client: OpenAI, option: string): void {
  if (checked.has(client)) return;
  if (typeof client?.request !== 'function' || typeof client.baseURL !== 'string') {
    // A string here is most likely a key, so it is not shown.
    const shown = typeof client === 'string' ? '…' : client;
    throw invalid('The model settings', option, 'an OpenAI instance, as in new OpenAI({ baseURL, apiKey })', shown);
  }
  checkBaseURL(client.baseURL, `The baseURL of ${option}`);
  checked.add(client);
}

async function createClient(baseURL: string, apiKey: string | undefined): Promise<OpenAI> {
  checkBaseURL(baseURL, 'OPENAI_BASE_URL');
  const library = await import('openai').catch((cause) => {
    throw new ConfigError('MISSING_PEER', 'The openai package could not be loaded. Run: npm install openai', { cause });
  });
  const { provider } = serverOf({ baseURL } as OpenAI);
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

function withModel(settings: ModelSettings, client: OpenAI): Target {
  const model = settings.model ?? variable('SPANCAST_MODEL');
  if (!model) {
    throw new ConfigError(
      'MISSING_MODEL',
      "No model is named. Set SPANCAST_MODEL, or pass { model: '…' } to configure(), run(), @Agent, @Role or ask().",
    );
  }
  return model === settings.model && client === settings.client ? (settings as Target) : { ...settings, client, model };
}

/** `settings` with the client and the model that the environment gives where they have none. */
export async function resolveTarget(settings: ModelSettings): Promise<Target> {
  if (settings.client !== undefined) {
    checkClient(settings.client, 'client');
    return withModel(settings, settings.client);
  }
  const baseURL = variable('OPENAI_BASE_URL') ?? OPENAI_URL;
  const apiKey = variable('OPENAI_API_KEY');
  const key = `${baseURL}\n${apiKey ?? ''}`;
  if (fromEnvironment.client && fromEnvironment.key === key) return withModel(settings, fromEnvironment.client);
  const created = await createClient(baseURL, apiKey);
  // Calls that start together must share one client, since circuit breakers are kept by client.
  if (fromEnvironment.key !== key) Object.assign(fromEnvironment, { key, client: created });
  return withModel(settings, fromEnvironment.client ?? created);
}
