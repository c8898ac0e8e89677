import { ConfigError, ExhaustedError, type NamedOutput } from '../errors/errors.js';
import { expectFunction, expectNumber, expectText } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import { type Assignment, type Repeats, workerFailed } from '../prompts/supervisor.js';
import type { Inferred, InputOf, Member, Members, OutputOf, Returned } from '../scope/member.js';
import { isFatal } from '../scope/signals.js';
import { defineTopology, type OnExhausted, type Topology, type TopologyOptions } from '../team/define.js';
import { memberInfo, memberList } from '../team/members.js';
import type { Team } from '../team/team.js';
import { together } from '../team/together.js';
import { counted } from '../values/amounts.js';
import { toText } from '../values/text.js';
import { NO_REPEATS, supervisorRole } from './supervisor-model.js';
import { distinct, type Given, reworkKeys, sameTask } from './supervisor-reworks.js';

/** What enters later briefings in place of a whole output. */
export interface Handoff {
  summary: string;
  data?: unknown;
}

export interface SupervisorOptions<Workers, Input, Result, Output>
  extends Omit<TopologyOptions<Input, Output>, 'onExhausted'> {
  /** Members by name. The model reads their descriptions. */
  workers: Workers;
  /**
   * Picks the one worker for an input, with no model call, and its output is the result. On `undefined` a model
   * decides.
   */
  route?: (input: Input) => RouteChoice<Workers> | PromiseLike<RouteChoice<Workers>>;
  /** Makes the output of the finished steps. Without it, the output is the last step's. */
  synthesize?: Member<NamedOutput<Result>[], Output>;
  /** Makes what later briefings hold in place of an output. `synthesize` still gets the whole outputs. */
  handoff?: Member<Result, Handoff>;
  /** Lets the model end with a question for the user, and makes the output of it. The reply starts the next run. */
  askUser?: (question: string) => Returned<NoInfer<Output>>;
  /** Added to the model's instructions. */
  instructions?: string;
  /**
   * Rounds of work that the model may hand out, past which the reason is `max_rounds`. A round has up to 8 tasks, or as
   * many as there are workers, which run at once. Default 4.
   */
  maxRounds?: number;
  /** `'best'` is the latest worker's output, so it is offered only where that is of the final type. */
  onExhausted?:
    | Exclude<OnExhausted<Input, Inferred<Output>>, 'best'>
    | ([Result] extends [Inferred<Output>] ? 'best' : never);
}

type RouteChoice<Workers> = (keyof Workers & string) | undefined;
type Inputs<Workers> = InputOf<Workers[keyof Workers]>;
type Results<Workers> = OutputOf<Workers[keyof Workers]>;
type Options<Workers, Output> = SupervisorOptions<Workers, Inputs<Workers>, Results<Workers>, Output>;

/** A task that was handed out, and how it ended. */
interface Step extends Given {
  readonly output: unknown;
  readonly turn: number;
  /** What stands for the output in briefings. */
  readonly told: NamedOutput;
}

interface Place {
  readonly taskId: string;
  /** Of a task that is given again: the id that it first had, so that it is a rework and repeats no effect. */
  readonly key: string | undefined;
  readonly turn: number;
  readonly results: readonly NamedOutput[];
}

function finished(steps: readonly Step[]): NamedOutput[] {
  return steps.filter((step) => !step.failure).map(({ worker, task, output }) => ({ name: worker, task, output }));
}

function noProgress(worker: string, results: readonly NamedOutput[]): ExhaustedError {
  return new ExhaustedError(
    `The supervisor gave "${worker}" the same task again and got the same answer. Tell it when to finish ` +
      'in `instructions`, or set onExhausted.',
    { reason: 'no_progress', results },
  );
}

/** The latest tasks that only gave an earlier answer again. A task that failed again stops the supervisor. */
function repeatedIn(earlier: readonly Step[], latest: readonly Step[]): Assignment[] {
  const results = finished([...earlier, ...latest]);
  const repeated: Assignment[] = [];
  for (const step of latest) {
    const before = earlier.filter((other) => sameTask(step, other));
    if (step.failure && before.some((other) => other.failure)) {
      throw new ExhaustedError(`"${step.worker}" failed twice at one task. Fix its error, which is this one's cause.`, {
        reason: 'repeated_failure',
        results,
        cause: step.failure.error,
        detail: messageOf(step.failure.error),
      });
    }
    if (!step.failure && before.some((other) => !other.failure && toText(other.output) === toText(step.output))) {
      repeated.push({ worker: step.worker, task: step.task });
    }
  }
  return repeated;
}

const isRepeat = (task: Assignment, repeats: Repeats): boolean => repeats.tasks.some((other) => sameTask(other, task));

/**
 * A rule or a model hands out tasks. A worker gets the input, with its `task` and the `results` so far in its briefing.
 *
 * A worker's error goes back to the model, and a second failure of one task stops the supervisor (`repeated_failure`).
 * When a task gives the same answer twice, the model is told, and the task is not run again. If the model still hands
 * it out, that worker is no longer offered. A model that picks it even then is stopped with `no_progress`.
 *
 * A task that is given again is a rework, so it repeats no effect. A failed one is known again in other words too: where
 * some are only added or dropped, or where it has the same numbers and half of the words. The model is told which effects
 * a failed task has had.
 */
export function supervisor<Workers extends Members>(
  options: Options<Workers, Results<Workers>> & { synthesize?: undefined },
): Topology<Inputs<Workers>, Results<Workers>>;
// With `synthesize`, `Output` has no default: a callback with no parameters would be held against it too early.
export function supervisor<Workers extends Members, Output>(
  options: Options<Workers, Output> & { synthesize: unknown; route?: undefined },
): Topology<Inputs<Workers>, Inferred<Output>>;
export function supervisor<Workers extends Members, Output>(
  options: Options<Workers, Output> & { synthesize: unknown },
): Topology<Inputs<Workers>, Inferred<Output> | Results<Workers>>;
export function supervisor<Workers extends Members, Output = Results<Workers>>(
  options: Options<Workers, Output>,
): Topology<Inputs<Workers>, Inferred<Output> | Results<Workers>>;
export function supervisor(
  options: Omit<SupervisorOptions<Members, never, never, unknown>, 'guard'>,
): Topology<never, unknown> {
  const { workers, route, synthesize, handoff, askUser, instructions, maxRounds = 4, ...shared } = { ...options };
  const members = new Map(memberList(workers, 'supervisor(): workers').map((worker) => [worker.name, worker]));
  const roster = [...members.values()].map(({ name, description }) => ({ name, description }));
  const synthesizer = synthesize && (memberInfo(synthesize, 'supervisor(): synthesize').name ?? 'synthesize');
  if (handoff) memberInfo(handoff, 'supervisor(): handoff');
  expectText('supervisor()', 'instructions', instructions || undefined);
  expectFunction('supervisor()', 'route', route);
  expectFunction('supervisor()', 'askUser', askUser);
  expectNumber('supervisor()', 'maxRounds', maxRounds, { min: 1, whole: true });
  const names = [...members.keys()];
  const model = { workers: names, mayAskUser: askUser !== undefined, instructions };
  const [firstMove, laterMove] = [supervisorRole(model, false), supervisorRole(model, true)];

  function workerNamed(name: string): Member<never, unknown> {
    const worker = members.get(name);
    if (worker) return worker.member;
    throw new ConfigError(
      'UNKNOWN_MEMBER',
      `route chose "${name}", which is no worker. Choose from: ${names.join(', ')}.`,
    );
  }

  async function perform(team: Team, input: never, { worker: name, task }: Assignment, at: Place): Promise<Step> {
    const { taskId, key, turn, results } = at;
    const message = { task, results, taskId, key, turn };
    const given = { worker: name, task, key: key ?? taskId, turn };
    let output: unknown;
    try {
      output = await team.send(name, workerNamed(name), input, message);
    } catch (error) {
      if (isFatal(error)) throw error;
      const told = { name, task, output: workerFailed(error, team.effectsOf(name, message)) };
      return { ...given, output, failure: { error }, told };
    }
    // A handoff's error is not the worker's. Told that the work had failed, the model would have it done again.
    const brief = { from: name, type: 'result', purpose: 'coordination', inherit: false, task, taskId, turn } as const;
    const told = handoff ? await team.send('handoff', handoff, output as never, brief) : output;
    return { ...given, output, told: { name, task, output: told } };
  }

  async function supervise(input: never, team: Team): Promise<unknown> {
    const steps: Step[] = [];
    let repeats = NO_REPEATS;
    for (let turn = 1; ; ) {
      const done = steps.filter((step) => !step.failure);
      const usualMove = done.length > 0 ? laterMove : firstMove;
      const nextMove = repeats.tasks.length > 0 ? supervisorRole(model, true, repeats) : usualMove;
      const move = await team.decide(
        'next step',
        async () => {
          const next = await nextMove(input);
          const choice = next.action === 'delegate' ? next.tasks.map(({ worker }) => worker).join(', ') : next.action;
          return { ...next, choice, by: 'model' };
        },
        { workers: roster, results: steps.map(({ told }) => told) },
      );
      if (move.action === 'ask_user' && askUser) return askUser(move.question ?? '');
      if (move.action === 'finish') {
        // A failure in the last round was not made up for, and leaves a hole in the answer.
        if (steps.some((step) => step.failure && step.turn === turn - 1)) team.degrade();
        if (!synthesize || !synthesizer) return done.at(-1)?.output;
        return team.send(synthesizer, synthesize, finished(steps) as NamedOutput<never>[], {
          type: 'result',
          final: true,
        });
      }
      const stuck = move.tasks.find(({ worker }) => repeats.withdrawn.includes(worker));
      if (stuck) throw noProgress(stuck.worker, finished(steps));
      const refused = move.tasks.filter((task) => isRepeat(task, repeats));
      repeats = { ...repeats, withdrawn: [...new Set([...repeats.withdrawn, ...refused.map(({ worker }) => worker)])] };
      const tasks = distinct(
        move.tasks.filter((task) => !refused.includes(task)),
        steps,
      );
      // This is no round of work. It has withdrawn a worker, so it happens at most once for each.
      if (tasks.length === 0) continue;
      if (turn > maxRounds) {
        throw new ExhaustedError(
          `The supervisor "${team.name}" had not finished after ${counted(maxRounds, 'round')}. ` +
            'Raise maxRounds, or set onExhausted.',
          { reason: 'max_rounds', results: finished(steps) },
        );
      }
      const results = done.map(({ told }) => told);
      const keys = team.firstVersion ? [] : reworkKeys(tasks, steps);
      const latest = await together(tasks, (task, index) =>
        perform(team, input, task, { taskId: `t${steps.length + index + 1}`, key: keys[index], turn, results }),
      );
      const repeated = repeatedIn(steps, latest);
      // Such a recording ends here.
      if (repeated[0] && team.firstVersion === 'replay')
        throw noProgress(repeated[0].worker, finished([...steps, ...latest]));
      repeats = { ...repeats, tasks: [...repeats.tasks, ...repeated] };
      steps.push(...latest);
      turn++;
    }
  }

  return defineTopology(
    'supervisor',
    async (input: never, team) => {
      if (!route) return supervise(input, team);
      const { worker } = await team.decide('route', async () => {
        const worker = await route(input);
        return { worker, choice: worker !== undefined && workerNamed(worker) ? worker : 'left to the model' };
      });
      return worker === undefined
        ? supervise(input, team)
        : team.send(worker, workerNamed(worker), input, { final: true });
    },
    shared,
    ['workers', 'route', 'synthesize', 'handoff', 'askUser', 'instructions', 'maxRounds'],
  );
}
