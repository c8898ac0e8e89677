import { ATTR } from '../../../../sdk/src/internal.js';
import { failedAttempts } from '../describe.js';
import { type Step, textAt } from '../step.js';

const BY_ERROR_TYPE = new Map([
  ['MISSING_API_KEY', 'Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs no key.'],
  ['MISSING_MODEL', 'Name a model, in SPANCAST_MODEL or with configure({ model }).'],
  ['MODEL_NOT_FOUND', "Check the base URL, which mostly ends in /v1, and the model's name: a retry cannot help."],
  ['INVALID_REPLY', "Check that the base URL is that of a model's API. It mostly ends in /v1."],
  ['CONNECTION_FAILED', 'Start the server, or check the host and port of the base URL.'],
  ['KEY_UNAVAILABLE', "Check the client's apiKey function, token provider or workload identity."],
  ['REQUEST_NOT_SENT', "Check the client's credentials and headers, and the request's params: a retry cannot help."],
  ['QUOTA_EXCEEDED', "Top up the account's credit, or add a fallback model."],
  ['IDLE_TIMEOUT', 'Raise idleTimeoutMs if the model is just slow, or add a fallback model.'],
  ['CHECK_FAILED', 'Say in its instructions what the checks want, allow more attempts, or use a stronger model.'],
  ['EXHAUSTED', 'Say in its instructions when to stop, or raise the bound that the error names.'],
  ['CONTEXT_TOO_LONG', 'Send it less: use a handoff to pass on summaries, or a model with a larger context.'],
  ['REFUSED', 'Read the prompt with "spancast show --log", and reword it or use another model.'],
  ['FILTERED', 'Read the prompt with "spancast show --log", and reword it.'],
  ['DEADLOCK', 'Have one of the agents use mail.send() in place of mail.request().'],
  ['INVALID_TOOL_ARGUMENTS', "Describe the tool's arguments in its schema, with an example."],
  ['UNKNOWN_TOOL_CALLED', 'Name only tools that the role has in its instructions.'],
  ['EFFECT_IN_TRIAL', 'Mark the tool readOnly if it has no effect, or name it in live to let it run for real.'],
  [
    'EFFECT_UNKNOWN',
    'Find out whether the tool had its effect, and resume with effects set to its result or to "run".',
  ],
  [
    'RESUME_DIVERGED',
    'Mask what has changed, such as a date, with normalize, or settle the call by resuming with effects.',
  ],
  ['RUN_IN_PROGRESS', 'Wait for the other attempt of this run to end, and then resume it to get its outcome.'],
]);

/** The other codes of a ConfigError. A span has an error's code, and not its class. */
const CONFIG_CODES: ReadonlySet<string> = new Set([
  ...['APPROVAL_FAILED', 'ASK_OUTSIDE_ROLE', 'BUDGET_NOT_SHARED', 'CYCLE', 'DUPLICATE_TOOL', 'EMPTY_TOPOLOGY'],
  ...['INVALID_BASE_URL', 'INVALID_CHECK', 'INVALID_DECORATOR', 'INVALID_MEMBER', 'INVALID_OPTION'],
  ...['INVALID_PROMPT', 'INVALID_SCHEMA', 'INVALID_VERDICT', 'KEY_IN_INPUT', 'MAIL_CLOSED', 'MISSING_API_KEY'],
  ...['MISSING_GOAL', 'MISSING_MODEL', 'MISSING_PEER', 'NEWER_FORMAT', 'NOT_JSON', 'NOT_RECORDED', 'PROVIDER_EXISTS'],
  ...['TELEMETRY_RUNNING', 'TENANT_REQUIRED', 'TOO_DEEP', 'UNBOUND_METHOD', 'UNKNOWN_LIVE', 'UNKNOWN_MEMBER'],
  ...['UNKNOWN_OPTION', 'UNKNOWN_PRICE', 'UNKNOWN_TOOL', 'UNSUPPORTED_SCHEMA'],
]);

/** What to try for the error of `step`, or for its failed attempts. */
export function fixFor(step: Step): string {
  const code = textAt(step, ATTR.errorType) ?? '';
  const known = BY_ERROR_TYPE.get(code);
  if (known) return known;
  if (CONFIG_CODES.has(code)) return 'Change the program or its set-up as the error says: a retry cannot help.';
  if (step.kind === 'tool') return 'Fix the tool, or have the role check that it has a tool result before it answers.';
  if (step.kind !== 'llm') return 'Fix the code that threw. If the error comes and goes, add @Retry.';
  const last = failedAttempts(step).at(-1) ?? '';
  if (last === 'HTTP 429') return "Lower the run's concurrency, check the account's quota, or add a fallback model.";
  if (/^HTTP 40[123]$/.test(last)) return "Check the client's API key, and the account's credit.";
  if (/^HTTP 4(?!08|09)/.test(last)) return "Check the model's name and the request's settings: a retry cannot help.";
  return 'If the server fails often, add a fallback model, or allow more attempts with @Retry.';
}
