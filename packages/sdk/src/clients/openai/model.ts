// The `openai` client as a `Model`.

import type { OpenAI } from 'openai';
import { invalid } from '../../errors/expect.js';
import type { ModelCall } from '../../model/call.js';
import { newProgress } from '../../model/call.js';
import type { Check, Feature } from '../../model/feature.js';
import type { Model, ModelRequest, Reply } from '../../model/model.js';
import type { ModelSettings } from '../../model/settings.js';
import { config } from '../../scope/config.js';
import { shared } from '../../scope/shared.js';
import { defaultKeys } from '../../telemetry/content.js';
import { setBounded } from '../../values/bounded-map.js';
import type { Fields } from '../../values/json.js';
import { afterLoneClose } from './answer.js';
import { ChatReader } from './chat-reply.js';
import { accountOf, checkBaseURL, clientIn, type Environment, environment, keysOf } from './client.js';
import { exchange } from './exchange.js';
import { dialectFor, remember, sendAndLearn } from './lessons.js';
import type { Dialect, Served } from './providers.js';
import { rowOf } from './providers.js';
import { textOf } from './reader.js';
import { chatBody, responsesBody } from './request.js';
import { ResponsesReader } from './responses-reply.js';
import type { Asked, WireCall } from './wire-call.js';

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

const WIRES = {
  chat: { path: '/chat/completions', bodyOf: chatBody, Reader: ChatReader },
  responses: { path: '/responses', bodyOf: responsesBody, Reader: ResponsesReader },
};

/** Learns from a reply whether its prompt had opened `<think>`. Only a whole stream of text shows that it had not. */
function noteThinking(call: WireCall, { opensThink = false }: Dialect, { message, finishReason }: Reply): void {
  const opened = afterLoneClose(textOf(message.content)) !== undefined;
  const isPlain = call.onText && !call.request.output && finishReason === 'stop';
  if (opened !== opensThink && (opened || isPlain)) remember(call, [{ name: 'think', change: { opensThink: opened } }]);
}

function sendRequest(call: WireCall): Promise<Reply> {
  const bodyIn = (dialect: Dialect): Fields => {
    const body = WIRES[dialect.api].bodyOf(call, dialect);
    for (const field of dialect.omit) delete body[field];
    return call.onText ? { ...body, stream: true } : body;
  };
  return sendAndLearn(call, bodyIn, async (body, dialect) => {
    const { path, Reader } = WIRES[dialect.api];
    const reply = await exchange(call, path, body, new Reader({ ...call, opensThink: dialect.opensThink }));
    noteThinking(call, dialect, reply);
    return reply;
  });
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
      return rowOf(source).name;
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
