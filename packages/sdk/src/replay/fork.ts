// One fork while it runs: its change, the calls that the change is aimed at, and what it has done instead of effects.

import { ConfigError } from '../errors/errors.js';
import type { Caller } from '../model/call.js';
import type { Model } from '../model/model.js';
import type { Scope } from '../scope/scope.js';
import { countIn } from '../values/collections.js';
import { fieldsOf } from '../values/json.js';
import { type CallKey, keyOf, parseKey, type RecordedCall, type Recording, type SpanPlace } from './format.js';
import { memoryRecordings } from './memory-store.js';
import { type Home, recordedModel } from './models.js';
import { lastNameIn } from './paths.js';
import type { RecordingStore } from './store.js';

/** What a fork does differently, besides running today's code. */
export interface Change {
  /**
   * An agent, a role (`draft` or `writer.draft`) or a tool, for all its calls. The span id of an agent, a model call or
   * a tool call names that one alone, in a recording that was read from a trace. With no other option, the agent is
   * asked again, or the `readOnly` tool is run again.
   */
  at?: string;
  /**
   * In place of the instructions at `at`. An instrumented client in that role still sends your own messages, with these
   * as their system prompt.
   */
  instructions?: string;
  /**
   * In place of the model at `at` or, with no `at`, everywhere, and with no `fallback`. A name goes to the provider
   * that the step uses. So does that of `eval --model` and of a judge. Nothing is sent, and the error is
   * `MISSING_MODEL`, in these cases:
   *
   * | the step | what to do |
   * |---|---|
   * | has a `Model` of your own, a model inside `wrapLanguageModel`, or a client for one Azure deployment | Change the model in your code, and give no name. |
   * | got its model from code that `--app` does not load, and the name alone would reach another provider | Name the model in that module, as with `configure({ model })`. |
   * | calls another provider than that of `OPENAI_BASE_URL` with its own client, and a judge is needed | Give the judge a model: `configure({ model })`, or `SPANCAST_MODEL`. |
   */
  model?: string | Model;
  /**
   * In place of the tool's result, or of the reply with which the agent answers: text, or data for an `ask` that has a
   * schema. The agent's recorded tool calls and its checks stay.
   */
  output?: unknown;
}

/** A call of a tool that is not `readOnly`, which a fork has left out. */
export interface WouldRun {
  readonly name: string;
  readonly args: unknown;
  /** Whether the recorded run made this very call, whose result the fork went on with. If not, it got a stand-in. */
  readonly recorded: boolean;
}

/** The key of the `run` option that makes a replay a fork. */
export const FORK: unique symbol = Symbol('fork');

declare module '../model/settings.js' {
  interface RunSettings {
    /** @internal */
    [FORK]?: Fork;
  }
}

/** Whether the change is for one call, or for a call as part of its agent's work. */
export type Aim = 'call' | 'agent';

const SPAN_ID = /^[0-9a-f]{16}$/;
const OUT_OF_REACH =
  'A tool that is not readOnly never runs, so it takes only `output`, and an agent inside it is not reached. Nor is one on a ' +
  'remote worker. An agent that hands over has no reply for `output` to replace.';

export const namesOf = ({ agent, role }: Caller): string[] => (agent && role ? [role, agent, `${agent}.${role}`] : []);

function spanAt(at: string | undefined, recording: Recording): SpanPlace | undefined {
  if (at === undefined || !SPAN_ID.test(at)) return undefined;
  const { spans } = recording;
  if (spans?.[at]) return spans[at];
  const why = spans
    ? 'is not that of a model call, a tool call, or an agent that made a model call, in the recorded run'
    : 'means nothing to a fixture or a stored recording. Read the run from its trace, with loadRecording()';
  throw new ConfigError('UNKNOWN_STEP', `The span id ${at} ${why}. \`at\` also takes the name of an agent or a tool.`);
}

export class Fork {
  /** Takes the fork's own recording. */
  readonly store: RecordingStore = memoryRecordings();
  readonly wouldRun: WouldRun[] = [];
  /** The guards and the tools whose recorded answer hides what today's code would do. */
  readonly unseen = new Set<string>();
  /** The recorded calls that have answered. */
  readonly served: RecordedCall[] = [];
  /** Whether it has made a call that is not recorded, or ended without one that is. */
  hasLeft = false;
  /** What has kept a live call from its answer, and says nothing of the change. */
  fault: unknown;
  /** Whether the application works only for a tenant, and the case has none. */
  lacksTenant = false;
  /** Refuses a live call, where the fork lacks the `Model` or the `fallback` of its run. */
  refusal: ConfigError | undefined;
  /** Where its first chat call has gone, or would have. */
  home: Home | undefined;
  #wasReached = false;
  #destinations: readonly Home[] | undefined;
  readonly #span: SpanPlace | undefined;
  /** The call of the agent that the span id has turned out to be. */
  #step: Scope['step'];
  readonly #begun = new Map<string, number>();

  constructor(
    readonly recording: Recording,
    readonly change: Change,
    /** The names of the budgets that it pays from. With none, it makes no live call. */
    readonly budgets: readonly string[],
    /** For scorers: where the run that they judge went, and the model to ask where their recording has none. */
    private readonly judged?: Home,
  ) {
    this.#span = spanAt(change.at, recording);
  }

  get mayPay(): boolean {
    return this.budgets.length > 0;
  }

  /** How many model calls have begun at `path` before this one. */
  count(path: string): number {
    return countIn(this.#begun, path);
  }

  aimAtModel(call: Caller & { readonly scope: Scope }, path: string, nth: number): Aim | undefined {
    const { at, model } = this.change;
    const span = this.#span;
    if (!span) return this.#reached(at === undefined ? model !== undefined : namesOf(call).includes(at), 'agent');
    const first = parseKey(span.key);
    const isFirst = first.kind === 'model' && first.path === path && span.nth === nth;
    if (!span.isAgent) return this.#reached(isFirst, 'call');
    if (isFirst) this.#step = call.scope.step;
    return this.#reached(first.path === path && this.#step === call.scope.step, 'agent');
  }

  aimAtTool(asked: CallKey, tool: { readonly name: string; readonly readOnly?: boolean }): Aim | undefined {
    const { at, instructions, model, output } = this.change;
    const fits = output !== undefined || (tool.readOnly === true && (instructions ?? model) === undefined);
    return this.#reached(fits && (this.#span ? this.#span.key === keyOf(asked) : tool.name === at), 'call');
  }

  #reached(isAimedAt: boolean, aim: Aim): Aim | undefined {
    this.#wasReached ||= isAimedAt;
    return isAimedAt ? aim : undefined;
  }

  /** A misspelt name must not pass for a change that was tried. */
  checkReached(): void {
    const { at, output } = this.change;
    if (at === undefined || (this.#wasReached && (output === undefined || this.hasLeft))) return;
    const steps = this.recording.calls.filter(({ kind }) => kind === 'model' || kind === 'tool');
    const names = [...new Set(steps.map(({ path }) => lastNameIn(path).replace(/^(.+)\.\1$/, '$1')))].filter(Boolean);
    const isKnown = SPAN_ID.test(at) || names.some((name) => [name, ...name.split('.')].includes(at));
    const why = isKnown ? OUT_OF_REACH : `The recorded run has: ${names.join(', ') || 'no calls'}.`;
    throw new ConfigError('UNKNOWN_STEP', `The fork changed nothing at ${JSON.stringify(at)}. ${why}`);
  }

  /** The model that the recorded run asked there or, for a new call, nearest to it. Only a trace says at which provider. */
  recordedAt(path: string, nth: number): { name: string | undefined; home: Home | undefined } {
    const name = recordedModel(this.recording, path, nth) ?? this.judged?.name;
    this.#destinations ??= Object.values(this.recording.spans ?? {}).flatMap(({ sentTo }) => sentTo ?? []);
    return { name, home: this.judged ?? this.#destinations.find((one) => one.name === name) };
  }
}

/** Whether an agent worked inside a recorded tool call, or the tool itself asked a chat model. */
export function hasAgentIn({ path, hash }: CallKey, { calls }: Recording): boolean {
  const start = `${path}(${hash}-`;
  return calls.some(
    (call) =>
      call.kind === 'model' &&
      call.path.startsWith(start) &&
      (call.path.includes('/', start.length) || fieldsOf(call.request).operation === 'chat'),
  );
}
