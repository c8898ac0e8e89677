// Hands the application what a turn adds to its history: once, however the turn ends, and over all its attempts.

import { isPause } from '../errors/errors.js';
import type { BegunEffect } from '../model/effects.js';
import { memory, REQUEST, type Receipts } from '../model/feature.js';
import { lateResult, NO_ANSWER, OWN_CALL, UNFINISHED } from '../prompts/conversation.js';
import type { ToolUse } from '../scope/events.js';
import { reportFault } from '../scope/faults.js';
import { masked } from '../scope/masks.js';
import { inScope, type RunState, type Scope } from '../scope/scope.js';
import { withoutCredentials } from '../telemetry/secrets.js';
import { canonical, digest, isFields, parseJson } from '../values/json.js';
import { callsOf, type Message, type MessageCall } from '../values/message.js';
import { toJson, toText } from '../values/text.js';
import { answerOf, openingOf, turnOf, withoutCalls } from './messages.js';

/** The receipt for a turn that has ended. */
const ANSWER = 'answer';

interface Call {
  readonly id: string;
  readonly name: string;
  readonly args: unknown;
  readonly told: string;
  /** The receipts for its start and its result. They have no id, since a resume may get another from the model. */
  readonly begun: string;
  readonly ended: string;
}

function callsFor(effects: readonly BegunEffect[], { runId, secrets }: RunState): Call[] {
  const counts = new Map<string, number>();
  return effects.map(({ name, use, args: own }) => {
    const given = use ? parseJson(use.arguments) : withoutCredentials(own, secrets);
    const args = isFields(given) ? given : { input: given };
    const what = `${name} ${canonical(args)}`;
    counts.set(what, (counts.get(what) ?? 0) + 1);
    const begun = `${counts.get(what)} ${what}`;
    const told = use ? (use.told ?? UNFINISHED) : OWN_CALL;
    const ended = told === UNFINISHED ? begun : `${begun} ${told}`;
    return { id: use?.id ?? `call_${digest(runId + begun)}`, name, args, told, begun, ended };
  });
}

/** A call may have come before the guard, and have what that then took out. */
const toldOf = ({ told }: Call, { holder }: RunState): string =>
  told === UNFINISHED || told === OWN_CALL ? told : toText(masked(told, holder?.masks));

function turnsOf(made: Call, run: RunState): Message[] {
  const { id, name, args } = made;
  const call = {
    id,
    type: 'function',
    function: { name, arguments: toJson(masked(args, run.holder?.masks)) },
  } as const;
  return [
    { role: 'assistant', content: null, tool_calls: [call] },
    { role: 'tool', tool_call_id: id, content: toldOf(made, run) },
  ];
}

/** A conversation's tool turns without the calls `stored`. Reply by reply, since some servers give the same ids in each. */
function withoutStored(turns: readonly Message[], stored: ToolUse[]): Message[] {
  const starts = turns.flatMap(({ role }, index) => (role === 'assistant' ? index : []));
  const take = (call: MessageCall): boolean => {
    const text = call.type === 'function' && call.function.arguments;
    const at = stored.findIndex((use) => use.id === call.id && use.arguments === text);
    return at >= 0 && stored.splice(at, 1).length > 0;
  };
  return starts.flatMap((start, index) => {
    const ids = callsOf(turns[start]).flatMap((call) => (take(call) ? call.id : []));
    return withoutCalls(turns.slice(start, starts[index + 1]), ids);
  });
}

export class History {
  readonly #effects: BegunEffect[] = [];

  /** Make it before the run's work starts. */
  constructor(
    private readonly run: RunState,
    private readonly scope: Scope,
    private readonly onMessages: (messages: Message[]) => unknown,
  ) {
    run.onEffect = (effect, { inGuard, conversationId, toolUse }) => {
      const isOthers = scope.conversationId !== undefined && conversationId !== scope.conversationId;
      // What the code of an effect calls is a part of that effect.
      const isPart = !effect.use && toolUse !== undefined && this.#effects.some(({ use }) => use === toolUse);
      if (!inGuard && !isOthers && !isPart) this.#effects.push(effect);
    };
  }

  /** Settles as `work` does, once the turn is handed over. The recording keeps other attempts away until then. */
  after<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    const receipts = memory()?.receipts({ ...this.scope, run: this.run });
    const handed = work.then(
      async (output) => {
        await this.#handOver(receipts, { output }).catch((fault) => {
          // Whoever has cancelled the run meanwhile, as a browser that left, reads no error.
          if (signal?.aborted) reportFault(fault, 'onMessages');
          throw fault;
        });
        return output;
      },
      async (error) => {
        if (!isPause(error)) await this.#handOver(receipts).catch((fault) => reportFault(fault, 'onMessages'));
        throw error;
      },
    );
    this.run.closing = handed.catch(() => {});
    return handed;
  }

  async #handOver(receipts: Receipts | undefined, end?: { readonly output: unknown }): Promise<void> {
    const { run, scope, onMessages } = this;
    if (await receipts?.isTakenOver()) return;
    const isNew = (what: string): boolean => !receipts?.has(what);
    const calls = callsFor(this.#effects, run);
    const fresh = calls.filter(({ ended }) => isNew(ended));
    const answers = end !== undefined && isNew(ANSWER);
    if (!answers && fresh.length === 0) return;

    const messages = isNew(REQUEST) ? openingOf(run, scope) : [];
    // The history has these calls already, and a second of each would read as a second effect.
    const late = fresh.filter(({ begun }) => !isNew(begun));
    const unseen = fresh.filter(({ begun }) => isNew(begun));
    for (const call of late) messages.push(...answerOf(run, lateResult(call.name, toldOf(call, run))));
    if (answers) {
      const stored = this.#effects.flatMap(({ use }, index) =>
        use && !unseen.includes(calls[index] as Call) ? use : [],
      );
      messages.push(...withoutStored(turnOf(run).tools, stored), ...answerOf(run, end.output));
    } else {
      messages.push(...unseen.flatMap((call) => turnsOf(call, run)));
      if (isNew(REQUEST)) messages.push(...answerOf(run, NO_ANSWER));
    }
    if (messages.length > 0) await inScope(scope, () => onMessages(messages));

    // After the handler, since a turn that is stored twice does less harm than an effect that is not stored.
    const notes = new Set([
      ...(answers ? [ANSWER] : []),
      REQUEST,
      ...fresh.flatMap(({ begun, ended }) => [begun, ended]),
    ]);
    await Promise.all([...notes].filter(isNew).map((what) => receipts?.note(what))).catch((fault) =>
      reportFault(fault, 'recordings store'),
    );
  }
}
