// Asks a person: through `approve`, from `approvals`, or by stopping the run until it is resumed.

import { ConfigError, type ExhaustedError } from '../errors/errors.js';
import { expectText, invalid } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import { type Approvable, ToolRefusedError } from '../model/tool.js';
import { fromBrowser } from '../scope/browser.js';
import type { ApprovalRequest, Outcome } from '../scope/events.js';
import { isThenable } from '../scope/follow.js';
import { isGuarded } from '../scope/masks.js';
import { currentScope, declareFields, type RunState, type Scope } from '../scope/scope.js';
import { throwIfAborted, unlessAborted } from '../scope/signals.js';
import { ATTR, CONTENT } from '../telemetry/names.js';
import { type OpenSpan, observe } from '../telemetry/span.js';
import { mapValues } from '../values/collections.js';
import { canonical, digest, isFields } from '../values/json.js';
import { shorten } from '../values/text.js';
import { idIn } from './effects.js';
import { ApprovalRequiredError } from './errors.js';
import { keyOf } from './format.js';
import { journalOf } from './journal.js';
import { storedPath } from './paths.js';
import { Place } from './recorded.js';
import { ensureRecorder, type Recorder } from './recorder.js';
import { addressOfRun } from './run-address.js';
import type { Approval, Approve } from './store.js';
import { encode } from './values.js';

declare module '../scope/scope.js' {
  interface Scope {
    readonly approve: Approve | undefined;
    readonly approvals: Readonly<Record<string, Approval>>;
  }
}

declareFields('request', { approve: undefined });
// Answers by id stay with the recording: each is bound to one exact call in it, which could not be resumed otherwise.
declareFields('place', { approvals: {} });

const MAX_BY_LENGTH = 200;

type Answer = Exclude<Approval, boolean>;

export function toAnswer(given: unknown, owner: string, option: string): Answer {
  const answer = typeof given === 'boolean' ? { approved: given } : given;
  if (!isFields(answer) || typeof answer.approved !== 'boolean') {
    throw invalid(owner, option, 'true, false or { approved, by?, reason? }', isFields(given) ? given.approved : given);
  }
  const { approved, by, reason } = answer;
  expectText(owner, `"by" in ${option}`, by);
  expectText(owner, `"reason" in ${option}`, reason || undefined);
  return { approved, by, reason: reason || undefined } as Answer;
}

/** The answers that the run was given. A browser's reason is its user's text, and must not get around a guard. */
export function answersIn({ approvals, holder }: Scope): Record<string, Approval> {
  return mapValues(approvals, (answer) =>
    typeof answer === 'object' && fromBrowser.has(answer) && isGuarded(holder)
      ? { approved: answer.approved, by: answer.by }
      : answer,
  );
}

export async function askFor(request: ApprovalRequest, recorder: Recorder, scope: Scope): Promise<Answer> {
  const { approve, run } = scope;
  const approvals = answersIn(scope);
  if (Object.hasOwn(approvals, request.id)) return toAnswer(approvals[request.id], 'run()', 'an approval');
  run?.emit?.({ type: 'approval', status: 'requested', request });
  try {
    const signal = scope.signal ?? new AbortController().signal;
    const given = approve && (await unlessAborted(Promise.resolve(approve(request, { signal })), signal));
    if (given !== undefined) return toAnswer(given, 'run()', 'what approve returns');
  } catch (cause) {
    throwIfAborted(scope.signal);
    const message = `Asking for the approval of "${request.name}" failed, so it was not run. Fix \`approve\`, and resume.`;
    throw recorder.halt(new ConfigError('APPROVAL_FAILED', message, { cause, detail: `Cause: ${messageOf(cause)}` }));
  }
  throw await recorder.stopFor([request], storedPath(scope.path));
}

function notePending(span: OpenSpan, _outcome: Outcome, value: unknown): void {
  if (value instanceof ApprovalRequiredError) span.set({ [ATTR.decisionChoice]: 'pending' });
}

/**
 * A person's answer, in a decision span. A recorded answer stands, so that nobody is asked twice. A fork asks nobody: it
 * approves what it only pretends to do, and refuses what `wouldHappen` even there.
 */
function requestApproval(
  { kind, name, args }: Pick<ApprovalRequest, 'kind' | 'name' | 'args'>,
  scope: Scope,
  wouldHappen = false,
): Promise<Answer> {
  const run = scope.run as RunState;
  const recorder = ensureRecorder(journalOf(scope));
  const asked = { name, args: encode(args).value };
  const place = new Place(recorder, {
    kind: 'approval',
    scope,
    hash: digest(canonical(asked)),
    request: asked,
    names: kind === 'tool' ? [name] : [],
    mayRun: true,
  });
  const address = addressOfRun(recorder.journal);
  const id = idIn(scope, address.runId, keyOf(place.asked));
  const request: ApprovalRequest = { id, kind, name, args, agent: scope.role?.agent, ...address };
  const attributes = { [ATTR.agent]: scope.role?.agent, [ATTR.role]: scope.role?.name };
  return observe(
    { kind: 'decision', name: `decide approval of ${name}`, attributes, scope, onEnd: notePending },
    async (span) => {
      span.content(CONTENT.input, args);
      const answer = await place.fill<Answer>({
        span,
        perform: async () =>
          recorder.player?.fork ? { approved: !wouldHappen, by: 'fork' } : askFor(request, recorder, scope),
        save: (given) => given,
        restore: (result) => result as Answer,
      });
      const status = answer.approved ? 'approved' : 'refused';
      span.set({ [ATTR.decisionChoice]: status, [ATTR.decisionBy]: shorten(answer.by ?? 'caller', MAX_BY_LENGTH) });
      span.content(CONTENT.comment, answer.reason);
      run.emit?.({ type: 'approval', status, request });
      return answer;
    },
  );
}

/** Resolves once the tool may run. Undefined where it is plain at once that the call needs no approval. */
export function untilApproved(
  { name, approval, readOnly }: Approvable,
  args: unknown,
  scope: Scope,
): Promise<void> | undefined {
  if (!approval) return undefined;
  const ask = async (isNeeded: unknown): Promise<void> => {
    if (isNeeded === false) return;
    if (!scope.run) {
      const message = `"${name}" needs an approval, which only a run can ask for. Put the loop that calls it in run(fn, { approve }).`;
      throw new ConfigError('NOT_RECORDED', message);
    }
    const { approved, reason } = await requestApproval({ kind: 'tool', name, args }, scope, readOnly);
    if (!approved) throw new ToolRefusedError(reason);
  };
  const isNeeded = approval === true || approval(args);
  if (isNeeded === false) return undefined;
  return isThenable(isNeeded) ? Promise.resolve(isNeeded).then(ask) : ask(isNeeded);
}

/**
 * For a topology's `onExhausted`: puts its latest output to a person, by the same means as a tool's approval. The
 * request has `kind: 'result'` and `args: { output, problem }`. An approved output is the result, and the run is
 * `degraded`. If it is refused, or there is no output, the `ExhaustedError` stands.
 */
export function askPerson(name = 'result'): (error: ExhaustedError) => Promise<never> {
  expectText('askPerson()', 'the name', name);
  return async (error) => {
    const scope = currentScope();
    if (error.best === undefined || !scope.run) throw error;
    const args = { output: error.best, problem: error.message };
    const { approved } = await requestApproval({ kind: 'result', name, args }, scope);
    if (!approved) throw error;
    // The topology has put its own latest output here, so it fits whatever type that has.
    return error.best as never;
  };
}
