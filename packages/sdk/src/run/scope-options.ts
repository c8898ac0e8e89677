import type { Attributes } from '@opentelemetry/api';
import { expectSignal, expectText, invalid } from '../errors/expect.js';
import type { OptionKind } from '../model/feature.js';
import { checkGoal, checkSettings, mergeSettings } from '../model/options.js';
import type { ModelSettings, ScopeLimits } from '../model/settings.js';
import { browserBehind } from '../scope/browser.js';
import { type Scope, withGoal } from '../scope/scope.js';
import { isFields } from '../values/json.js';
import { hasRole, isTurn, type Message } from '../values/message.js';
import { MAX_ID_LENGTH } from '../values/text.js';
import { invalidSeal } from './serve/seal.js';

/** What `run` and `withScope` set for everything that they start. */
export interface ScopeOptions extends ModelSettings, ScopeLimits {
  /** The user's request. It reaches every prompt word for word. `false` means that there is none. */
  goal?: string | false;
  /**
   * Whom the work is for, in at most 256 characters. It is `spancast.tenant` on Spancast's spans, and divides per-tenant
   * budgets and the cache.
   *
   * Work that names another tenant than the one in force has its own run, recording and trace, and only the settings
   * and limits that stood before that one was named, and its own plan (see `budget`). A first tenant, as in a batch over customers, inherits no goal,
   * history, event stream or `approve`.
   */
  tenant?: string;
  /** Put on Spancast's spans, whatever their length. An inner scope's are added to an outer one's. */
  attributes?: Attributes;
  /**
   * `gen_ai.conversation.id` on Spancast's spans, in at most 256 characters. Work that names another than the one in force
   * inherits no goal, history, event stream or `approve`.
   *
   * A `runId` means another run in each conversation. A run inside another is in that one's conversation, unless the
   * tenant is named again on the way, as a queue's job does. One that is set by a `withScope` outside any run reaches the
   * jobs that are woken there too, so start those with `detached`.
   */
  conversationId?: string;
  /**
   * The conversation before this request. It is sent whole with each model call, unless `context` limits it. Name the
   * tenant and the conversation with it, or outside it.
   *
   * It is mended first for any model, so it may be cut anywhere: system turns join the instructions, a tool result with
   * no call is left out, and half of a surrogate pair is replaced. Call ids and the order of turns change only for a
   * server that refuses them.
   */
  history?: readonly Message[];
  /** Cancels the work. Model calls stop at once. A tool that is not `readOnly` and has begun gets 30 s to finish. */
  signal?: AbortSignal;
}

const SCOPE_KEYS = ['goal', 'tenant', 'attributes', 'conversationId', 'history', 'signal'];

function checkHistory(history: ScopeOptions['history'], owner: string): void {
  if (history === undefined) return;
  if (!Array.isArray(history)) throw invalid(owner, 'history', 'a list of chat messages', history);
  // One that has its words in `parts` would reach the model empty.
  const hasParts = (message: unknown): boolean => isFields(message) && 'parts' in message && !message.content;
  const wrong = history.findIndex((message) => !isTurn(message) || !hasRole(message) || hasParts(message));
  if (wrong < 0) return;
  const hint = hasParts(history[wrong]) ? " (fromUiMessages() reads useChat's, which have `parts`)" : '';
  throw invalid(owner, `history[${wrong}]`, `a chat message, such as { role: 'user', content }${hint}`, history[wrong]);
}

export function checkScopeOptions(
  options: ScopeOptions,
  owner: string,
  own: readonly string[] = [],
  more: readonly OptionKind[] = [],
): void {
  checkSettings(options, owner, [...own, ...SCOPE_KEYS], ['scope', ...more]);
  checkGoal(options.goal, owner);
  const { attributes } = options;
  if (attributes !== undefined && (typeof attributes !== 'object' || Array.isArray(attributes)))
    throw invalid(owner, 'attributes', "an object, such as { 'user.id': id }", attributes);
  checkHistory(options.history, owner);
  expectSignal(owner, options.signal);
  for (const key of ['tenant', 'conversationId'] as const) {
    const id = options[key];
    expectText(owner, key, id);
    // They often come from a request, and are copied to every span. Cutting would merge two tenants.
    if (id && id.length > MAX_ID_LENGTH) throw invalid(owner, key, `at most ${MAX_ID_LENGTH} characters long`, id);
  }
}

/** `outer`, which is what is inherited, with all of `options` but the limits and the signal. */
export function applyScopeOptions(outer: Scope, options: ScopeOptions): Scope {
  const scope = withGoal(outer, options.goal);
  const { tenant = scope.tenant, conversationId = scope.conversationId } = options;
  const browser = browserBehind(options) ?? (options.history ? undefined : scope.browser);
  if (browser?.place && (browser.place.tenant !== tenant || browser.place.conversationId !== conversationId)) {
    throw invalidSeal('they were sealed for another tenant or conversationId');
  }
  return {
    ...scope,
    browser,
    tenant,
    beforeTenant: scope.tenant === undefined && options.tenant !== undefined ? outer : scope.beforeTenant,
    conversationId,
    attributes: options.attributes ? { ...scope.attributes, ...options.attributes } : scope.attributes,
    history: options.history ? [...options.history] : scope.history,
    settings: mergeSettings(scope.settings, options),
  };
}
