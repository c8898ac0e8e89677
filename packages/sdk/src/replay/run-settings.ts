// The settings that a run was given from outside. The code that a fork or a fixture runs again does not have them.

import { mergeSettings, settingsIn } from '../model/options.js';
import type { ModelSettings } from '../model/settings.js';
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

/** Where a topology is the root, its own settings are code, and a change to them must show. */
export function settingsAround({ spec: { scope }, attributes }: OpenSpan): Kept {
  const outside = attributes[ATTR.topology] === 'run' ? scope : (scope.step?.around ?? scope);
  return keptSettings(outside.settings);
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
