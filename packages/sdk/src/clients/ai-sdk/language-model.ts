// What Spancast needs of the AI SDK's models. It imports nothing of that library.
import { ConfigError } from '../../errors/errors.js';
import { fieldsOf, isFields, stringOf } from '../../values/json.js';
import { type Server, serverAt } from '../wire/server.js';

/**
 * A language model of the AI SDK, such as `anthropic('claude-sonnet-4-5')`. `ai` 6 has `v3`, and 7 has `v4`.
 *
 * ```ts
 * import { anthropic } from '@ai-sdk/anthropic';
 * import { google } from '@ai-sdk/google';
 * import { configure } from 'spancast';
 *
 * configure({
 *   model: anthropic('claude-sonnet-4-5'),
 *   params: { providerOptions: { anthropic: { thinking: { type: 'enabled', budgetTokens: 2000 } } } },
 *   fallback: [{ model: google('gemini-2.5-flash') }],
 * });
 * ```
 *
 * A reply that Gemini gives up on, as with the finish reason `OTHER`, `LANGUAGE` or `UNEXPECTED_TOOL_CALL`, is a failed
 * request: it is charged, tried again, and moves to a `fallback`. An instrumented client gets such a reply as it came.
 */
export interface LanguageModel {
  readonly specificationVersion: 'v3' | 'v4';
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<unknown>;
}

declare module '../../model/settings.js' {
  interface ModelKinds {
    languageModel: LanguageModel;
  }
}

export function isLanguageModel(value: unknown): value is LanguageModel {
  if (!isFields(value) || typeof value.doGenerate !== 'function' || typeof value.doStream !== 'function') return false;
  if (value.specificationVersion === 'v3' || value.specificationVersion === 'v4') return true;
  throw new ConfigError(
    'INVALID_OPTION',
    `The model "${stringOf(value.modelId)}" is of the AI SDK's specification ${stringOf(value.specificationVersion)}, ` +
      'and Spancast takes v3 and v4. Use the version of its provider package that is for `ai` 6 or 7.',
  );
}

/**
 * The same provider's model of another name. The providers' classes are made of a name and a `config`, which holds the
 * address and the key. A wrapped model hides its class, and a copy of it would still ask for the old name.
 */
export function renamed(model: LanguageModel, name: string): LanguageModel | undefined {
  if (name === model.modelId) return model;
  const { config } = fieldsOf(model);
  const Class = model.constructor as new (name: string, config: unknown) => LanguageModel;
  const isWrapped = Object.hasOwn(model, 'doGenerate') || Object.hasOwn(model, 'doStream');
  if (isWrapped || !config || Class?.length !== 2) return undefined;
  const other = new Class(name, config);
  return other.modelId === name && fieldsOf(other).config === config ? other : undefined;
}

/** The conventions' names for those whose own differ. */
const PROVIDERS: readonly (readonly [own: RegExp, name: string])[] = [
  [/vertex/i, 'gcp.vertex_ai'],
  [/bedrock/, 'aws.bedrock'],
  [/^google/, 'gcp.gemini'],
  [/^azure/, 'azure.ai.openai'],
  [/^xai/, 'x_ai'],
  [/^mistral/, 'mistral_ai'],
];

export const providerOf = ({ provider }: LanguageModel): string =>
  PROVIDERS.find(([own]) => own.test(provider))?.[1] ?? provider.replace(/\..*/, '');

/** A provider's settings are values or functions, and one that lacks a key throws. One that is async may fetch a token. */
function setting(value: unknown, argument?: unknown): unknown {
  try {
    if (typeof value !== 'function') return value;
    const given = value.constructor.name === 'AsyncFunction' ? undefined : value(argument);
    if (given instanceof Promise) given.catch(() => {});
    return given;
  } catch {
    return undefined;
  }
}

/** Where the model's requests go, as far as its provider lets that be seen. */
export function serverOf(model: LanguageModel): Server {
  const { baseURL, baseUrl, url, headers } = fieldsOf(fieldsOf(model).config);
  const address = stringOf(setting(baseURL ?? baseUrl ?? url, { path: '', modelId: model.modelId }));
  return serverAt(address || `ai-sdk:${model.provider}`, Object.entries(fieldsOf(setting(headers))));
}
