import { ATTR } from '../../../../sdk/src/core/names.js';
import { failedAttempts } from '../describe.js';
import { type Step, textAt } from '../step.js';

const BY_ERROR_TYPE = new Map([
  ['CHECK_FAILED', 'Say in its instructions what the checks want, allow more attempts, or use a stronger model.'],
  ['EXHAUSTED', 'Say in its instructions when to stop, or raise the bound that the error names.'],
  ['CONTEXT_TOO_LONG', 'Send it less: use a handoff to pass on summaries, or a model with a larger context.'],
  ['REFUSED', 'Read the prompt with "spancast show --log", and reword it or use another model.'],
  ['FILTERED', 'Read the prompt with "spancast show --log", and reword it.'],
  ['DEADLOCK', 'Have one of the agents use mail.send() in place of mail.request().'],
  ['INVALID_TOOL_ARGUMENTS', "Describe the tool's arguments in its schema, with an example."],
  ['UNKNOWN_TOOL_CALLED', 'Name only tools that the role has in its instructions.'],
]);

/** What to try for the error of `step`, or for its failed attempts. */
export function fixFor(step: Step): string {
  const known = BY_ERROR_TYPE.get(textAt(step, ATTR.errorType) ?? '');
  if (known) return known;
  if (step.kind === 'tool') return 'Fix the tool, or have the role check that it has a tool result before it answers.';
  if (step.kind !== 'llm') return 'Fix the code that threw. If the error comes and goes, add @Retry.';
  const last = failedAttempts(step).at(-1) ?? '';
  if (last === 'HTTP 429') return "Lower the run's concurrency, check the account's quota, or add a fallback model.";
  if (/^HTTP 40[123]$/.test(last)) return "Check the client's API key, and the account's credit.";
  if (/^HTTP 4(?!08|09)/.test(last)) return "Check the model's name and the request's settings: a retry cannot help.";
  return 'If the server fails often, add a fallback model, or allow more attempts with @Retry.';
}
