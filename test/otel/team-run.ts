import { ask, reviewed, role, run, supervisor, tool } from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';

export const QUESTION = 'Which kettle costs under 40?';

/** A supervisor with a tool inside `reviewed`: one request is retried, and the first answer is sent back. */
export async function runTeam() {
  const round = (answer: string, verdict: object) => [
    says({ action: 'delegate', tasks: [{ worker: 'finder', task: 'Find a kettle.' }] }),
    callsTool('search', { query: 'kettle' }),
    answer,
    says({ action: 'finish', tasks: [] }),
    says(verdict),
  ];
  const model = scriptedModel([
    fails(503),
    ...round('The Brio kettle.', { passed: false, comment: 'Give the kettle’s price.' }),
    ...round('The Brio kettle, at 35.', { passed: true, comment: '' }),
  ]);
  const search = tool(
    { name: 'search', description: 'Searches the shop', input: z.object({ query: z.string() }), readOnly: true },
    () => [{ name: 'Brio kettle', price: 35 }],
  );
  const finder = role({ name: 'finder', instructions: 'You find products.', tools: [search] }, (question: string) =>
    ask(question),
  );
  const checker = role({ name: 'checker', instructions: 'You check answers.', temperature: 0.2 }, (answer: string) =>
    ask(answer, { output: z.object({ passed: z.boolean(), comment: z.string() }) }),
  );
  const advisor = reviewed({ name: 'advisor', worker: supervisor({ workers: { finder } }), reviewer: checker });
  return run(() => advisor(QUESTION), { ...model.settings, tenant: 'acme', retry: { baseDelayMs: 1 } });
}
