// The one tool loop: asks the model, and runs the tools it calls, until it answers.

import { ExhaustedError, ModelError } from '../errors/errors.js';
import type { ModelCall } from '../model/call.js';
import { newCall } from '../model/call.js';
import { callModel, serverOf } from '../model/chain.js';
import { completeReply, type Model, type ModelSchema, type Reply, type ToolRequest } from '../model/model.js';
import type { ModelSettings } from '../model/settings.js';
import { withWording } from '../model/wording.js';
import { callsWritten, triesToCall } from '../output/text-calls.js';
import type { Scope } from '../scope/scope.js';
import { scrub } from '../telemetry/secrets.js';
import type { Attachment } from '../values/attachments.js';
import type { Message } from '../values/message.js';
import { shorten } from '../values/text.js';
import { attachedTurn, attachmentCount, mayRefuseAttachments, withoutAttached } from './attached.js';
import { answerCall, type ToolResult } from './call-tool.js';
import { type Fit, fitFor, namingContext, unlimited } from './context/fit.js';
import { floorOf, holdCall } from './floor.js';
import type { Receiver } from './prompt.js';
import type { TextRelay } from './relay.js';
import { forbidsTools, unforced } from './tool-choice.js';
import type { Toolbox } from './toolbox.js';

const DEFAULT_MAX_STEPS = 8;
/** In one reply. A model that falls into repeating a call would otherwise repeat its side effect without end. */
const MAX_TOOL_CALLS = 128;
const MAX_REFUSAL_LENGTH = 500;

/** What one `ask` keeps across its attempts. Tool turns stay, so that no tool has to run twice. */
export interface Exchange {
  /** A forced choice of tool leaves them once a tool has been called. */
  settings: ModelSettings;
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
  /** See `Receiver`. */
  textOnly?: true;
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
  const onCall = (): void => {
    exchange.settings = unforced(settings);
  };
  const turn = { toolbox, settings, tools, round, onCall, ask: exchange };
  const floor = floorOf(scope);
  const hasEffect = ({ name }: ToolRequest): boolean => tools.some((tool) => tool.name === name && !tool.readOnly);
  const held = reply.toolCalls.map((call) => (floor && hasEffect(call) ? holdCall(floor, call) : undefined));
  // All settle before any error is thrown, so that no tool is left running behind a failed call.
  const settled = await Promise.allSettled(
    reply.toolCalls.map((call, index) => answerCall(call, turn, scope, held[index]?.answered)),
  );
  const turns: Message[] = [reply.message];
  const attachments = new Map<string, Attachment>();
  for (const [index, call] of reply.toolCalls.entries()) {
    const outcome = settled[index];
    if (outcome?.status !== 'fulfilled') throw outcome?.reason;
    const { told, result } = outcome.value;
    turns.push(withWording({ role: 'tool', tool_call_id: call.id, content: told.text }, [told]));
    if (result) exchange.toolResults.push(result);
    for (const [name, part] of outcome.value.attachments ?? []) attachments.set(name, part);
  }
  if (attachments.size > 0) turns.push(attachedTurn([...attachments.values()]));
  exchange.toolTurns.push(...turns);
  for (const call of held) call?.release();
  floor?.heard(turns);
}

type Opening = (receiver: Receiver) => readonly Message[];
type Given = Pick<ModelCall, 'messages' | 'hiddenTools' | 'onText' | 'takeBack'>;

function wholeFor(receiver: Receiver, openingFor: Opening, { toolTurns }: Exchange): Message[] {
  const messages = openingFor(receiver).concat(toolTurns);
  return receiver.textOnly ? withoutAttached(messages) : messages;
}

const asText = (openingFor: Opening, exchange: Exchange): Message[] =>
  wholeFor({ server: serverOf(exchange.model, exchange.settings), textOnly: true }, openingFor, exchange);

function sendFitted(fit: Fit, given: Given, openingFor: Opening, exchange: Exchange, scope: Scope): Promise<Reply> {
  const { settings, model, toolbox, output, onRejected, answerOnly, textOnly } = exchange;
  const messages = fit(given.messages);
  const messagesFor = (server: string): readonly Message[] => fit(wholeFor({ server, textOnly }, openingFor, exchange));
  const [{ hiddenTools, onText, takeBack }, tools] = [given, toolbox.definitions];
  const request = { messages, messagesFor, tools, hiddenTools, output, answerOnly, onText, takeBack, onRejected };
  return callModel(newCall(scope, model, settings, request)).catch((error) => {
    const plain = mayRefuseAttachments(error) && asText(openingFor, exchange);
    if (!plain || attachmentCount(fit(plain)) >= attachmentCount(messages)) {
      throw namingContext(error, settings.context?.maxTokens);
    }
    exchange.textOnly = true;
    return nextReply({ ...given, messages: plain }, openingFor, exchange, scope);
  });
}

/** One reply, to the messages so far as far as they fit. */
function nextReply(given: Given, openingFor: Opening, exchange: Exchange, scope: Scope): Promise<Reply> {
  const { settings, model, toolbox, output } = exchange;
  const { context } = settings;
  const send = (fit: Fit): Promise<Reply> => sendFitted(fit, given, openingFor, exchange, scope);
  if (!context) return send(unlimited);
  return fitFor({ ...given, tools: toolbox.definitions, output }, { scope, model, settings, context }).then(send);
}

/** `reply`, with the calls that the server has left in its text. */
function withCallsRead(reply: Reply, { toolbox, settings }: Exchange, turns: number): Reply {
  if (
    reply.toolCalls.length > 0 ||
    reply.finishReason !== 'stop' ||
    !toolbox.definitions ||
    forbidsTools(settings.params)
  )
    return reply;
  const toolCalls = callsWritten(reply.text, `call_${turns}`);
  return toolCalls.length > 0 ? completeReply({ toolCalls }, 'The model') : reply;
}

const outOfSteps = (maxSteps: number, { toolResults }: Exchange, scope: Scope): ExhaustedError =>
  new ExhaustedError(
    `"${scope.role?.name}" was still calling tools after ${maxSteps} model calls. ` +
      'Raise maxSteps, or tell the role when to stop.',
    { reason: 'max_steps', results: toolResults.map(({ name, result }) => ({ name, output: result })) },
  );

/** The first reply that calls no tool, and whether it has tried to in its text. */
export async function converse(
  openingFor: Opening,
  exchange: Exchange,
  scope: Scope,
): Promise<{ text: string; isCall: boolean }> {
  const { settings, model, toolbox, output, relay, toolTurns } = exchange;
  const maxSteps = settings.maxSteps ?? DEFAULT_MAX_STEPS;
  const opening = openingFor({ server: serverOf(model, settings) });
  for (let step = 1; ; step++) {
    const messages = exchange.textOnly ? asText(openingFor, exchange) : opening.concat(toolTurns);
    const given: Given = { messages, hiddenTools: [], onText: relay?.nextReply(), takeBack: relay?.takeBack };
    const turns = opening.length + toolTurns.length;
    const reply = withCallsRead(await nextReply(given, openingFor, exchange, scope), exchange, turns);
    const error = unusable(reply, exchange, scope);
    if (error) throw error;
    if (reply.toolCalls.length === 0) {
      const isCall = toolbox.tools.size > 0 && triesToCall(reply.text, [...toolbox.tools.keys()], output);
      if (!isCall) relay?.release();
      return { text: reply.text, isCall };
    }
    relay?.withdraw();
    if (step >= maxSteps) throw outOfSteps(maxSteps, exchange, scope);
    await runTools(reply, given.hiddenTools, exchange, scope);
  }
}
