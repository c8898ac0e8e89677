import { guardName } from '../agents/guarded.js';
import { ExhaustedError } from '../errors/errors.js';
import { expectText, invalid } from '../errors/expect.js';
import { bounded } from '../model/bounds.js';
import { checkGoal, checkHistoryFlag, checkSettings, mergeSettings, optionsIn } from '../model/options.js';
import type { Settings } from '../model/settings.js';
import { checkGuard, type Guard, screen } from '../run/guard.js';
import { step } from '../run/step.js';
import { callerScope } from '../scope/inheritance.js';
import { whyNoGoal } from '../scope/inputs.js';
import { withRewritten } from '../scope/masks.js';
import type { Returned } from '../scope/member.js';
import { briefForCallee, currentScope, inScope, type Scope, withGoal } from '../scope/scope.js';
import { mayBeOrphaned } from '../scope/signals.js';
import { ATTR } from '../telemetry/names.js';
import type { OpenSpan } from '../telemetry/span.js';
import type { Team } from './team.js';
import { TeamCall } from './team-call.js';
import { watch } from './watch.js';

/**
 * What a topology gives at a bound, in place of an `ExhaustedError`.
 *
 * - `'best'` gives the latest output or, in `parallel`, `each`, `graph` and `planned`, the parts that were finished. It
 *   cannot stand for the output of a `merge` or `synthesize`. With nothing finished, the error is thrown.
 * - A function can give a stock answer, ask a single agent, or ask a person. It runs outside the topology's own budget
 *   and timeout.
 *
 * In any topology the error's `reason` can be `budget`, `timeout` or `checks`. Each topology names its others.
 */
export type OnExhausted<Input, Output> =
  'best' | ((error: ExhaustedError, input: Input) => Returned<Output> | PromiseLike<Returned<Output>>);

/** What every topology takes. A wrong member, option or name is refused when the topology is built. */
export interface TopologyOptions<Input, Output> extends Settings {
  /** Names the span: `invoke_workflow {name}`. Default: the kind of topology. */
  name?: string;
  /** Tells a supervisor or a planner what to give this topology. */
  description?: string;
  /**
   * The request that reaches every member's prompt word for word. `false` keeps the goal from them, and the history too
   * unless `history` is true.
   *
   * Where no goal is given, the outermost topology's input is inferred to be one, if it is a string of at most 4,000
   * characters. It joins a prompt only if an earlier step, never a parallel one, has sent it to the same server, so a
   * model never sees what your code kept from it. The same holds for the input as a reviewer's or a judge's task, and
   * for each `fallback`. For a reviewer on another server, give the goal. `spancast.goal.withheld` on the span says why
   * it is missing: `not_text`, `document` or `not_sent`.
   */
  goal?: string | false;
  /** Whether the members see the history. Default: they do, unless `goal` is false. */
  history?: boolean;
  /** Refuses or rewrites the input before any member gets it. `onExhausted` is not asked until it has passed. */
  guard?: Guard<Input>;
  /** Gives a result when a bound is reached (rounds, checks, a budget, a timeout), and marks the run `degraded`. */
  onExhausted?: OnExhausted<Input, Output>;
}

/** A topology is a member, so topologies nest. */
// An intersection: TypeScript puts off inferring a nested call that returns a plain function type, and then fails.
export type Topology<Input, Output> = ((input: Input) => Promise<Output>) & {
  readonly name: string;
  readonly description: string | undefined;
};

function checkTopology<Input, Output>(
  kind: string,
  body: unknown,
  options: TopologyOptions<Input, Output>,
  ownOptions: readonly string[],
): void {
  expectText('defineTopology()', 'the kind', kind ?? '');
  if (typeof body !== 'function') throw invalid('defineTopology()', 'the body', 'a function', body);
  if (!Array.isArray(ownOptions) || !ownOptions.every((name) => typeof name === 'string')) {
    throw invalid('defineTopology()', 'ownOptions', "a list of names, such as ['maxRounds']", ownOptions);
  }
  const owner = `${kind}()`;
  checkSettings(options, owner, [...ownOptions, 'name', 'description', 'goal', 'history', 'guard', 'onExhausted']);
  checkGuard(options.guard, owner);
  checkGoal(options.goal, owner);
  if (!ownOptions.includes('history')) checkHistoryFlag(options.history, owner);
  expectText(owner, 'name', options.name);
  const { onExhausted } = options;
  if (onExhausted !== undefined && onExhausted !== 'best' && typeof onExhausted !== 'function') {
    throw invalid(owner, 'onExhausted', "'best' or a function", onExhausted);
  }
}

/**
 * Makes a topology of `body`, which reads as its algorithm: the spans, the goal, the limits and `onExhausted` come with
 * `team`. The built-in topologies are written on it.
 *
 * `ownOptions` names the options that the caller reads itself, such as `['maxDrafts']`: they may then stand in
 * `options`, and are offered for a misspelt one.
 *
 * - Replay finds a call by its receiver, `taskId` and `turn`. Give messages that run at the same time different ones,
 *   and let neither those nor a prompt depend on who finishes first.
 * - Set `final` on the message whose output is the topology's own, `reviewed` on one whose output you will review, and
 *   `independent` on one whose answer is a vote.
 * - Where you catch a member's error, throw it again if `isFatal(error)`.
 *
 * ```ts
 * import { ask, defineTopology, deviationReviewer, ExhaustedError, role, together } from 'spancast';
 *
 * const write = role('You write short articles.', (topic: string) => ask(topic));
 * const review = deviationReviewer();
 *
 * const firstGood = defineTopology('firstGood', async (request: string, team) => {
 *   const ids = ['t1', 't2', 't3'];
 *   const send = (taskId: string) => team.send('write', write, request, { taskId, reviewed: true, independent: true });
 *   for (const [index, draft] of (await together(ids, send)).entries()) {
 *     if ((await team.review('write', review, draft, { taskId: ids[index] })).passed) return draft;
 *   }
 *   throw new ExhaustedError('No draft passed.', { reason: 'no_draft' });
 * });
 * await firstGood('Tides, for children');
 * ```
 */
export function defineTopology<Input, Output>(
  kind: string,
  body: (input: Input, team: Team) => Output | PromiseLike<Output>,
  options: TopologyOptions<NoInfer<Input>, NoInfer<Output>> = {},
  ownOptions: readonly string[] = [],
): Topology<Input, Output> {
  checkTopology(kind, body, options, ownOptions);
  const { name = kind, description, guard, onExhausted } = options;
  // Not all of `options`: an own option may be named as a bound is, such as `concurrency`.
  const limits = optionsIn(options, 'limit');

  // The handler runs outside the topology's own budget and timeout, which may be what ran out.
  async function work(given: Input, span: OpenSpan): Promise<Output> {
    const scope = currentScope();
    let input = given;
    let team: TeamCall | undefined;
    const begin = async (): Promise<Output> => {
      if (guard) input = await screen(guard, given, name, guardName(guard));
      const begun = new TeamCall(name, kind, withRewritten(scope), input);
      team = begun;
      return inScope(withRewritten(currentScope()), () => body(input, begun));
    };
    try {
      return await bounded(limits, `Topology "${name}"`, begin);
    } catch (error) {
      if (!(error instanceof ExhaustedError)) throw error;
      span.set({ [ATTR.exhausted]: error.reason });
      if (!team) throw error;
      // A member's own `best` is not of this topology's type, and may be what failed its checks.
      const best = team.best();
      if (best && (onExhausted || error.best === undefined)) error.best = best.output;
      else if (onExhausted && team.hasOwnBest) error.best = undefined;
      if (!onExhausted || scope.signal?.aborted || (onExhausted === 'best' && !best)) throw error;
      team.withdrawAnswer();
      const output = onExhausted === 'best' ? (best?.output as Output) : await onExhausted(error, input);
      team.degrade();
      return output;
    }
  }

  async function call(input: Input): Promise<Output> {
    const outer = withGoal(callerScope(), options.goal, ownOptions.includes('history') ? undefined : options.history);
    // Only the outermost topology's input can be the user's request.
    const infers = outer.goal === undefined && outer.inputs.length === 0;
    const withheld = infers ? whyNoGoal(input) : undefined;
    const scope: Scope = {
      ...outer,
      inputs: [...outer.inputs, watch(input, infers && !withheld)],
      settings: mergeSettings(outer.settings, options),
      role: undefined,
      brief: briefForCallee(outer),
      final: outer.final && !outer.role,
      path: `${outer.path}/${name}`,
    };
    const attributes = { [ATTR.topology]: kind, [ATTR.agentDescription]: description, [ATTR.goalWithheld]: withheld };
    return step({ kind: 'workflow', name, attributes, input, scope }, (span) => work(input, span));
  }

  const topology = (input: Input): Promise<Output> => mayBeOrphaned(call(input));
  return Object.defineProperties(topology, {
    name: { value: name },
    description: { value: description },
  }) as Topology<Input, Output>;
}
