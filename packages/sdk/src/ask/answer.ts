// One `ask` from prompt to checked output, streamed or not.

import { CheckError, ConfigError, ModelError } from '../errors/errors.js';
import { expectFunction, invalid } from '../errors/expect.js';
import { bounded } from '../model/bounds.js';
import { checkGoal, checkHistoryFlag, checkSettings, modelOf, settingsIn } from '../model/options.js';
import type { Settings } from '../model/settings.js';
import { contractOf } from '../output/contract.js';
import { revealedToModel } from '../prompts/revealed.js';
import { rejecting } from '../scope/follow.js';
import { branch, join, mentions, type Withheld, wasSent } from '../scope/inputs.js';
import { isMember } from '../scope/member.js';
import { attemptsIn, markTaken } from '../scope/retry.js';
import { currentScope, type RoleState, type Scope, type Withholding, withGoal } from '../scope/scope.js';
import { mayBeOrphaned, unlessAborted } from '../scope/signals.js';
import { ATTR } from '../telemetry/names.js';
import { scrub } from '../telemetry/secrets.js';
import { counted } from '../values/amounts.js';
import type { Message } from '../values/message.js';
import { isSchema, notSchema, type Schema } from '../values/schema.js';
import { shorten } from '../values/text.js';
import { type Checks, runChecks } from './checks.js';
import { floorOf, turnsSoFar } from './floor.js';
import { buildMessages, checkPrompt, type Prompt, type Receiver } from './prompt.js';
import { type Reader, relayFor } from './relay.js';
import { converse, type Exchange } from './tool-loop.js';
import { NO_TOOLS, openToolbox } from './toolbox.js';

const PROBLEMS_KEPT = 5;
const MAX_PROBLEM_LENGTH = 1000;
const CHECK_FIX = 'Make its instructions clearer, allow more attempts with @Retry, or use a stronger model.';
const PARSER_FIX =
  "Its tool calls come as text. Turn on the server's tool parser for this model, such as vLLM's --tool-call-parser or " +
  "llama.cpp's --jinja.";
const OWN_KEYS = ['output', 'check', 'verify', 'signal', 'goal', 'history'];

export interface AskOptions<Output = string> extends Settings, Checks<Output>, Withholding {
  /** The shape of the answer. Without it, the answer is text, and must not be empty. */
  output?: Schema<Output>;
  /** Aborts this call alone. */
  signal?: AbortSignal;
}

function checkAsk<Output>(prompt: Prompt, options: AskOptions<Output>): RoleState {
  const { role } = currentScope();
  if (!role) {
    throw new ConfigError(
      'ASK_OUTSIDE_ROLE',
      "ask() was called outside a role. Call it in a method that has @Role('instructions'), or wrap the function " +
        "with role('instructions', fn).",
    );
  }
  const owner = 'ask()';
  checkPrompt(prompt);
  if (isSchema(options))
    throw new ConfigError('INVALID_OPTION', 'Give ask() its schema as ask(prompt, { output: schema }).');
  checkSettings(options, owner, OWN_KEYS);
  checkGoal(options.goal, owner);
  checkHistoryFlag(options.history, owner);
  expectFunction(owner, 'check', options.check);
  const { output, verify } = options;
  if (output !== undefined && !isSchema(output)) throw notSchema(owner, 'output', output);
  if (verify !== undefined && !isMember(verify)) throw invalid(owner, 'verify', 'a function or { run }', verify);
  return role;
}

/** The opening messages for one server. An input joins them only if that server has it, or is about to. */
function openingFor(receiver: Receiver, prompt: Prompt, scope: Scope, problems: readonly string[]): Message[] {
  let plain: Message[] | undefined;
  const mayShow = (text: string): boolean => {
    if (wasSent(scope.inputs, text, receiver.server)) return true;
    plain ??= buildMessages(
      prompt,
      revealedToModel(scope, () => false),
      problems,
      receiver,
    );
    if (mentions(plain, text)) return true;
    scope.step?.span?.set({ [ATTR.goalWithheld]: 'not_sent' satisfies Withheld });
    return false;
  };
  return buildMessages(prompt, revealedToModel(scope, mayShow), problems, receiver);
}

/** The problems that the next attempt is shown: the latest, and as many earlier ones as there is room for. */
function problemsAfter(earlier: readonly string[], found: readonly string[], scope: Scope): string[] {
  const latest = found.map((problem) => shorten(scrub(problem, scope.run?.secrets), MAX_PROBLEM_LENGTH));
  const fresh = [...new Set(latest)].slice(0, PROBLEMS_KEPT);
  return [...earlier.filter((problem) => !fresh.includes(problem)), ...fresh].slice(-PROBLEMS_KEPT);
}

/** Takes back what the rejected replies have shown or left in a cache. */
function reject({ relay, onRejected }: Exchange, error?: unknown): void {
  relay?.withdraw();
  const isLast = error instanceof CheckError || error instanceof ModelError;
  for (const forget of onRejected.splice(0)) forget(isLast ? error : undefined);
}

async function attemptUntilChecked<Output>(
  prompt: Prompt,
  options: AskOptions<Output>,
  declared: RoleState,
  reader: Reader | undefined,
): Promise<Output> {
  const outer = withGoal(currentScope(), options.goal, options.history);
  const inputs = branch(outer.inputs);
  const role = declared.ready ? await unlessAborted(declared.ready, outer.signal) : declared;
  let scope: Scope = role === outer.role && inputs.length === 0 ? outer : { ...outer, role, inputs };
  const settings = settingsIn(scope, options);
  const contract = options.output && (await contractOf(options.output, `The output of "${role.name}"`));
  const floor = floorOf(scope);
  const toolbox = role.tools || floor ? await unlessAborted(openToolbox(role, floor?.tools), scope.signal) : NO_TOOLS;
  const kind = {
    structured: Boolean(contract),
    checked: Boolean(options.check || options.verify),
    hasTools: toolbox.tools.size > 0,
  };
  const exchange: Exchange = {
    toolbox,
    settings,
    model: modelOf(settings),
    output: contract?.wire,
    relay: relayFor(scope, kind, reader),
    toolTurns: turnsSoFar(scope),
    toolResults: [],
    onRejected: [],
    round: 1,
  };
  const { toolResults } = exchange;
  const task = (): unknown => scope.brief?.task ?? prompt;

  let problems: string[] = [];
  let best: Output | undefined;
  try {
    for (; ; exchange.round++) {
      const { round } = exchange;
      const { text, isCall } = await converse(
        (receiver) => openingFor(receiver, prompt, scope, problems),
        exchange,
        scope,
      );
      const checked = await runChecks({ text, isCall, contract, toolResults, task, round }, options, scope);
      if (!checked.problems) {
        exchange.relay?.pass(text);
        join(outer.inputs, inputs);
        markTaken(scope, exchange.onRejected);
        return checked.output;
      }
      best = checked.output ?? best;
      exchange.answerOnly = (contract && !isCall && !('output' in checked) && toolResults.length > 0) || undefined;
      problems = problemsAfter(problems, checked.problems, scope);
      if ((reader && !reader.takesAnother) || round >= attemptsIn(scope)) {
        throw new CheckError(
          `"${role.name}" gave no reply that passed its checks in ${counted(round, 'attempt')}. ` +
            (isCall ? PARSER_FIX : CHECK_FIX),
          problems,
          best,
        );
      }
      reject(exchange);
      if (scope.purpose === 'work') scope = { ...scope, purpose: 'retry' };
    }
  } catch (error) {
    reject(exchange, error);
    throw error;
  }
}

export function answer<Output>(prompt: Prompt, options: AskOptions<Output>, reader?: Reader): Promise<Output> {
  return rejecting(() => {
    const role = checkAsk(prompt, options);
    const { signal, lastingSignals } = currentScope();
    // The ask may outlive the call whose signal is in scope, so it listens to the lasting ones itself.
    const bounds = Object.assign({}, options, {
      signal: options.signal ?? lastingSignals.find((one) => one !== signal),
    });
    return mayBeOrphaned(
      bounded(bounds, `ask() in "${role.name}"`, () => attemptUntilChecked(prompt, options, role, reader)),
    );
  });
}
