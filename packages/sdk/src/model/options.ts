// Checks and merges options: those that every part knows, and those that features have declared.

import { ConfigError } from '../errors/errors.js';
import {
  expectFlag,
  expectFunction,
  expectKnown,
  expectNumber,
  invalid,
  MAX_DELAY_MS,
  type NumberRange,
} from '../errors/expect.js';
import { config } from '../scope/config.js';
import { checkRetry } from '../scope/retry.js';
import type { Scope } from '../scope/scope.js';
import { declareFields } from '../scope/scope.js';
import { remembered } from '../values/bounded-map.js';
import { env } from '../values/environment.js';
import { isFields } from '../values/json.js';
import type { Check, Feature, OptionKind } from './feature.js';
import { HOOKS } from './feature.js';
import type { Model } from './model.js';
import { isModel } from './model.js';
import type { ModelSettings } from './settings.js';

declareFields('setting', { settings: {} });

export const aNumber =
  (range: NumberRange): Check =>
  (value, owner, option) =>
    expectNumber(owner, option, value, range);
export const aFunction: Check = (value, owner, option) => expectFunction(owner, option, value);

const aFlag: Check = (value, owner, option) => expectFlag(owner, option, value);

function checkParams(params: unknown, owner: string): void {
  if (!isFields(params)) throw invalid(owner, 'params', 'an object, such as { top_p: 0.9 }', params);
}

function modelFor(given: unknown, settings: ModelSettings): Model | undefined {
  if (isModel(given as Model)) return given as Model;
  for (const find of HOOKS.modelFor) {
    const model = find(given, settings);
    if (model) return model;
  }
  return undefined;
}

function checkModel(model: unknown, owner: string): void {
  if (typeof model === 'string' ? model !== '' : modelFor(model, {})) return;
  throw invalid(
    owner,
    'model',
    "a model's name, a language model of the AI SDK, or a Model: { name, generate }",
    model,
  );
}

const CORE: Feature['options'] = {
  setting: {
    model: checkModel,
    temperature: aNumber({ min: 0 }),
    maxTokens: aNumber({ min: 1, whole: true }),
    maxSteps: aNumber({ min: 1, whole: true }),
    idleTimeoutMs: aNumber({ min: 1, max: MAX_DELAY_MS }),
    params: checkParams,
  },
  limit: { retry: checkRetry },
  config: { content: aFlag, requireTenant: aFlag, redact: aFunction, onFault: aFunction },
};

const optionsOf: (kind: OptionKind) => ReadonlyMap<string, Check> = remembered((kind) => {
  const declared = [CORE, ...HOOKS.options];
  return new Map(declared.flatMap((options) => Object.entries(options?.[kind as OptionKind] ?? {})));
});

/** Refuses wrong values, and options that are neither settings, limits, of a kind in `more`, nor in `own`. */
export function checkSettings(
  options: object,
  owner: string,
  own: readonly string[],
  more: readonly OptionKind[] = [],
): void {
  const kinds = [...more, 'setting', 'limit'] as const;
  const names = (): string[] => [...own, ...kinds.flatMap((kind) => [...optionsOf(kind).keys()])];
  if (!isFields(options)) expectKnown(owner, options, names());
  for (const option in options) {
    const check = kinds.map((kind) => optionsOf(kind).get(option)).findLast(Boolean);
    if (!check && !own.includes(option)) expectKnown(owner, options, names());
    const value: unknown = Reflect.get(options, option);
    if (value !== undefined) check?.(value as never, owner, option);
  }
}

/** Those of `options` that are of one kind and set. */
export function optionsIn<Options extends object>(options: Options, kind: OptionKind): Partial<Options> {
  const [known, own] = [optionsOf(kind), {} as Partial<Options>];
  for (const option in options) if (options[option] !== undefined && known.has(option)) own[option] = options[option];
  return own;
}

/** The settings of `levels`, of which a later one wins. `params` are merged, and lists of links add up. */
export function mergeSettings(...levels: readonly ModelSettings[]): ModelSettings {
  const merged: ModelSettings = {};
  for (const level of levels) {
    const own = optionsIn(level, 'setting');
    if (own.params) own.params = { ...merged.params, ...own.params };
    if (own.use) own.use = [...new Set([...(merged.use ?? []), ...own.use])];
    Object.assign(merged, own);
  }
  return merged;
}

/** The settings of a call in `scope`, with `own` the nearest. */
export const settingsIn = ({ settings, role }: Scope, own: ModelSettings = {}): ModelSettings =>
  mergeSettings(config(), settings, role?.settings ?? {}, own);

/** The model that `settings` name. */
export function modelOf(settings: ModelSettings): Model {
  const model = settings.model ?? env('SPANCAST_MODEL');
  const found = model && modelFor(model, settings);
  if (found) return found;
  throw new ConfigError(
    'MISSING_MODEL',
    "No model is named. Set SPANCAST_MODEL, or pass { model: '…' } to configure(), run(), @Agent, @Role or ask().",
  );
}

export function checkGoal(goal: unknown, owner: string): void {
  if (goal !== undefined && goal !== false && typeof goal !== 'string') {
    throw invalid(owner, 'goal', 'a string or false', goal);
  }
}

export function checkHistoryFlag(history: unknown, owner: string): void {
  if (history !== undefined && typeof history !== 'boolean') {
    throw invalid(owner, 'history', 'true or false (the messages themselves are an option of run())', history);
  }
}
