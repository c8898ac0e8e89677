// The settings that a run was given from outside. The code that a fork or a fixture runs again does not have them.

import { ConfigError } from '../errors/errors.js';
import { mergeSettings, modelOf, settingsIn } from '../model/options.js';
import type { ModelSettings } from '../model/settings.js';
import { config } from '../scope/config.js';
import { currentScope } from '../scope/scope.js';
import { ATTR } from '../telemetry/names.js';
import { withoutCredentials } from '../telemetry/secrets.js';
import type { OpenSpan } from '../telemetry/span.js';
import { mayAskByName } from './fork-model.js';
import type { Recording } from './format.js';
import { withoutMasked } from './masked-settings.js';
import { encode, plainCopy } from './values.js';

type Kept = Recording['settings'];

/** Those that shape a request. None that names a server or lifts a limit on spending may come from a file. */
const KEPT = ['model', 'api', 'temperature', 'maxTokens', 'maxSteps', 'idleTimeoutMs', 'params', 'context'] as const;

/** Those of `settings` that a recording holds. One that has code in it, as a `Model` has, is left out whole. */
export function keptSettings(
  settings: ModelSettings,
  isWanted: (key: keyof NonNullable<Kept>) => boolean = () => true,
): Kept {
  const entries = KEPT.filter(isWanted).flatMap((key) => {
    const copy = key === 'model' && typeof settings.model !== 'string' ? undefined : plainCopy(settings[key]);
    return copy === undefined || encode(settings[key]).lost?.includes('function') ? [] : [[key, copy]];
  });
  return entries.length > 0 ? withoutCredentials(Object.fromEntries(entries)) : undefined;
}

/** A name for each of `settings` that no recording can hold. It begins with the setting's key, and is a stored format. */
function unkeptIn(settings: ModelSettings & { readonly fallback?: readonly Pick<ModelSettings, 'model'>[] }): string[] {
  const { model, fallback = [], use = [], context, params } = settings;
  const named = (model: ModelSettings['model']): string =>
    model ? ` "${typeof model === 'string' ? model : modelOf({ model }).name}"` : '';
  const kept = keptSettings({ context, params });
  return [
    ...(typeof model === 'object' ? [`model${named(model)}`] : []),
    ...fallback.map((entry, index) => `fallback[${index}]${named(entry.model)}`),
    ...use.map((_link, index) => `use[${index}]`),
    ...(context && !kept?.context ? [`context of ${context.maxTokens} tokens`] : []),
    ...(params && !kept?.params ? ['params'] : []),
  ];
}

const isSetIn = (settings: object, name: string): boolean =>
  Reflect.get(settings, name.replace(/\W.*/s, '')) !== undefined;

/** Where a topology is the root, its own settings are code, and a change to them must show. */
export function settingsAround({
  spec: { scope },
  attributes,
}: OpenSpan): Pick<Recording, 'settings' | 'lacksSettings'> {
  const { settings } = attributes[ATTR.topology] === 'run' ? scope : (scope.step?.around ?? scope);
  // Links are counted from those of `configure()`, which would else pass for the run's.
  const lacks = unkeptIn(mergeSettings(config(), settings)).filter((name) => isSetIn(settings, name));
  return { settings: keptSettings(settings), lacksSettings: lacks.length > 0 ? lacks : undefined };
}

/**
 * Refuses a fork that lacks a setting of its run, unless it is `given` another in its place. A model and a fallback only
 * say who is asked, so for those it gives the error that a live call is to throw.
 */
export function checkHasSettings({ lacksSettings = [] }: Recording, given: object): ConfigError | undefined {
  const present = unkeptIn(settingsIn(currentScope()));
  const lacking = lacksSettings.filter((name) => !present.includes(name) && !isSetIn(given, name));
  if (lacking.length === 0) return undefined;
  const error = new ConfigError(
    'RECORDING_NO_SETTING',
    `The recorded run was given ${lacking.join(', ')}, which a recording cannot hold, so the fork would be another run. ` +
      'Set that again with configure(), as in the module of --app, or with withScope() around the fork. Or give the fork ' +
      'another value as an option, such as `fallback: []`.',
  );
  if (lacking.every((name) => /^(model|fallback)/.test(name))) return error;
  throw error;
}

/** `given`, over the settings of the recorded run. `isLive` tells whether a request may be sent. */
export function withRecordedSettings<Given extends ModelSettings>(
  recording: Recording,
  given: Given,
  isLive: boolean,
): Given {
  const { params } = settingsIn(currentScope());
  const recorded = (withoutMasked(keptSettings(recording.settings ?? {}), recording, { params }) as Kept) ?? {};
  const { model, api: _api, ...anywhere } = recorded;
  const isAstray = isLive && model !== undefined && !mayAskByName(model, recording, given);
  return { ...given, ...mergeSettings(isAstray ? anywhere : recorded, given) };
}
