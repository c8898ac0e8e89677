import { ConfigError, ExhaustedError, type NamedOutput } from '../errors/errors.js';
import { expectNumber, expectText } from '../errors/expect.js';
import { messageOf } from '../errors/message.js';
import { joined, said } from '../model/wording.js';
import { planFeedback } from '../prompts/planner.js';
import { briefing } from '../prompts/revealed.js';
import { stepOf } from '../prompts/reviews.js';
import type { Inferred, Member, OutputOf } from '../scope/member.js';
import { isFatal } from '../scope/signals.js';
import { defineTopology, type Topology, type TopologyOptions } from '../team/define.js';
import { memberInfo, memberList } from '../team/members.js';
import type { SendOptions, Team } from '../team/team.js';
import type { Verdict } from '../telemetry/review.js';
import { resolveNeeds } from './needs.js';
import { present, refuseBest, runSteps } from './parts.js';
import { modelPlanner, type PlannedTask, planProblems, stepsOf } from './planned-plan.js';
import { untilPassed } from './rework.js';
import type { Handoff } from './supervisor.js';

/** A task that is done and approved. `name` is its worker, and `task` its instruction. */
export interface PlannedStep<Output = unknown> extends NamedOutput<Output> {
  readonly id: string;
  readonly task: string;
}

export interface PlannedOptions<Workers, Input, Result, Output> extends TopologyOptions<Input, NoInfer<Output>> {
  /** Members by name. The planner reads their descriptions. */
  workers: Workers;
  /** Writes the plan, as a role or as plain code. Default: a model, which is told the workers' descriptions. */
  planner?: Member<Input, readonly PlannedTask[]>;
  /** Added to the default planner's instructions. */
  instructions?: string;
  /** Holds each step's output against the request and its instruction. Only what it passes goes on. */
  reviewer?: Member<Result, Verdict>;
  /** Makes the output of the steps. Without it, the output is the steps. */
  synthesize?: Member<PlannedStep<Result>[], Output>;
  /** Makes what later briefings hold in place of an output. `synthesize` still gets the whole outputs. */
  handoff?: Member<Result, Handoff>;
  /** Tasks in a plan. A longer one goes back to the planner. Default 8. */
  maxTasks?: number;
  /** How often a plan, and each step, may be sent back. Default 2. */
  maxReworks?: number;
  /** Steps at work at once. Default: all that are ready. */
  concurrency?: number;
}

type Workers = Readonly<Record<string, Member<string, unknown>>>;
type Results<Group> = OutputOf<Group[keyof Group]>;

/** A task's place stands for it on spans, since its id is a planner's own words. Old recordings know it by that id. */
const taskIdOf = (team: Team, id: string, index: number): string => (team.firstVersion ? id : `t${index + 1}`);

/**
 * A planner splits the request into tasks, code checks the plan, and the tasks run as a graph.
 *
 * 1. The planner gets the input, and the `workers` in its briefing.
 * 2. Code checks the ids, the workers and the needs, and that there is no cycle. A bad plan goes back with the reason.
 *    If planning fails, the reason is `no_plan`, and `onExhausted` can fall back on one agent.
 * 3. The tasks run and fail as those of `graph` do. A worker gets its instruction as its input, and the goal and the
 *    `results` of its needs in its briefing. It does not see the topology's input, where that is not the goal.
 * 4. The output is the steps in the plan's order, or what `synthesize` makes of them.
 *
 * Inside `reviewed`, the outer reviewer's comment makes it plan again.
 *
 * ```ts
 * import { ask, deviationReviewer, planned, role } from 'spancast';
 *
 * const research = role({ instructions: 'You find facts.', description: 'finds facts' }, (task: string) => ask(task));
 * const write = role({ instructions: 'You write.', description: 'writes text' }, (task: string | object) => ask(task));
 * await planned({ workers: { research, write }, reviewer: deviationReviewer(), synthesize: write })('Write on tides');
 * ```
 */
export function planned<Group extends Workers, Input = string, Output = unknown>(
  options: PlannedOptions<Group, Input, Results<Group>, Output> & { synthesize: unknown },
): Topology<Input, Inferred<Output>>;
export function planned<Group extends Workers, Input = string, Output = PlannedStep<Results<Group>>[]>(
  options: PlannedOptions<Group, Input, Results<Group>, Output>,
): Topology<Input, Inferred<Output>>;
export function planned(options: PlannedOptions<Workers, unknown, unknown, unknown>): Topology<unknown, unknown> {
  const { workers, planner: ownPlanner, instructions, reviewer, synthesize, handoff, ...rest } = { ...options };
  const { maxTasks = 8, maxReworks = 2, concurrency, ...shared } = rest;
  const roster = memberList(workers, 'planned(): workers').map(({ name, description }) => ({ name, description }));
  expectNumber('planned()', 'maxTasks', maxTasks, { min: 1, whole: true });
  expectNumber('planned()', 'maxReworks', maxReworks, { min: 0, whole: true });
  expectNumber('planned()', 'concurrency', concurrency, { min: 1, whole: true });
  expectText('planned()', 'instructions', instructions);
  if (ownPlanner && instructions) {
    throw new ConfigError('INVALID_OPTION', 'planned(): instructions are for the default planner. Put them in yours.');
  }
  const rules = { workers: roster.map(({ name }) => name), maxTasks };
  const planner = ownPlanner ?? modelPlanner(rules, instructions);
  const plannerName = memberInfo(planner, 'planned(): planner').name ?? 'planner';
  const synthesizer = synthesize && (memberInfo(synthesize, 'planned(): synthesize').name ?? 'synthesize');
  if (reviewer) memberInfo(reviewer, 'planned(): reviewer');
  if (handoff) memberInfo(handoff, 'planned(): handoff');
  if (synthesize) refuseBest('planned()', 'synthesize', shared.onExhausted);

  function checkPlan(plan: readonly PlannedTask[]): Verdict {
    const problems = planProblems(plan, rules);
    return { passed: problems.length === 0, comment: planFeedback(problems) };
  }

  async function makePlan(input: unknown, team: Team): Promise<readonly PlannedTask[]> {
    const write = (rework: SendOptions): Promise<readonly PlannedTask[]> => {
      // What made an outer reviewer ask for a new plan still holds when that plan is sent back.
      const feedback = said(joined(present([team.brief.feedback, rework.feedback]), '\n')) || undefined;
      return team.send(plannerName, planner, input, { ...rework, feedback, workers: roster, purpose: 'coordination' });
    };
    try {
      const rework = { name: plannerName, taskId: 'plan', task: undefined, reviewer: checkPlan, maxReworks };
      return await untilPassed(team, write, rework);
    } catch (cause) {
      if (isFatal(cause)) throw cause;
      throw new ExhaustedError(
        `"${team.name}" got no plan that can run. Describe the workers better, give the planner a stronger model, ` +
          'or fall back on one agent: onExhausted: (error, input) => agent(input).',
        { reason: 'no_plan', cause, detail: messageOf(cause) },
      );
    }
  }

  async function carryOut(input: unknown, team: Team, plan: readonly PlannedTask[]): Promise<PlannedStep[]> {
    const tasks = stepsOf(plan);
    const resolved = resolveNeeds(tasks);
    const needs = resolved.fault ? [] : resolved.needs;
    const awaited = new Set(needs.flat());
    const told = new Map<string, NamedOutput>();
    const request = team.brief.task;
    const source = request === undefined && shared.goal !== false ? input : undefined;
    // A reviewer sees the goal anyway. A request that is not the goal must be added.
    const isKnown = request === undefined || request === briefing().goal || shared.goal === false;

    async function perform(
      { id, worker, instruction }: PlannedTask,
      index: number,
      needed: readonly NamedOutput[],
    ): Promise<unknown> {
      const results = needed.map(({ name }) => told.get(name) as NamedOutput);
      const taskId = taskIdOf(team, id, index);
      const message = { from: plannerName, task: instruction, results, taskId, turn: 1 };
      const work = (rework: SendOptions): Promise<unknown> =>
        team.send(worker, workers[worker] as Member<string, unknown>, instruction, { ...message, ...rework });
      const task = isKnown ? instruction : stepOf(instruction, request);
      const output = await (reviewer
        ? untilPassed(team, work, { name: worker, taskId, task, input: source, reviewer, maxReworks })
        : work({}));
      const handed = {
        from: worker,
        type: 'result',
        purpose: 'coordination',
        inherit: false,
        taskId,
        turn: 1,
      } as const;
      const brief = handoff && awaited.has(index) ? await team.send('handoff', handoff, output, handed) : output;
      told.set(id, { name: worker, task: instruction, output: brief });
      return output;
    }

    const asSteps = (parts: readonly (NamedOutput | undefined)[]): PlannedStep[] =>
      present(
        plan.map(
          ({ id, worker, instruction }, n) =>
            parts[n] && { id, name: worker, task: instruction, output: parts[n].output },
        ),
      );
    return asSteps(await runSteps(team, tasks, perform, { concurrency, needs, best: asSteps }));
  }

  return defineTopology(
    'planned',
    async (input: unknown, team) => {
      const plan = await makePlan(input, team);
      const choice = plan.map(({ id, worker }, index) => `${taskIdOf(team, id, index)} ${worker}`).join(', ');
      await team.decide('plan', { choice, by: ownPlanner ? plannerName : 'model' });
      const steps = await carryOut(input, team, plan);
      if (!synthesize || !synthesizer) return steps;
      return team.send(synthesizer, synthesize, steps, { type: 'result', taskId: 'synthesize', turn: 1, final: true });
    },
    shared,
    [
      'workers',
      'planner',
      'instructions',
      'reviewer',
      'synthesize',
      'handoff',
      'maxTasks',
      'maxReworks',
      'concurrency',
    ],
  );
}
