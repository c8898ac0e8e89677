// Which model a fork's call goes to. A bare name says nothing of its provider, so it goes where the step went, or nowhere.

import { ConfigError } from '../errors/errors.js';
import { invalid } from '../errors/expect.js';
import type { ModelCall } from '../model/call.js';
import { serverOf } from '../model/chain.js';
import { type Model, providerOf } from '../model/model.js';
import { modelOf, settingsIn } from '../model/options.js';
import type { ModelSettings } from '../model/settings.js';
import { config } from '../scope/config.js';
import { currentScope } from '../scope/scope.js';
import { addressOf } from '../values/address.js';
import { fieldsOf } from '../values/json.js';
import type { Destination, Recording } from './format.js';
import type { Home } from './models.js';
import { ANY_MODEL } from './player.js';

declare module '../model/call.js' {
  interface ModelCall {
    /** @internal Set where a fork has no provider for this call. A recording may still answer it. */
    readonly refusal?: ConfigError | undefined;
  }
}

export function homeOf({ model, params }: Pick<ModelCall, 'model' | 'params'>): Home {
  const { name, baseURL = '' } = model;
  return { name, provider: providerOf(model), ...addressOf(baseURL), model: params?.direct ? undefined : model };
}

const NAME_MODEL =
  'Name the model in the module of your agents, as with configure({ model }), or set SPANCAST_MODEL to ask the server ' +
  'of OPENAI_BASE_URL.';

const refused = (name: string, why: string): ConfigError =>
  new ConfigError('MISSING_MODEL', `Nothing was sent to "${name}". ${why}`);

const notByName = (name: string, model: Model): ConfigError =>
  refused(
    name,
    `The step's model, "${model.name}", is an object of your own or a wrapped one, which cannot be asked under another ` +
      'name. Change the model in your code and leave the name out, or give fork() or evaluate() the new model as an object.',
  );

const beside = (model: Model, name: string): Model | undefined =>
  model.name === name ? model : model.wire?.named?.(name);

/** The `model` setting that takes the place of the application's, at the same provider. */
export function inPlaceOfDefault({ model: name, client }: ModelSettings): ModelSettings['model'] {
  const usual = currentScope().settings.model ?? config().model;
  if (typeof name !== 'string' || client || typeof usual !== 'object') return name;
  const model = modelOf({ model: usual });
  const found = beside(model, name);
  if (!found) throw notByName(name, model);
  return found;
}

const BY_NAME = Symbol.for('spancast.byName');

/** A scorer's `model` that stands for `name` at the provider which the scorer would have had without it. */
export function byName(name: string): Model {
  const generate = (): never => {
    throw refused(name, 'It stands for a model only in a fork.');
  };
  return Object.assign({ name, generate }, { [BY_NAME]: true });
}

function withModel(call: ModelCall, given: string | Model): ModelCall {
  const settings = { ...call.settings, model: given };
  const model = modelOf(settings);
  return { ...call, settings, model, messages: call.messagesFor?.(serverOf(model, settings)) ?? call.messages };
}

/** An instrumented client sends its own request, in which only the name can change. */
function renamedDirect(call: ModelCall, name: string | Model): ModelCall {
  if (typeof name !== 'string') throw invalid('fork()', 'model', "a name, for an instrumented client's call", name);
  const { deployment = name } = fieldsOf(call.params?.direct);
  const why = `The step's client asks the deployment "${deployment}", whatever the name. Change it in your code and leave the name out.`;
  const refusal = deployment === name ? undefined : refused(name, why);
  return { ...call, model: { ...call.model, name }, params: { ...call.params, model: name }, refusal };
}

function isAt(call: Pick<ModelCall, 'model' | 'params'>, { provider, address, port }: Destination): boolean {
  const now = homeOf(call);
  return now.provider === provider || (address !== undefined && now.address === address && now.port === port);
}

/** Whether a recorded name, with the settings `given`, would go where it went. Only a trace says where that was. */
export function mayAskByName(name: string, recording: Recording, given: ModelSettings): boolean {
  if (given.client) return true;
  const settings = settingsIn(currentScope(), given);
  const homes = Object.values(recording.spans ?? {}).flatMap(({ sentTo }) => (sentTo?.name === name ? sentTo : []));
  if (homes.length > 0) return homes.some((home) => isAt({ model: modelOf({ ...settings, model: name }) }, home));
  // An application whose model is an object may never have chosen the server that a name goes to.
  return typeof settings.model !== 'object' || Boolean(settings.client ?? process.env.OPENAI_BASE_URL?.trim());
}

/** `call` with the model of the fork's change, if any. `recorded` tells what was asked where the code names none. */
export function routed(
  call: ModelCall,
  change: string | Model | undefined,
  recorded: () => { readonly name: string | undefined; readonly home: Home | undefined },
): ModelCall {
  if (call.params?.direct) return change === undefined ? call : renamedDirect(call, change);
  if (typeof change === 'object') return withModel(call, change);
  const isByName = BY_NAME in call.model;
  const usual = isByName ? call.scope.settings.model : call.settings.model;
  const before = usual === ANY_MODEL && !(isByName && call.settings.client) ? recorded() : undefined;
  const name = change ?? (isByName ? call.model.name : before?.name);
  if (name === undefined) return call;

  const home = before?.home;
  const model = typeof usual === 'object' ? modelOf({ model: usual }) : home?.model;
  const found = model && beside(model, name);
  const sent = withModel(call, found ?? name);
  if (model) return found ? sent : { ...sent, refusal: notByName(name, model) };
  // A client that the fork itself is given is its caller's choice.
  if (!home || call.scope.settings.client || isAt(sent, home)) return sent;
  const why = `The recorded run asked ${home.provider}, your code names no model here, and the name alone would go to another provider.`;
  return { ...sent, refusal: refused(name, `${why} ${NAME_MODEL}`) };
}

/** The same for a change of the model, whose result no other model's answer may pass for. */
export function withoutOtherModels(call: ModelCall): ModelCall {
  const { params, settings, model } = call;
  const named = params?.model === undefined ? params : { ...params, model: model.name };
  // Not written in place, since this folder compiles without limits/, which declares `fallback`.
  const alone = { ...settings, fallback: undefined };
  return { ...call, params: named, settings: alone };
}

const OTHER_MAKERS = /^(gemini|gemma|claude|grok|deepseek|qwen|llama|mistral|kimi|glm)|\//i;

/** Refuses a live call that has no provider. A fixture does not say where its calls went, so there the name must. */
export function checkRouted(call: ModelCall): void {
  if (call.refusal) throw call.refusal;
  const { name, address, model } = homeOf(call);
  if (model && address === 'api.openai.com' && OTHER_MAKERS.test(name))
    throw refused(name, `It would go to OpenAI, which has no such model. ${NAME_MODEL}`);
}
