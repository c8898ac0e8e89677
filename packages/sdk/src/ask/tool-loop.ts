// The one tool loop: asks the model, and runs the tools it calls, until it answers.

import { ExhaustedError, ModelError } from '../errors/errors.js';
import type { ModelCall } from '../model/call.js';
import { newCall } from '../model/call.js';
import { callModel, serverOf } from '../model/chain.js';
import type { Model, ModelSchema, Reply } from '../model/model.js';
import type { ModelSettings } from '../model/settings.js';
import { withWording } from '../model/wording.js';
import type { Scope } from '../scope/scope.js';
import { scrub } from '../telemetry/secrets.js';
import type { Attachment } from '../values/attachments.js';
import type { Message } from '../values/message.js';
import { shorten } from '../values/text.js';
import { attachedTurn } from './attached.js';
import { answerCall, type ToolResult } from './call-tool.js';
import { floorOf } from './floor.js';
import type { TextRelay } from './relay.js';
import type { Toolbox } from './toolbox.js';

const DEFAULT_MAX_STEPS = 8;
/** In one reply. A model that falls into repeating a call would otherwise repeat its side effect without end. */
const MAX_TOOL_CALLS = 128;
const MAX_REFUSAL_LENGTH = 500;

/** What one `ask` keeps across its attempts. Tool turns stay, so that no tool has to run twice. */
export interface Exchange {
  readonly settings: ModelSettings;
  readonly model: Model;
  readonly toolbox: Toolbox;
  readonly output: ModelSchema | undefined;
  readonly relay: TextRelay | undefined;
  readonly toolTurns: Message[];
  readonly toolResults: ToolResult[];
  readonly onRejected: ModelCall['onRejected'];
  round: number;
  /** See `ModelRequest`. */
  answerOnly?: true;
}

/** Why a reply cannot be used at all. The same request would meet the same end, so it is not repeated. */
function unusable(reply: Reply, { settings }: Exchange, scope: Scope): ModelError | undefined {
  const who = `The reply to "${scope.role?.name}"`;
  if (reply.toolCalls.length > MAX_TOOL_CALLS) {
    return new ModelError(
      'REPLY_TOO_LARGE',
      `${who} has ${reply.toolCalls.length} tool calls, and the limit is ${MAX_TOOL_CALLS}. None was run. ` +
        'Let the tool take a list.',
    );
  }
  switch (reply.finishReason) {
    case 'length': {
      const maxTokens = settings.maxTokens ?? reply.usage?.outputTokens;
      const limit = maxTokens === undefined ? 'its output limit' : `its limit of ${maxTokens} tokens`;
      return new ModelError(
        'TRUNCATED',
        `${who} was cut off at ${limit}. Raise maxTokens, or ask for less. A model's reasoning counts towards it.`,
      );
    }
    case 'content_filter':
      return new ModelError('FILTERED', `${who} was stopped by the provider's content filter. Change the prompt.`);
    case 'refusal':
      return new ModelError('REFUSED', `${who} was a refusal. Change the prompt or the model.`, {
        detail: shorten(scrub(reply.text, scope.run?.secrets), MAX_REFUSAL_LENGTH),
      });
    default:
      return undefined;
  }
}

async function runTools(reply: Reply, hidden: readonly string[], exchange: Exchange, scope: Scope): Promise<void> {
  const { settings, round } = exchange;
  const toolbox = {
    ...exchange.toolbox,
    tools: new Map([...exchange.toolbox.tools].filter(([name]) => !hidden.includes(name))),
  };
  const tools = Array.from(toolbox.tools.values(), ({ tool }) => tool);
  const turn = { toolbox, settings, tools, round, ask: exchange };
  // All settle before any error is thrown, so that no tool is left running behind a failed call.
  const settled = await Promise.allSettled(reply.toolCalls.map((call) => answerCall(call, turn, scope)));
  exchange.toolTurns.push(reply.message);
  const attachments: Attachment[] = [];
  for (const [index, call] of reply.toolCalls.entries()) {
    const outcome = settled[index];
    if (outcome?.status !== 'fulfilled') throw outcome?.reason;
    const { told, result } = outcome.value;
    exchange.toolTurns.push(withWording({ role: 'tool', tool_call_id: call.id, content: told.text }, [told]));
    if (result) exchange.toolResults.push(result);
    attachments.push(...(outcome.value.attachments ?? []));
  }
  if (attachments.length > 0) exchange.toolTurns.push(attachedTurn(attachments));
}

/** The text of the first reply that calls no tool. */
export async function converse(
  openingFor: (server: string) => readonly Message[],
  exchange: Exchange,
  scope: Scope,
): Promise<string> {
  const { settings, model, toolbox, output, relay, toolTurns, onRejected, answerOnly } = exchange;
  const maxSteps = settings.maxSteps ?? DEFAULT_MAX_STEPS;
  const opening = openingFor(serverOf(model, settings));
  for (let step = 1; ; step++) {
    const hiddenTools: string[] = [];
    const reply = await callModel(
      newCall(scope, model, settings, {
        messages: opening.concat(toolTurns),
        messagesFor: (server) => openingFor(server).concat(toolTurns),
        tools: toolbox.definitions,
        output,
        answerOnly,
        onText: relay?.nextReply(),
        takeBack: relay?.takeBack,
        onRejected,
        hiddenTools,
      }),
    );
    const error = unusable(reply, exchange, scope);
    if (error) throw error;
    if (reply.toolCalls.length === 0) return reply.text;
    relay?.withdraw();
    if (step >= maxSteps) {
      throw new ExhaustedError(
        `"${scope.role?.name}" was still calling tools after ${maxSteps} model calls. ` +
          'Raise maxSteps, or tell the role when to stop.',
        {
          reason: 'max_steps',
          results: exchange.toolResults.map(({ name, result }) => ({ name, output: result })),
        },
      );
    }
    const before = toolTurns.length;
    await runTools(reply, hiddenTools, exchange, scope);
    floorOf(scope)?.heard(toolTurns.slice(before));
  }
}
