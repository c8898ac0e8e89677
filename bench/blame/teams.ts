// Every topology, in a few healthy shapes. The faults that belong to a team as a whole are planted here too.
import {
  ask,
  briefing,
  debate,
  each,
  graph,
  type Mail,
  network,
  parallel,
  pipeline,
  planned,
  reviewed,
  role,
  supervisor,
  type Verdict,
} from 'spancast';
import { says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import type { Cast } from './cast.js';

type Team = (goal: string) => Promise<unknown>;

const joined = (given: string[]): string => given.join(' ');
const FUSSY = ['Too long.', 'The tone is wrong.', 'Begin with the conclusion.', 'Use simpler words.'];

/** Half of the reviewers send the first version back, which is healthy. */
function reviewer(cast: Cast): (work: string) => Promise<Verdict> {
  const [comment, addition] = cast.scenario.review;
  const isStrict = cast.fault === 'ignored comment' || cast.pick([true, false]);
  const givesUp = cast.pick([true, false]);
  const rounds = new Map<unknown, number>();
  return role({ name: cast.name(), instructions: 'You review.' }, (work: string) => {
    const round = (rounds.get(briefing().task) ?? 0) + 1;
    rounds.set(briefing().task, round);
    const verdict =
      cast.fault === 'never approved' && /\(\w+ \d+\)$/.test(work)
        ? { passed: false, comment: FUSSY[round % FUSSY.length] }
        : { passed: !isStrict || work.includes(addition) || (givesUp && round === 3), comment };
    const output = z.object({ passed: z.boolean(), comment: z.string() });
    return ask(work, { ...scriptedModel([says(verdict)]).settings, output });
  });
}

function pipelineTeam(cast: Cast): Team {
  const { brief, draft, paraphrase, summary, label } = cast.scenario;
  const texts = cast.pick([
    [brief, draft, paraphrase],
    [brief, draft, summary],
    [draft, paraphrase, summary],
    [brief, paraphrase, draft, summary],
    ...(cast.fault ? [] : [[brief, draft, label]]),
  ]);
  return pipeline(
    texts.map(
      (text, index) => cast.agent(text, ...(index < texts.length - 1 ? (['relay'] as const) : [])).run,
    ) as Team[] as [Team],
  );
}

function specialists(cast: Cast, ...traits: 'reviewed'[]) {
  const agents = cast.scenario.parts.map(([task, answer]) => ({ task, ...cast.agent(answer, ...traits) }));
  return { agents, workers: Object.fromEntries(agents.map(({ name, run }) => [name, run])) };
}

/** Puts the parts together: word for word, or as a fresh text. */
function merger(cast: Cast): (parts: unknown) => Promise<string> {
  const { draft, summary } = cast.scenario;
  return cast.agent(cast.pick([joined, joined, draft, summary])).run;
}

function supervisorTeam(cast: Cast): Team {
  const { agents, workers } = specialists(cast);
  const tasks = agents.map(({ name, task }) => ({ worker: name, task }));
  const rounds = cast.pick([[tasks], tasks.map((task) => [task])]);
  if (cast.fault === 'repeated task') {
    rounds.push([cast.pick(tasks)]);
    cast.strike('supervisor');
  }
  const synthesize = merger(cast);
  return (goal) => {
    const moves = [...rounds.map((round) => says({ action: 'delegate', tasks: round })), says({ action: 'finish' })];
    return supervisor({ workers, synthesize, ...scriptedModel(moves).settings })(goal);
  };
}

function debateTeam(cast: Cast): Team {
  const { draft, paraphrase, summary } = cast.scenario;
  const isStuck = cast.fault === 'conflict';
  const converges = !isStuck && cast.pick([true, false]);
  const stances = isStuck
    ? cast.pick([
        [draft, summary],
        [draft, paraphrase, summary],
      ])
    : [draft, paraphrase, draft];
  const agents = stances.map((text) => cast.agent(() => (converges && briefing().opinions ? draft : text), 'outvoted'));
  const name = cast.name();
  // No one debater is at fault in a tie.
  if (isStuck) cast.strike(name);
  const debaters = Object.fromEntries(agents.map((agent) => [agent.name, agent.run]));
  return debate({ name, debaters, onExhausted: cast.pick([undefined, 'best' as const]) });
}

function reviewedTeam(cast: Cast): Team {
  const { draft, paraphrase } = cast.scenario;
  const worker = cast.agent(cast.pick([draft, paraphrase]), 'reviewed').run;
  return reviewed({ worker, reviewer: reviewer(cast), onExhausted: cast.pick([undefined, 'best' as const]) });
}

function parallelTeam(cast: Cast): Team {
  const { workers: members } = specialists(cast);
  const minSuccess = cast.pick([undefined, 1]);
  return cast.pick([true, true, false])
    ? parallel({ members, merge: merger(cast), minSuccess })
    : parallel({ members, minSuccess });
}

function eachTeam(cast: Cast): Team {
  const { parts } = cast.scenario;
  const worker = cast.agent(([task]) => parts.find((part) => part[0] === task)?.[1] ?? '').run;
  const all = each(worker, { concurrency: cast.pick([1, 2]) });
  const split = (): string[] => parts.map(([task]) => task);
  return pipeline([split, all, merger(cast)]) as Team;
}

function graphTeam(cast: Cast): Team {
  const { brief, parts, summary } = cast.scenario;
  return graph({
    start: { run: cast.agent(brief).run },
    left: { run: cast.agent(parts[0][1]).run, needs: ['start'] },
    right: { run: cast.agent(parts[1][1]).run, needs: ['start'] },
    end: { run: cast.agent(cast.pick([joined, summary])).run, needs: ['left', 'right'] },
  }) as Team;
}

function plannedTeam(cast: Cast): Team {
  const isReviewed = cast.fault === 'ignored comment' || cast.fault === 'never approved' || cast.pick([true, false]);
  const { agents, workers } = specialists(cast, ...(isReviewed ? (['reviewed'] as const) : []));
  const isChain = cast.pick([true, false]);
  const tasks = agents.map(({ name, task }, index) => ({
    ...{ id: `t${index + 1}`, worker: name, instruction: task },
    needs: isChain && index > 0 ? ['t1'] : [],
  }));
  const options = { workers, synthesize: merger(cast), reviewer: isReviewed ? reviewer(cast) : undefined };
  return planned({ ...options, ...scriptedModel([says({ tasks })]).settings });
}

/** The lead asks two others, at length or once. In a ping-pong, one of them sends the task back instead. */
function networkTeam(cast: Cast): Team {
  const { agents: others } = specialists(cast);
  const lead = cast.agent(cast.pick([joined, cast.scenario.draft]));
  const shirker = cast.fault === 'ping-pong' ? cast.pick(others) : undefined;
  if (shirker) cast.strike(shirker.name);
  let patience = cast.pick([2, 3, 100]);
  const isCounted = cast.pick([true, false]);
  let offers = cast.pick([0, 6]);

  async function leading({ from, body }: { from: string; body: unknown }, mail: Mail): Promise<unknown> {
    if (typeof body === 'number') return offers-- > 0 ? mail.send(from, body + 7) : undefined;
    if (shirker && patience-- >= 0)
      return mail.send(shirker.name, `${shirker.task}${isCounted ? ` (${patience})` : ''}`);
    const answers: unknown[] = [];
    for (const { name, task } of others) answers.push(await mail.request(name, task));
    if (offers > 0 && others[0]) mail.send(others[0].name, 100);
    return lead.run(answers);
  }
  const handlers = others.map((agent) => {
    const handle = ({ from, type, body }: { from: string; type: string; body: unknown }, mail: Mail): unknown => {
      if (typeof body === 'number') return mail.send(from, body + 11);
      return type === 'question' ? agent.run(body) : mail.send(from, body);
    };
    return [agent.name, handle] as const;
  });
  return network({
    agents: { [lead.name]: leading, ...Object.fromEntries(handlers) },
    start: lead.name,
    maxMessages: 30,
  }) as Team;
}

function nestedTeam(cast: Cast): Team {
  const { paraphrase, summary } = cast.scenario;
  const research = cast.pick([
    supervisorTeam,
    supervisorTeam,
    ...(cast.fault === 'repeated task' ? [] : [parallelTeam]),
  ])(cast);
  const worker = cast.agent(paraphrase, 'reviewed').run;
  return pipeline([research, reviewed({ worker, reviewer: reviewer(cast) }), cast.agent(summary).run]);
}

export const TEAMS = {
  pipeline: pipelineTeam,
  supervisor: supervisorTeam,
  debate: debateTeam,
  reviewed: reviewedTeam,
  parallel: parallelTeam,
  each: eachTeam,
  graph: graphTeam,
  planned: plannedTeam,
  network: networkTeam,
  nested: nestedTeam,
};
