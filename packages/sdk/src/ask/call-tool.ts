import { randomUUID } from 'node:crypto';
import { SpancastError } from '../errors/errors.js';
import type { ToolCall, ToolTurn } from '../model/call.js';
import { callerIn } from '../model/call.js';
import { callTool } from '../model/chain.js';
import type { ToolRequest } from '../model/model.js';
import type { ModelSettings } from '../model/settings.js';
import { ToolRefusedError } from '../model/tool.js';
import type { Worded } from '../model/wording.js';
import { data } from '../model/wording.js';
import {
  invalidArguments,
  NO_SUCH_TOOL,
  refused,
  toldOf,
  toolFailed,
  toolsOnOffer,
  unprintable,
} from '../prompts/tools.js';
import type { Outcome, ToolUse } from '../scope/events.js';
import { trackBusy } from '../scope/run-state.js';
import { declareFields, type Scope } from '../scope/scope.js';
import { isFatal, throwIfAborted } from '../scope/signals.js';
import { ATTR, CONTENT } from '../telemetry/names.js';
import { type OpenSpan, observe } from '../telemetry/span.js';
import { type Attachment, mayName } from '../values/attachments.js';
import { attachmentsIn, MAX_ID_LENGTH, shorten } from '../values/text.js';
import type { ReadyTool, Toolbox } from './toolbox.js';
import { apartFromRole } from './toolbox.js';

declare module '../scope/scope.js' {
  interface Scope {
    /** The innermost tool call around, so that a served run can tell which call an approval is for. */
    readonly toolUse: ToolUse | undefined;
  }
}

declareFields('place', { toolUse: undefined });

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
  /** By the names that `told` has for them. */
  readonly attachments?: ReadonlyMap<string, Attachment>;
}

/** What the calls of one reply share. */
export interface Turn extends ToolTurn {
  readonly toolbox: Toolbox;
  readonly settings: ModelSettings;
  /** Told of each call whose arguments have passed. */
  readonly onCall: () => void;
}

/** Stands for a name that the model made up, so that span names and metric labels stay bounded. */
const UNKNOWN_TOOL = 'unknown';

function answerOf(result: unknown, { name, args, notes: { shown } }: ToolCall): ToolAnswer {
  if (!shown || shown.result !== result) return { told: toldOf(result), result: { name, args, result } };
  const told = shown.isData ? data(shown.text) : unprintable(shown.text);
  const get = (): unknown => {
    shown.onRead?.();
    return result;
  };
  return { told, result: Object.defineProperty({ name, args, result }, 'result', { get }) };
}

async function execute({ tool, contract }: ReadyTool, text: string, turn: Turn, span: OpenSpan): Promise<ToolAnswer> {
  const { scope } = span.spec;
  const read = await contract.read(text, true);
  if (!read.ok) {
    throw new SpancastError('INVALID_TOOL_ARGUMENTS', invalidArguments(tool.name), {
      detail: read.problems.join('; '),
    });
  }
  throwIfAborted(scope.signal);
  turn.onCall();
  const args = read.value;
  const call: ToolCall = {
    ...callerIn(scope),
    ...{ name: tool.name, args, readOnly: tool.readOnly === true, tool, scope, span, turn, settings: turn.settings },
    written: { text, args },
    idempotencyKey: randomUUID,
    notes: {},
  };
  try {
    const result = await callTool(call);
    span.content(CONTENT.toolResult, result);
    const answer = answerOf(result, call);
    return mayName(answer.told.text) ? { ...answer, attachments: attachmentsIn(result) } : answer;
  } catch (error) {
    if (error instanceof ToolRefusedError) return { told: refused(error.reason) };
    throw error;
  }
}

/**
 * Runs one tool call in its span. A mistake of the model's or an error of the tool's goes back to the model.
 * `onAnswer` gets what the model will be told, before the run's listener hears that the call has ended.
 */
export async function answerCall(
  call: ToolRequest,
  turn: Turn,
  outer: Scope,
  onAnswer?: (text: string) => void,
): Promise<ToolAnswer> {
  const { toolbox } = turn;
  const ready = toolbox.tools.get(call.name);
  const name = ready ? call.name : UNKNOWN_TOOL;
  const use: ToolUse = { id: call.id, arguments: call.arguments };
  const scope = { ...apartFromRole(outer, name), toolUse: use };
  const agent = scope.role?.agent;
  const attributes = {
    [ATTR.operation]: 'execute_tool',
    [ATTR.toolName]: name,
    [ATTR.toolCallId]: shorten(call.id, MAX_ID_LENGTH),
    [ATTR.toolType]: 'function',
    [ATTR.toolReadOnly]: ready?.tool.readOnly === true,
    [ATTR.agent]: agent,
    [ATTR.role]: scope.role?.name,
  };
  const emit = scope.run?.emit;
  const onEnd = (_span: OpenSpan, status: Outcome, value: unknown): void => {
    if (status === 'ok') {
      const { result, told } = value as ToolAnswer;
      use.answered = result;
      use.told = told.text;
    } else if (status === 'failed' && !isFatal(value)) use.told = toolFailed(value).text;
    if (use.told !== undefined) onAnswer?.(use.told);
    emit?.({ type: 'tool', status, name, agent, use });
  };
  const answer = observe({ kind: 'tool', name: `execute_tool ${name}`, attributes, scope, onEnd }, async (span) => {
    emit?.({ type: 'tool', status: 'started', name, agent, use });
    span.content(CONTENT.toolArguments, call.arguments);
    if (ready) return execute(ready, call.arguments, turn, span);
    throw new SpancastError('UNKNOWN_TOOL_CALLED', NO_SUCH_TOOL, {
      detail: toolsOnOffer(call.name, [...toolbox.tools.keys()]),
    });
  });
  if (!ready?.tool.readOnly) trackBusy(scope.run, answer);
  try {
    return await answer;
  } catch (error) {
    throwIfAborted(scope.signal);
    if (isFatal(error)) throw error;
    return { told: toolFailed(error) };
  }
}
