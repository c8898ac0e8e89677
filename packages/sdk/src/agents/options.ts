// What each decorator and its plain-function form take.
import type { Attributes } from '@opentelemetry/api';
import { ConfigError } from '../errors/errors.js';
import { expectFlag, expectKnown, expectText, invalid } from '../errors/expect.js';
import { checkGoal, checkHistoryFlag, checkSettings } from '../model/options.js';
import type { Settings } from '../model/settings.js';
import { checkApproval, type ToolOptions } from '../model/tool.js';
import { checkGuard, type Guard } from '../run/guard.js';
import { checkRetry } from '../scope/retry.js';
import type { RetryOptions, Withholding } from '../scope/scope.js';
import { isSchema, notSchema } from '../values/schema.js';

/** What `self` is until its type is given, so that the compiler's error says the fix. */
export interface AnnotateSelfWithYourClass {
  readonly annotate: '(self: YourClass) => …';
}

/**
 * A value, or a function of the instance for one that is injected or fetched: `(self: Support) => self.openai`. The
 * function may be async: `ask` waits for it, within the role's timeout.
 */
export type OfInstance<Self, Value> = Value | ((self: Self) => Value | PromiseLike<Value>);

export interface AgentOptions<Self = never> extends Omit<Settings, 'client'> {
  /** Its name on spans and in `usage.byAgent`. Default: the class's name. */
  name?: string;
  /** Tells a supervisor or a planner what to give this agent. */
  description?: string;
  /** The `OpenAI` client, or a function of the instance that gives it. */
  client?: OfInstance<Self, NonNullable<Settings['client']>>;
}

/** The name of a `@Tool` method of the same class, a `tool()`, or an instance, which stands for all its tools. */
export type ToolSource = string | object;

export interface RoleOptions<Self = never, Input = never> extends AgentOptions<Self>, Withholding {
  /** The system prompt. */
  instructions: OfInstance<Self, string>;
  /**
   * The prompt's version, on the role's spans and in `spancast stats`. Default: a short hash of the instructions, so
   * give one where they differ from call to call, as with a customer's name or the date in them. An instrumented
   * client's call outside any role has a hash of its system messages.
   */
  version?: string;
  /**
   * Default: the method's name. Give a `role()` one: traces and statistics else know it by its function's name, or as
   * `agent`.
   */
  name?: string;
  /** Tells a supervisor or a planner what to give this role. */
  description?: string;
  /**
   * What the model may call, MCP tools included. Each needs its own name, of 1 to 64 letters, digits, `_` or `-`.
   *
   * A `tool_choice` in `params` that forces a call holds until a tool has been called. A call that the server leaves in
   * the reply's text is never the answer: it is run if it is plain and marked as one, and else asked for again.
   */
  tools?: OfInstance<Self, readonly ToolSource[]>;
  /**
   * Refuses or rewrites the first argument before the method is called, once for all its retries. The call then gives a
   * promise, so the method must give one too, or an `ask.stream`, or be an async generator.
   */
  guard?: Guard<Input>;
}

export interface TracedOptions {
  /** Default: `Class.method`. On a class, it takes the place of the class's name. */
  name?: string;
  /** Put on the span. */
  attributes?: Attributes;
}

/** All that Spancast's decorators say about one function. */
export interface Declaration {
  readonly role?: RoleOptions;
  readonly traced?: TracedOptions;
  readonly retry?: RetryOptions;
  readonly tool?: ToolOptions;
}

const TOOL_NAME = /^[a-zA-Z0-9_-]{1,64}$/;

// Without its parentheses a decorator is given the class or the method in place of its options.
function expectCalled(options: unknown, owner: string): void {
  if (typeof options !== 'function') return;
  throw new ConfigError('INVALID_DECORATOR', `${owner} is missing its parentheses. Write ${owner}().`);
}

export function agentOptions(options: AgentOptions, owner: string, own: readonly string[] = []): AgentOptions {
  expectCalled(options, owner);
  checkSettings(options, owner, [...own, 'name', 'description']);
  expectText(owner, 'name', options.name);
  return options;
}

export function roleOptions(given: string | RoleOptions, owner: string): RoleOptions {
  const options = typeof given === 'string' ? { instructions: given } : given;
  if (typeof options?.instructions !== 'string' && typeof options?.instructions !== 'function') {
    throw new ConfigError(
      'INVALID_OPTION',
      `${owner} needs instructions. Write ${owner}('You …') or ${owner}({ instructions: 'You …' }).`,
    );
  }
  agentOptions(options, owner, ['instructions', 'version', 'tools', 'guard', 'goal', 'history']);
  checkGuard(options.guard, owner);
  expectText(owner, 'version', options.version);
  checkGoal(options.goal, owner);
  checkHistoryFlag(options.history, owner);
  const { tools } = options;
  if (tools !== undefined && !Array.isArray(tools) && typeof tools !== 'function') {
    throw invalid(owner, 'tools', "a list, such as ['lookup']", tools);
  }
  return options;
}

export function tracedOptions(given: string | TracedOptions, owner: string): TracedOptions {
  const options = typeof given === 'string' ? { name: given } : given;
  expectCalled(options, owner);
  expectKnown(owner, options, ['name', 'attributes']);
  expectText(owner, 'name', options.name);
  return options;
}

export function retryOptions(options: RetryOptions, owner: string): RetryOptions {
  expectCalled(options, owner);
  checkRetry(options, owner);
  return options;
}

export function toolOptions(options: ToolOptions, owner: string): ToolOptions {
  expectKnown(owner, options, ['description', 'input', 'name', 'readOnly', 'idempotent', 'approval']);
  expectFlag(owner, 'readOnly', options.readOnly);
  expectFlag(owner, 'idempotent', options.idempotent);
  checkApproval(owner, options.approval);
  expectText(owner, 'description', options.description ?? '');
  if (!isSchema(options.input)) throw notSchema(owner, 'input', options.input);
  return options;
}

export function checkToolName(name: string): void {
  if (TOOL_NAME.test(name)) return;
  throw new ConfigError(
    'INVALID_OPTION',
    `${name ? `"${name}" cannot name a tool` : 'A tool has no name'}. ` +
      'Give it a `name` of 1 to 64 letters, digits, underscores or hyphens, which is what providers accept.',
  );
}
