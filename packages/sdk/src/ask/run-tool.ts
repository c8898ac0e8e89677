// Runs a tool on valid arguments: after its approval, with its idempotency key, and not if a recording has its result.
import { reportFault } from '../core/faults.js';
import { finished } from '../core/member.js';
import { CONTENT } from '../core/names.js';
import type { RunState } from '../core/run-state.js';
import { inScope, type Scope } from '../core/scope.js';
import { throwIfAborted } from '../core/signals.js';
import type { OpenSpan } from '../core/span.js';
import { messageOf, toText } from '../core/text.js';
import type { Tool, ToolContext } from '../core/tool.js';
import type { ToolCall } from '../model/call.js';
import { requestApproval } from '../policy/recording/approval.js';
import { claimEffect, idempotencyKey, pathIn } from '../policy/recording/effects.js';
import { canonical, digest } from '../policy/recording/format.js';
import { Place } from '../policy/recording/recorded.js';
import { recorderOf } from '../policy/recording/recorder.js';
import { decode, type Encoded, encode } from '../policy/recording/values.js';
import { markSideEffect } from '../policy/retry.js';

/** A tool call that succeeded, as `check` sees it. */
export interface ToolResult {
  readonly name: string;
  readonly args: unknown;
  readonly result: unknown;
}

export interface ToolAnswer {
  /** What the model is told: the result, or what went wrong. */
  readonly text: string;
  readonly result?: ToolResult;
}

interface SavedResult extends Encoded {
  /** Only where the value does not give it again. */
  readonly text?: string;
}

const textOf = (result: unknown): string => (result === undefined ? 'Done.' : toText(result));

/** As the model wrote them, since a schema's defaults may differ from run to run. */
function writtenArguments({ arguments: text }: ToolCall): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function save({ text, result }: ToolAnswer): SavedResult {
  const encoded = encode(result?.result);
  const unprintable = result?.result === undefined && text !== textOf(undefined);
  return encoded.lost || unprintable ? { ...encoded, text } : encoded;
}

function restore({ value, lost, text }: SavedResult, name: string, args: unknown, span: OpenSpan): ToolAnswer {
  const result = decode(value);
  span.content(CONTENT.toolResult, result);
  const answer = { text: text ?? textOf(result), result: { name, args, result } };
  if (!lost) return answer;
  const get = (): unknown => {
    const message =
      `A check read the recorded result of "${name}", of which a recording holds only the data (${lost.join(', ')}). ` +
      'Return plain data from the tool.';
    reportFault(new Error(message), `replaying ${name}`);
    return result;
  };
  Object.defineProperty(answer.result, 'result', { get });
  return answer;
}

async function perform(
  tool: Tool,
  args: unknown,
  span: OpenSpan,
  scope: Scope,
  key: () => string,
): Promise<ToolAnswer> {
  const context: ToolContext = {
    signal: scope.signal ?? new AbortController().signal,
    get idempotencyKey() {
      return key();
    },
  };
  const result = await inScope(scope, () => finished(tool.execute(args, context, span)));
  span.content(CONTENT.toolResult, result);
  let text: string;
  try {
    text = textOf(result);
  } catch (error) {
    // The tool has run, so the model must not be told that it failed.
    return {
      text: `Done, but the result cannot be shown: ${messageOf(error)}`,
      result: { name: tool.name, args, result: undefined },
    };
  }
  return { text, result: { name: tool.name, args, result } };
}

/** What the model is told of a refusal, if there is one. */
async function refusal({ name, approval }: Tool, args: unknown, scope: Scope): Promise<string | undefined> {
  if (typeof approval === 'function' && (await approval(args)) === false) return undefined;
  const { approved, reason } = await requestApproval({ kind: 'tool', name, args }, scope);
  if (approved) return undefined;
  return `A person refused this call, so it was not run. Do not ask for it again.${reason ? ` Reason: ${reason}` : ''}`;
}

export async function runTool(tool: Tool, call: ToolCall, args: unknown, span: OpenSpan): Promise<ToolAnswer> {
  const { scope } = span.spec;
  const { journal } = scope.run as RunState;
  const recorder = recorderOf(scope);
  const hashOf = (request: unknown): string => digest(canonical(request));
  const keyAt = (path: string): string =>
    idempotencyKey(recorder?.player?.recording.runId ?? journal.runId, pathIn(journal, path));
  if (tool.readOnly && !tool.approval && !recorder) {
    let key: string | undefined;
    const keyIfRead = (): string => {
      key ??= keyAt(claimEffect(journal, scope.path, hashOf(writtenArguments(call))).path);
      return key;
    };
    return perform(tool, args, span, scope, keyIfRead);
  }

  const request = writtenArguments(call);
  const hash = hashOf(request);
  const claim = claimEffect(journal, scope.path, hash);
  const inner = { ...scope, path: claim.path };
  const live = (): Promise<ToolAnswer> => perform(tool, args, span, inner, () => keyAt(claim.path));
  const { role } = scope;
  // A live agent may look up what the recorded one did not.
  const mayRun = tool.readOnly && role ? [role.name, role.agent, `${role.agent}.${role.name}`] : [];
  const question = { kind: 'tool', scope, hash, request, names: [tool.name], mayRun } as const;
  // Taken before the approval, whose timing varies.
  const place = recorder && new Place(recorder, question);
  try {
    const refused = tool.approval && (await refusal(tool, args, scope));
    if (refused) {
      claim.release();
      return { text: refused };
    }
    throwIfAborted(scope.signal);
    if (!tool.readOnly) markSideEffect(scope);
    if (!place) return await live();
    return await place.fill({
      span,
      perform: live,
      save,
      restore: (result) => restore(result as SavedResult, tool.name, args, span),
    });
  } catch (error) {
    claim.release();
    throw error;
  }
}
