// A team on a scripted model, with one planted fault: its editor changes the budget.
import { ask, pipeline, reviewed, role, supervisor } from 'spancast';
import { callsTool, says, scriptedModel } from 'spancast/testing';
import { agent, Verdict } from '../cli/support.js';

export const GOAL = 'Plan 4 days in Lisbon for two vegetarians, on a budget of 900 euros.';

const PLAN = 'Lisbon in 4 days for two vegetarians: Alfama, Belém and Sintra, on a budget of';
const EDITOR = 'You edit travel plans. Keep them under 80 words, and say what each day is for.';
const TASKS = [
  { worker: 'hotels', task: 'Find rooms in Lisbon for 4 days.' },
  { worker: 'food', task: 'Find vegetarian dinners in Lisbon.' },
];

const after = (delayMs: number, reply: unknown) => says(reply, { delayMs });

export function trip() {
  const search = { ...callsTool('search', { q: 'Lisbon guesthouse' }), delayMs: 250 };
  const research = supervisor({
    name: 'research',
    workers: {
      hotels: agent('hotels', [search, after(700, 'A guesthouse in Lisbon: 4 days for 340 euros.')]),
      food: agent('food', [after(450, 'Terra and Ao 26 serve vegetarian dinners in Lisbon.')]),
    },
    synthesize: agent('planner', [after(600, `${PLAN} 900 euros.`)]),
    ...scriptedModel([after(400, { action: 'delegate', tasks: TASKS }), after(200, { action: 'finish' })]).settings,
  });
  const { settings } = scriptedModel([
    after(500, `${PLAN} 900 euros.`),
    after(550, `${PLAN} 1900 euros. Take the metro from the airport.`),
  ]);
  const verdicts = [
    after(300, { passed: false, comment: 'Say how to get there from the airport.' }),
    after(250, { passed: true }),
  ];
  const polish = reviewed({
    name: 'polish',
    worker: role({ name: 'editor', instructions: EDITOR }, (plan: string) => ask(plan, settings)),
    reviewer: agent('critic', verdicts, { output: Verdict, temperature: 0 }),
  });
  return pipeline([research, polish], { name: 'trip' });
}
