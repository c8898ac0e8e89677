// One agent against two teams, on the small real model.
import { OpenAI } from 'openai';
import { ask, compare, debate, reviewed, role } from 'spancast';
import { z } from 'zod';
import { startModel } from '../../test/support/servers/model.js';

const Answer = z.object({ answer: z.int() });
const Verdict = z.object({ passed: z.boolean() });

const cases = Array.from({ length: 20 }, (_, n) => {
  const [had, got, gave] = [5 + n, 2 + ((n * 3) % 7), 1 + ((n * 2) % 5)];
  return n % 2 === 0
    ? { input: `A box has ${had} pens. ${got} more are put in. How many pens are in the box?`, expected: had + got }
    : {
        input: `A box has ${had} pens. ${got} are put in and ${gave} taken out. How many are left?`,
        expected: had + got - gave,
      };
});

function solver(name: string, instructions: string): (question: string) => Promise<number> {
  return role({ name, instructions }, async (question: string) => (await ask(question, { output: Answer })).answer);
}

export async function live(): Promise<void> {
  const single = solver('solver', 'You solve arithmetic problems.');
  const reviewer = role(
    { name: 'checker', instructions: 'Pass the result if it is the right answer.' },
    (answer: number) => ask(answer, { output: Verdict }),
  );
  const debaters = {
    single,
    teacher: solver('teacher', 'You are a mathematics teacher.'),
    clerk: solver('clerk', 'You are a careful bookkeeper.'),
  };
  const { baseURL, apiKey, model, stop } = await startModel();
  try {
    const { report } = await compare({
      variants: {
        single,
        reviewed: reviewed({ worker: single, reviewer, maxReworks: 1, onExhausted: 'best' }),
        debate: debate({ debaters, onExhausted: 'best' }),
      },
      cases,
      score: (answer, { expected }) => answer === expected,
      ...{ client: new OpenAI({ baseURL, apiKey }), model, temperature: 0, maxTokens: 30 },
    });
    console.log(`${model}\n${report}`);
  } finally {
    await stop();
  }
}
