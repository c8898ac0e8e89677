// Runs a tool on valid arguments: after its approval, with its idempotency key, and not if its effect stands already.
import { reportFault } from '../core/faults.js';
import { finished } from '../core/member.js';
import { ATTR, CONTENT } from '../core/names.js';
import type { RunState } from '../core/run-state.js';
import { inScope, type Scope } from '../core/scope.js';
import { throwIfAborted } from '../core/signals.js';
import type { OpenSpan } from '../core/span.js';
import { messageOf, toText } from '../core/text.js';
import type { Tool, ToolContext } from '../core/tool.js';
import type { ToolCall } from '../model/call.js';
import { requestApproval } from '../policy/recording/approval.js';
import { type Claim, claimEffect, idempotencyKey } from '../policy/recording/effects.js';
import { canonical, digest } from '../policy/recording/format.js';
import { Place } from '../policy/recording/recorded.js';
import { recorderOf } from '../policy/recording/recorder.js';
import { Repeatable } from '../policy/recording/reworks.js';
import { mayHaveEffect } from '../policy/recording/trial.js';
import { decode, type Encoded, encode } from '../policy/recording/values.js';
import { markSideEffect } from '../policy/retry.js';
import { NO_RESULT, refused, STAND_IN, unprintable } from '../prompts/tools.js';
import { own, type Worded } from '../prompts/wording.js';

/** A tool call that succeeded, as `check` sees it. */
export interface ToolResult {
  readonly name: string;
  readonly args: unknown;
  readonly result: unknown;
}

export interface ToolAnswer {
  /** What the model is told: the result, or what went wrong. */
  readonly told: Worded;
  readonly result?: ToolResult;
}

/** A call of a tool that exists, with arguments that have passed its schema. */
export interface ValidCall {
  readonly tool: Tool;
  readonly call: ToolCall;
  readonly args: unknown;
  readonly span: OpenSpan;
  /** How many effects the run had had when the model asked for this one. */
  readonly effectsSeen: number;
}

interface SavedResult extends Encoded {
  /** Only where the value does not give it again. */
  readonly text?: string;
}

const asData = (text: string): Worded => own(text, text);

const toldOf = (result: unknown): Worded => (result === undefined ? NO_RESULT : asData(toText(result)));

/** As the model wrote them, since a schema's defaults may differ from run to run. */
function writtenArguments({ arguments: text }: ToolCall): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function answerWith(result: unknown, { tool: { name }, args, span }: ValidCall): ToolAnswer {
  span.content(CONTENT.toolResult, result);
  try {
    return { told: toldOf(result), result: { name, args, result } };
  } catch (error) {
    return { told: unprintable(messageOf(error)), result: { name, args, result: undefined } };
  }
}

function save({ told, result }: ToolAnswer): SavedResult {
  const encoded = encode(result?.result);
  const isUnprintable = result?.result === undefined && told !== NO_RESULT;
  return encoded.lost || isUnprintable ? { ...encoded, text: told.text } : encoded;
}

function restore({ value, lost, text }: SavedResult, valid: ValidCall): ToolAnswer {
  const result = decode(value);
  const answer = answerWith(result, valid);
  if (text === undefined) return answer;
  if (!lost) return { ...answer, told: { ...unprintable(''), text } };
  const { name } = valid.tool;
  const get = (): unknown => {
    const message =
      `A check read the recorded result of "${name}", of which a recording holds only the data (${lost.join(', ')}). ` +
      'Return plain data from the tool.';
    reportFault(new Error(message), `replaying ${name}`);
    return result;
  };
  return { told: asData(text), result: Object.defineProperty(answer.result, 'result', { get }) };
}

async function perform(valid: ValidCall, scope: Scope, key: () => string): Promise<ToolAnswer> {
  const context: ToolContext = {
    signal: scope.signal ?? new AbortController().signal,
    get idempotencyKey() {
      return key();
    },
  };
  return answerWith(await inScope(scope, () => finished(valid.tool.execute(valid.args, context, valid.span))), valid);
}

/** What the model is told of a refusal, if there is one. */
async function refusal({ tool: { name, approval }, args }: ValidCall, scope: Scope): Promise<Worded | undefined> {
  if (typeof approval === 'function' && (await approval(args)) === false) return undefined;
  const { approved, reason } = await requestApproval({ kind: 'tool', name, args }, scope);
  return approved ? undefined : refused(reason);
}

/** The answer of a call that has its number among equal ones. With no `result`, it was refused. */
async function runClaimed(
  valid: ValidCall,
  claim: Claim,
  asked: { hash: string; request: unknown },
): Promise<ToolAnswer> {
  const { tool, args, span } = valid;
  const { scope } = span.spec;
  const { role } = scope;
  const recorder = recorderOf(scope);
  const isLeftOut = !tool.readOnly && !mayHaveEffect(scope, tool.name);
  const id = idempotencyKey(scope, claim);
  const effect = tool.readOnly || isLeftOut ? undefined : { id, idempotent: tool.idempotent };
  // A live agent may look up what the recorded one did not.
  const mayRun = tool.readOnly && role ? [role.name, role.agent, `${role.agent}.${role.name}`] : [];
  // Taken before the approval, whose timing varies.
  const place = recorder && new Place(recorder, { kind: 'tool', scope, ...asked, names: [tool.name], mayRun, effect });
  const repeatable = tool.readOnly ? undefined : new Repeatable((scope.run as RunState).journal, claim.path);
  const earlier = place?.isRecorded ? undefined : repeatable?.takeEarlier(valid.effectsSeen);
  if (earlier) {
    span.set({ [ATTR.source]: 'rework' });
    span.content(CONTENT.toolResult, earlier.result);
    return earlier.answer as ToolAnswer;
  }

  const told = tool.approval && !isLeftOut && (await refusal(valid, scope));
  if (told) return { told };
  throwIfAborted(scope.signal);
  if (!tool.readOnly) markSideEffect(scope);
  if (isLeftOut) span.set({ [ATTR.source]: 'trial' });
  const live = async (): Promise<ToolAnswer> =>
    isLeftOut ? answerWith(STAND_IN, valid) : perform(valid, { ...scope, path: claim.path }, () => id);
  const answer = await (place?.fill({
    span,
    perform: live,
    settle: (result) => answerWith(result, valid),
    save,
    restore: (result) => restore(result as SavedResult, valid),
  }) ?? live());
  repeatable?.ran({ name: tool.name, args, result: answer.told.text, answer });
  return answer;
}

export async function runTool(valid: ValidCall): Promise<ToolAnswer> {
  const { tool, call, span } = valid;
  const { scope } = span.spec;
  const { journal } = scope.run as RunState;
  const request = writtenArguments(call);
  if (tool.readOnly && !tool.approval && !recorderOf(scope)) {
    let key: string | undefined;
    const keyIfRead = (): string => {
      key ??= idempotencyKey(scope, claimEffect(journal, scope.path, digest(canonical(request))));
      return key;
    };
    return perform(valid, scope, keyIfRead);
  }

  const hash = digest(canonical(request));
  const claim = claimEffect(journal, scope.path, hash);
  try {
    const answer = await runClaimed(valid, claim, { hash, request });
    if (!answer.result) claim.release();
    return answer;
  } catch (error) {
    claim.release();
    throw error;
  }
}
