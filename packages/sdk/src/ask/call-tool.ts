import { isFatal, SpancastError } from '../core/errors.js';
import { ATTR, CONTENT, type Outcome } from '../core/names.js';
import { trackBusy } from '../core/run-state.js';
import { apartFromRole, type Scope } from '../core/scope.js';
import { throwIfAborted } from '../core/signals.js';
import { type OpenSpan, observe } from '../core/span.js';
import { MAX_ID_LENGTH, shorten } from '../core/text.js';
import type { ToolCall } from '../model/call.js';
import { recorderOf } from '../policy/recording/recorder.js';
import { effectsSeen } from '../policy/recording/reworks.js';
import { toolFailed } from '../prompts/tools.js';
import { runTool, type ToolAnswer } from './run-tool.js';
import type { ReadyTool, Toolbox } from './toolbox.js';

export type { ToolResult } from './run-tool.js';

/** Stands for a name that the model made up, so that span names and metric labels stay bounded. */
const UNKNOWN_TOOL = 'unknown';

async function execute({ tool, contract }: ReadyTool, call: ToolCall, span: OpenSpan): Promise<ToolAnswer> {
  const { scope } = span.spec;
  const seen = effectsSeen(scope);
  const read = await contract.read(call.arguments);
  if (!read.ok) {
    throw new SpancastError('INVALID_TOOL_ARGUMENTS', `The arguments for "${tool.name}" are not valid.`, {
      detail: read.problems.join('; '),
    });
  }
  throwIfAborted(scope.signal);
  return runTool({ tool, call, args: read.value, span, effectsSeen: seen });
}

/** Runs one tool call in its span. A mistake of the model's or an error of the tool's goes back to the model. */
export async function callTool(call: ToolCall, toolbox: Toolbox, outer: Scope): Promise<ToolAnswer> {
  const ready = toolbox.tools.get(call.name);
  const name = ready ? call.name : UNKNOWN_TOOL;
  const scope = apartFromRole(outer, name);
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
  for (let step = scope.step; step; step = step.parent) step.toolCalls += 1;
  for (const { tool } of toolbox.tools.values()) if (tool.readOnly) recorderOf(scope)?.guard?.harmless.add(tool.name);
  const emit = scope.run?.emit;
  const onEnd = (_span: OpenSpan, status: Outcome): void => emit?.({ type: 'tool', status, name, agent });
  const answer = observe({ kind: 'tool', name: `execute_tool ${name}`, attributes, scope, onEnd }, async (span) => {
    emit?.({ type: 'tool', status: 'started', name, agent });
    span.content(CONTENT.toolArguments, call.arguments);
    if (ready) return execute(ready, call, span);
    throw new SpancastError('UNKNOWN_TOOL_CALLED', 'The model called a tool that it does not have.', {
      detail: `There is no "${call.name}". The tools are: ${[...toolbox.tools.keys()].join(', ') || 'none'}.`,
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
