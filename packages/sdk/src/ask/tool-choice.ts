// The `params` that speak of tools.
import type { ModelSettings } from '../model/settings.js';
import { fieldsOf } from '../values/json.js';

type Params = ModelSettings['params'];

/** As OpenAI's and Anthropic's requests name it, and as the AI SDK does. */
const CHOICE_KEYS = ['tool_choice', 'toolChoice'];

const modeOf = (choice: unknown): unknown => fieldsOf(choice).type ?? choice;

export const forbidsTools = (params: Params): boolean => CHOICE_KEYS.some((key) => modeOf(params?.[key]) === 'none');

type Change = (key: string, value: unknown) => unknown;

/** `settings` with each of their `params` changed, a fallback's too. One that becomes undefined is left out. */
function withParams<Settings extends { readonly params?: Params }>(settings: Settings, change: Change): Settings {
  const entries = Object.entries(settings.params ?? {}).map(([key, value]) => [key, change(key, value)]);
  const fallback: unknown = Reflect.get(settings, 'fallback');
  return {
    ...settings,
    ...(settings.params && { params: Object.fromEntries(entries.filter(([, value]) => value !== undefined)) }),
    ...(Array.isArray(fallback) && { fallback: fallback.map((entry) => withParams(entry, change)) }),
  };
}

/** `settings` with which the model may answer, where they had made it call a tool. */
export const unforced = (settings: ModelSettings): ModelSettings =>
  withParams(settings, (key, value) => {
    if (!CHOICE_KEYS.includes(key) || ['auto', 'none'].includes(modeOf(value) as string)) return value;
    if (modeOf(value) !== 'allowed_tools') return undefined;
    // The list of allowed tools still holds.
    return JSON.parse(JSON.stringify(value), (name, inner) => (name === 'mode' ? 'auto' : inner));
  });

/** `settings` for a request with no tools, in which servers refuse any word about them. */
export const withoutTools = (settings: ModelSettings): ModelSettings =>
  withParams(settings, (key, value) => (/tool/i.test(key) ? undefined : value));
