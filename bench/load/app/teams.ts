// The teams that a `team` job picks from.
import {
  ask,
  debate,
  each,
  graph,
  network,
  parallel,
  pipeline,
  planned,
  reviewed,
  role,
  supervisor,
  tool,
} from 'spancast';
import { z } from 'zod';

const Label = z.object({ label: z.enum(['yes', 'no']) });
const Review = z.object({ passed: z.boolean(), comment: z.string() });
const lookup = tool({ name: 'lookup', description: 'Looks it up', input: z.object({}) }, () => 'found');

const write = role({ name: 'write', instructions: 'You write.' }, (input: unknown) => ask({ input }));
const search = role({ name: 'search', instructions: 'You search.', tools: [lookup] }, (input: string) => ask(input));
const classify = role({ name: 'classify', instructions: 'You classify.' }, (input: string) =>
  ask(input, { output: Label }),
);
const review = role({ name: 'review', instructions: 'You review.' }, (input: string) => ask(input, { output: Review }));
const tell = role({ name: 'tell', instructions: 'You tell.' }, (input: string) => ask.stream(input).result);
const both = each(classify, { minSuccess: 1 });

export const TEAMS: readonly ((input: string) => Promise<unknown>)[] = [
  classify,
  tell,
  search,
  pipeline([write, classify]),
  reviewed({ worker: write, reviewer: review, onExhausted: 'best' }),
  supervisor({ workers: { search } }),
  debate({ debaters: { a: classify, b: classify } }),
  parallel({ members: { write, tell } }),
  (input) => both([input, input]),
  graph({ a: { run: classify }, b: { run: write, needs: ['a'] } }),
  (input) =>
    planned({ workers: { write }, planner: () => [{ id: 't1', worker: 'write', instruction: input, needs: [] }] })(
      input,
    ),
  network({
    start: 'a',
    agents: { a: (message, mail) => mail.request('b', message.body), b: (message) => write(message.body) },
  }),
];
