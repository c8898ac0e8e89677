// Checks and merges options: those that every part knows, and those that features have declared.

import { ConfigError } from '../errors/errors.js';
import type { NumberRange } from '../errors/expect.js';
import { expectFunction, expectKnown, expectNumber, invalid, MAX_DELAY_MS } from '../errors/expect.js';
import { config } from '../scope/config.js';
import { checkRetry } from '../scope/retry.js';
import type { Scope } from '../scope/scope.js';
import { declareFields } from '../scope/scope.js';
import type { Check, Feature, OptionKind } from './feature.js';
import { FEATURES } from './feature.js';
import type { Model } from './model.js';
import { isModel } from './model.js';
import type { ModelSettings } from './settings.js';

declareFields('setting', { settings: {} });

export const aNumber =
  (range: NumberRange): Check =>
  (value, owner, option) =>
    expectNumber(owner, option, value, range);
export const aFunction: Check = (value, owner, option) => expectFunction(owner, option, value);
export const aFlag: Check = (value, owner, option) => {
  if (typeof value !== 'boolean') throw invalid(owner, option, 'true or false', value);
};

function checkModel(model: string | Model, owner: string): void {
  if (typeof model === 'string' ? model !== '' : isModel(model)) return;
  throw invalid(owner, 'model', "a model's name, or a Model: { name, generate }", model);
}

const CORE: Feature['options'] = {
  setting: {
    model: checkModel,
    temperature: aNumber({ min: 0 }),
    maxTokens: aNumber({ min: 1, whole: true }),
    maxSteps: aNumber({ min: 1, whole: true }),
    idleTimeoutMs: aNumber({ min: 1, max: MAX_DELAY_MS }),
    params: () => {},
  },
  limit: { retry: checkRetry },
  config: { content: () => {}, requireTenant: () => {}, redact: aFunction, onFault: aFunction },
};

const declared = new Map<OptionKind, [option: string, check: Check][]>();

function optionsOf(kind: OptionKind): [option: string, check: Check][] {
  const known =
    declared.get(kind) ??
    [CORE, ...FEATURES.map(({ options }) => options)].flatMap((options) => Object.entries(options?.[kind] ?? {}));
  declared.set(kind, known);
  return known;
}

/** Refuses wrong values, and options that are neither settings, limits, of a kind in `more`, nor in `own`. */
export function checkSettings(
  options: object,
  owner: string,
  own: readonly string[],
  more: readonly OptionKind[] = [],
): void {
  const checks = [...more, 'setting' as const, 'limit' as const].flatMap(optionsOf);
  expectKnown(owner, options, [...own, ...checks.map(([option]) => option)]);
  for (const [option, check] of checks) {
    const value = Reflect.get(options, option);
    if (value !== undefined) check(value as never, owner, option);
  }
}

/** Those of `options` that are of one kind and set. */
export function optionsIn<Options extends object>(options: Options, kind: OptionKind): Partial<Options> {
  const entries = optionsOf(kind).map(([option]) => [option, Reflect.get(options, option)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** `far` with the settings that `near` gives. `params` are merged, and lists of links add up. */
export function mergeSettings(far: ModelSettings, near: ModelSettings): ModelSettings {
  const own = optionsIn(near, 'setting');
  if (own.params) own.params = { ...far.params, ...own.params };
  if (own.use) own.use = [...new Set([...(far.use ?? []), ...own.use])];
  return { ...far, ...own };
}

/** The settings of a call in `scope`, with `own` the nearest. */
export const settingsIn = ({ settings, role }: Scope, own: ModelSettings = {}): ModelSettings =>
  [config(), settings, role?.settings ?? {}, own].reduce<ModelSettings>(mergeSettings, {});

/** The model that `settings` name. */
export function modelOf(settings: ModelSettings): Model {
  const model = settings.model ?? process.env.SPANCAST_MODEL?.trim();
  const found =
    typeof model === 'object'
      ? model
      : model && FEATURES.find(({ modelNamed }) => modelNamed)?.modelNamed?.(model, settings);
  if (found) return found;
  throw new ConfigError(
    'MISSING_MODEL',
    "No model is named. Set SPANCAST_MODEL, or pass { model: '…' } to configure(), run(), @Agent, @Role or ask().",
  );
}

export function checkHistoryFlag(history: unknown, owner: string): void {
  if (history !== undefined && typeof history !== 'boolean') {
    throw invalid(owner, 'history', 'true or false (the messages themselves are an option of run())', history);
  }
}
