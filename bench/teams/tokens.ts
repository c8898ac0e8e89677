// What each way of working costs on one task. The prompts are the sdk's own; replies and their pace are simulated.
import { ask, debate, type Member, parallel, pipeline, role, run, summarizer, supervisor, type Usage } from 'spancast';
import { type Answer, type ScriptedRequest, says, scriptedModel } from 'spancast/testing';

const TASK = 'Should a bakery with three shops start selling online? Cover the technology, the market and the risks.';
const SUBJECTS = ['technology', 'market', 'risks'];
const PART_TOKENS = 300;
const FIRST_TOKEN_MS = 50;
const MS_A_TOKEN = 2;

const prose = (tokens: number): string => 'some'.repeat(tokens);

/** A member whose every reply is `tokens` long. */
function writer(name: string, tokens: number): (input: unknown) => Promise<string> {
  const instructions = `You are the ${name} writer of a consulting team. Be exact and give figures. Write ${tokens} tokens.`;
  return role({ name, instructions, description: `writes on ${name}` }, (input: unknown) => ask(input as string));
}

/** Its supervisor follows `rounds`, each a list of workers, and then finishes. */
function simulate(rounds: readonly (readonly string[])[], paced: boolean): (request: ScriptedRequest) => Answer {
  let round = 0;
  function reply(system: string): Answer {
    if (system.startsWith('You supervise')) {
      const tasks = (rounds[round++] ?? []).map((worker) => ({ worker, task: `Write the part on ${worker}.` }));
      return says({ action: tasks.length > 0 ? 'delegate' : 'finish', tasks });
    }
    if (!system.startsWith('You condense')) return says(prose(Number(/Write (\d+) tokens/.exec(system)?.[1])));
    return says({ summary: prose(50), data: ['cost', 'time', 'advice'].map((name) => ({ name, value: prose(4) })) });
  }
  return ({ messages }) => {
    const answer = reply(String(messages[0]?.content));
    return paced ? { ...answer, delayMs: FIRST_TOKEN_MS + ((answer.content?.length ?? 0) / 4) * MS_A_TOKEN } : answer;
  };
}

async function measure(
  team: (task: string) => unknown,
  rounds: readonly (readonly string[])[],
  paced: boolean,
): Promise<Usage & { ms: number }> {
  const startedAt = performance.now();
  const { usage } = await run(() => team(TASK), scriptedModel(simulate(rounds, paced)).settings);
  return { ...usage, ms: performance.now() - startedAt };
}

async function topologies(): Promise<void> {
  const members = Object.fromEntries(SUBJECTS.map((name) => [name, writer(name, PART_TOKENS)]));
  const editor = writer('final', PART_TOKENS);
  const debaters = Object.fromEntries(SUBJECTS.map((name) => [name, writer(name, PART_TOKENS)]));
  const lead = supervisor({ workers: members, synthesize: editor });
  const rows: [string, (task: string) => unknown, string[][]?][] = [
    ['one agent, the answer alone', editor],
    ['one agent, three parts and the answer', writer('final', 4 * PART_TOKENS)],
    ['pipeline', pipeline<unknown>([...Object.values(members), editor])],
    ['supervisor, one worker a round', lead, SUBJECTS.map((name) => [name])],
    ['supervisor, all in one round', lead, [SUBJECTS]],
    ['parallel, concurrency 1', parallel({ members, merge: editor, concurrency: 1 })],
    ['parallel', parallel({ members, merge: editor })],
    // Each call gives a new key, so the debaters never agree and both rounds are used.
    ['debate of three, two rounds', debate({ debaters, key: () => Math.random(), onExhausted: 'best' })],
  ];
  await measure(lead, [SUBJECTS], false);
  console.log('| | calls | tokens | coordination | seconds |');
  for (const [name, team, rounds = []] of rows) {
    const { calls, totalTokens, byPurpose, ms } = await measure(team, rounds, true);
    const share = Math.round((100 * (byPurpose.coordination?.totalTokens ?? 0)) / totalTokens);
    console.log(`| ${name} | ${calls} | ${totalTokens} | ${share}% | ${(ms / 1000).toFixed(2)} |`);
  }
}

async function handoffs(): Promise<void> {
  console.log('\n| workers in turn | tokens an output | without | with | saving | last prompt without | with |');
  for (const [count, length] of [
    [3, 100],
    [3, 300],
    [3, 2000],
    [8, 2000],
    [20, 2000],
  ] as const) {
    const names = Array.from({ length: count }, (_, index) => `part${index + 1}`);
    const workers: Record<string, Member<string, string>> = Object.fromEntries(
      names.map((name) => [name, writer(name, length)]),
    );
    const rounds = names.map((name) => [name]);
    const [whole, brief] = await Promise.all(
      [undefined, summarizer()].map((handoff) =>
        measure(supervisor({ workers, handoff, maxRounds: count }), rounds, false),
      ),
    );
    const totals = [whole, brief].map((usage) => usage?.totalTokens ?? 0) as [number, number];
    const last = [whole, brief].map((usage) => usage?.byAgent[`part${count}`]?.inputTokens);
    console.log(`| ${[count, length, ...totals, `${(totals[0] / totals[1]).toFixed(1)}×`, ...last].join(' | ')} |`);
  }
}

export async function tokens(): Promise<void> {
  await topologies();
  await handoffs();
}
