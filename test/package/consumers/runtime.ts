// A budget, a stream and instrumented clients, on whichever runtime starts this. It prints what happened.
import { OpenAI } from 'openai';
import { ask, Budget, folderBudgets, instrument, role, run } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { z } from 'zod';

startTelemetry();
const answer = role({ name: 'answerer', instructions: 'You answer.' }, (question: string) => ask(question));
const codeOf = (work: Promise<unknown>): Promise<unknown> =>
  work.then(
    () => 'passed',
    (error) => error.code,
  );

const budget = new Budget({ name: 'plan', tokens: 5000, period: 'month', store: folderBudgets() });
const { usage } = await run(() => answer('Why?'), { budget, maxTokens: 100 });
const isCharged = (await budget.status()).spent.tokens === usage.inputTokens + usage.outputTokens;
// Its bytes pass the limit and its tokens do not, so the tokenizer decides.
const counted = await codeOf(run(() => answer('hello '.repeat(1000)), { budget: { tokens: 4000 }, maxTokens: 100 }));
const refused = await codeOf(run(() => answer('hello '.repeat(1000)), { budget: { tokens: 500 } }));

let streamed = '';
for await (const event of run.stream(() => answer('Why?'))) if (event.type === 'text') streamed += event.delta;
const served = await run
  .stream(() => answer('Why?'))
  .toResponse()
  .text();
const partials = role({ name: 'lister', instructions: 'You list.' }, async () => {
  const values: boolean[] = [];
  for await (const { checked } of ask.stream('List.', { output: z.object({ name: z.string() }) }).partials)
    values.push(checked);
  return [...new Set(values)];
});

const call = (client: OpenAI): Promise<unknown> =>
  client.chat.completions.create({ model: 'scripted', messages: [{ role: 'user', content: 'Hi' }] });
const callsOf = async (client: OpenAI): Promise<number> => (await run(() => call(client))).usage.calls;
const early = new OpenAI();
const unmetered = await codeOf(run(() => call(early), { budget: { tokens: 5000 } }));
const ofClient = await callsOf(instrument(new OpenAI()));
instrument();
const calls = { ofClient, madeAfter: await callsOf(new OpenAI()), madeBefore: await callsOf(early) };

console.log(
  JSON.stringify({
    isCharged,
    counted,
    refused,
    streamed,
    isServed: served.includes('event: done'),
    partials: await partials(),
    unmetered,
    calls,
  }),
);
