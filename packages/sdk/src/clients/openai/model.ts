// The `openai` client as a `Model`.

import type { OpenAI } from 'openai';
import { invalid } from '../../errors/expect.js';
import type { ModelCall } from '../../model/call.js';
import { newProgress } from '../../model/call.js';
import type { Check, Feature } from '../../model/feature.js';
import type { Model, ModelRequest } from '../../model/model.js';
import type { ModelSettings } from '../../model/settings.js';
import { config } from '../../scope/config.js';
import { shared } from '../../scope/shared.js';
import { defaultKeys } from '../../telemetry/content.js';
import { setBounded } from '../../values/bounded-map.js';
import { accountOf, checkBaseURL, clientIn, type Environment, environment, keysOf } from './client.js';
import { dialectFor, remember } from './lessons.js';
import type { Served } from './providers.js';
import { rowOf } from './providers.js';
import { sendRequest } from './wire.js';
import type { Asked } from './wire-call.js';

export interface OpenAISettings {
  /** An `OpenAI` instance, for any compatible server. Default: one made from `OPENAI_API_KEY` and `OPENAI_BASE_URL`. */
  client?: OpenAI;
  /** The wire format. Default `chat`, unless the model takes the request only through the Responses API. */
  api?: 'chat' | 'responses';
}

declare module '../../model/settings.js' {
  interface ClientSettings extends OpenAISettings {}
}

type Api = OpenAISettings['api'];

function checkClient(client: OpenAI, owner: string): void {
  if (typeof client?.request !== 'function' || typeof client.baseURL !== 'string') {
    // A string here is most likely a key, so it is not shown.
    const shown = typeof client === 'string' ? '…' : client;
    throw invalid(owner, 'client', 'an OpenAI instance, as in new OpenAI({ baseURL, apiKey })', shown);
  }
  checkBaseURL(client.baseURL, 'The baseURL of client');
}

function checkApi(api: Api, owner: string): void {
  if (api !== 'chat' && api !== 'responses') throw invalid(owner, 'api', "'chat' or 'responses'", api);
}

/** `send` takes the place of the usual request, for an instrumented client's own calls. */
export function openaiModel(source: OpenAI | Environment, name: string, api?: Api, send = sendRequest): Model {
  const client = 'request' in source ? source : undefined;
  const asked = <Client extends Served>(
    request: ModelRequest,
    by: Client,
  ): Asked & { settings: { client: Client } } => {
    const { temperature, maxTokens, params, settings } = request as Partial<ModelCall>;
    const idleTimeoutMs = settings?.idleTimeoutMs;
    return { request, settings: { client: by, model: name, api, temperature, maxTokens, params, idleTimeoutMs } };
  };
  const keys = (): readonly string[] => (client ? keysOf(client) : [source.apiKey ?? '']);
  return {
    name,
    get provider() {
      return rowOf(source).provider;
    },
    get baseURL() {
      return source.baseURL;
    },
    async generate(request) {
      const { span, scope, progress = newProgress() } = request as Partial<ModelCall>;
      const by = client ?? (await clientIn(source as Environment));
      return send({ ...asked(request, by), onText: request.onText, progress, span, secrets: scope?.run?.secrets });
    },
    wire: {
      source,
      keys,
      account: () => (client ? accountOf(client) : keys()),
      traits: (request) => dialectFor(asked(request, source)),
      learnMaxOutput: (request, maxOutput) =>
        remember(asked(request, source), [{ name: 'max_output', change: { maxOutput } }]),
      errorClasses: client?.constructor,
    },
  };
}

// Circuit breakers and what budgets learn are kept by model, so one client and name must give one.
const models = shared('openai models', () => new WeakMap<object, Map<string, Model>>());

function modelNamed(name: string, { client, api }: ModelSettings): Model {
  const source = client ?? environment();
  const key = `${api} ${name}`;
  const known = models.get(source)?.get(key);
  if (known) return known;
  if (client) checkClient(client, 'The model settings');
  const model = openaiModel(source, name, api);
  models.set(source, setBounded(models.get(source) ?? new Map(), key, model));
  return model;
}

defaultKeys.get = () => [config().client?.apiKey, process.env.OPENAI_API_KEY];

// `@Agent` and `@Role` take a function that gives the client, which is checked at its first use.
const checkGiven: Check = (client: OpenAI, owner) => {
  if (typeof client !== 'function') checkClient(client, owner);
};

export const openaiClient: Feature = { options: { setting: { client: checkGiven, api: checkApi } }, modelNamed };
