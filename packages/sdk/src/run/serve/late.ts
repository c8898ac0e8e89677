// A turn that stopped for an approval may have been finished elsewhere, as by the staff. The next turn learns how it ended.
import { type Feature, memory, type PastRun } from '../../model/feature.js';
import type { RunSettings } from '../../model/settings.js';
import { NO_ANSWER, UNFINISHED } from '../../prompts/conversation.js';
import { reportFault } from '../../scope/faults.js';
import { currentScope } from '../../scope/scope.js';
import { fieldsOf, listOf } from '../../values/json.js';
import { callsOf, type Message } from '../../values/message.js';
import { toText } from '../../values/text.js';

/** What a turn has stopped for. */
export interface Wait {
  readonly runId: string;
  readonly approval: string;
}

/** How a turn that waited has ended. */
export interface LateEnd {
  readonly turn: number;
  readonly output: unknown;
  /** By the ids of their calls. */
  readonly results: Readonly<Record<string, string>>;
}

export interface WaitingTurn extends Wait {
  readonly turn: number;
  readonly messages: readonly Message[];
  /** Set once the run has found it. */
  end?: LateEnd;
}

declare module '../../scope/browser.js' {
  interface FromBrowser {
    /** The sealed turns of which no seal says how they ended. */
    readonly waiting: readonly WaitingTurn[];
    /** Where it resumes a turn: what that one's seal has found, which its new seal must keep. */
    readonly late: readonly LateEnd[] | undefined;
  }
}

/** Changes the messages in place: they are those of the run's history, and of no other request. */
export function finishTurn(messages: readonly Message[], { output, results }: LateEnd): void {
  for (const message of messages) {
    if (message.role === 'tool' && message.content === UNFINISHED) {
      message.content = results[message.tool_call_id] ?? UNFINISHED;
    }
    if (message.role === 'assistant' && message.content === NO_ANSWER) message.content = toText(output);
  }
}

/** As the model was sent them. A tool's own entry has its result as it was before the links, which may mask it. */
function resultsOf(messages: readonly Message[], { calls }: PastRun): LateEnd['results'] {
  const requests = calls.flatMap(({ kind, request }) =>
    kind === 'model' ? [listOf(fieldsOf(request).messages).flatMap(({ parts }) => listOf(parts))] : [],
  );
  const results = messages.flatMap(callsOf).flatMap((call) => {
    const { name } = call.type === 'custom' ? call.custom : call.function;
    // Some servers give the same ids in each reply.
    const responseIn = (parts: (typeof requests)[number]): unknown => {
      const at = parts.findLastIndex((part) => part.id === call.id && part.name === name);
      return at < 0 ? undefined : parts.slice(at + 1).find(({ id }) => id === call.id)?.response;
    };
    const response = requests.map(responseIn).findLast((one) => one !== undefined);
    return typeof response === 'string' ? [[call.id, response]] : [];
  });
  return Object.fromEntries(results);
}

async function lookUp(waiting: WaitingTurn, options: RunSettings): Promise<void> {
  const recording = await memory()?.pastRun(waiting.runId, options);
  const { outcome, output, asked } = recording ?? {};
  // An id of the application's own may be another run's by now.
  if (!recording || !asked?.includes(waiting.approval)) return;
  if ((outcome !== 'ok' && outcome !== 'degraded') || output === undefined) return;
  waiting.end = { turn: waiting.turn, output, results: resultsOf(waiting.messages, recording) };
  finishTurn(waiting.messages, waiting.end);
}

/** A store that fails leaves the turn as it was. */
export const lateTurns: Feature = {
  run(body, options) {
    const waiting = currentScope().browser?.waiting;
    if (!waiting?.length) return body();
    const report = (error: unknown): void => reportFault(error, 'recordings store');
    return Promise.all(waiting.map((turn) => lookUp(turn, options).catch(report))).then(body);
  },
};
