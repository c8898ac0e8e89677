// Checked by the compiler, and never run.
import { expectTypeOf } from 'expect-type';
import {
  arbitrate,
  compare,
  conversation,
  debate,
  deviationReviewer,
  type Envelope,
  each,
  graph,
  judge,
  type Mail,
  network,
  type PlannedStep,
  parallel,
  pipeline,
  planned,
  priority,
  retentionReviewer,
  reviewed,
  summarizer,
  supervisor,
  vote,
  weighted,
} from 'spancast';

declare const write: (topic: string) => Promise<string>;
declare const count: (text: string) => number;
declare const half: { run: (n: number) => Promise<number> };
const members = { write, count };

expectTypeOf(await parallel({ members })('x')).toEqualTypeOf<{ write: string; count: number }>();
expectTypeOf(await parallel({ members, minSuccess: 1 })('x')).toEqualTypeOf<{ write?: string; count?: number }>();
expectTypeOf(await parallel({ members, onExhausted: 'best' })('x')).toEqualTypeOf<{ write?: string; count?: number }>();
expectTypeOf(await parallel({ members, merge: (all) => all.count > 1 })('x')).toEqualTypeOf<boolean>();
expectTypeOf(await parallel({ members, minSuccess: 1, merge: (some) => some.count })('x')).toEqualTypeOf<
  number | undefined
>();
expectTypeOf(
  await parallel({ members, onExhausted: (_error, input) => ({ write: input, count: input.length }) })('x'),
).toEqualTypeOf<{ write: string; count: number }>();
// @ts-expect-error: the members take a string
parallel({ members })(1);
// @ts-expect-error: under minSuccess a result may be missing
parallel({ members, minSuccess: 1, merge: (all: { write: string; count: number }) => all.count });
// @ts-expect-error: the finished parts are not of the merger's type
parallel({ members, merge: (all) => all.count, onExhausted: 'best' });

expectTypeOf(await each(count)(['x'])).toEqualTypeOf<number[]>();
expectTypeOf(await each(half, { concurrency: 2, onExhausted: (_error, list) => [...list] })([1])).toEqualTypeOf<
  number[]
>();
expectTypeOf(await each(count, { minSuccess: 1 })(['x'])).toEqualTypeOf<(number | undefined)[]>();
expectTypeOf(await pipeline([(text: string) => text.split(' '), each(count), each(half)])('x')).toEqualTypeOf<
  number[]
>();
// @ts-expect-error: the items must fit the member
each(count)([1]);

const report = graph({
  text: { run: write },
  size: count,
  both: { needs: ['text', 'size'], run: ({ text, size }: { text: string; size: number }) => text.length === size },
  last: { needs: ['both'], run: ({ both }: { both: boolean }) => [both] },
});
expectTypeOf(await report('x')).toEqualTypeOf<{ text: string; size: number; both: boolean; last: boolean[] }>();
expectTypeOf(await graph({ a: write }, { onExhausted: 'best' })('x')).toEqualTypeOf<{ a?: string }>();
declare const built: Record<string, { run: (input: unknown) => number; needs: string[] }>;
expectTypeOf((await graph(built)('x')).any).toExtend<number | undefined>();
// @ts-expect-error: the roots take a string
report(1);
// @ts-expect-error: there is no such node
graph({ a: { run: write }, b: { needs: ['c'], run: () => 1 } });
// @ts-expect-error: `a` gives a string
graph({ a: { run: write }, b: { needs: ['a'], run: (given: { a: number }) => given.a } });

expectTypeOf(await planned({ workers: { write }, handoff: summarizer() })('x')).toEqualTypeOf<PlannedStep<string>[]>();
const article = planned({
  workers: { write },
  reviewer: deviationReviewer(),
  synthesize: (steps) => steps.map(({ output }) => output.trim()).join(),
  onExhausted: (_error, input) => write(input),
});
expectTypeOf(await reviewed({ worker: article, reviewer: retentionReviewer() })('x')).toEqualTypeOf<string>();
planned({ workers: { write }, planner: (n: number) => [{ id: 't1', worker: 'write', instruction: `${n}` }] })(1);
// @ts-expect-error: a worker gets an instruction
planned({ workers: { half } });

const talk = network({
  agents: {
    a: ({ body }: Envelope<string>, mail: Mail) => mail.request<number>('b', body),
    b: (message, mail) => mail.send(message.from, message.body),
  },
  start: 'a',
});
expectTypeOf(await talk('x')).toEqualTypeOf<number>();
// @ts-expect-error: the start agent takes a string
talk(1);
// @ts-expect-error: there is no such agent
network({ agents: { a: () => 1 }, start: 'b' });

declare const opine: (question: string) => Promise<{ pick: string; sure: number }>;
const debaters = { a: opine, b: opine };
debate({ debaters, arbiter: weighted(({ output }) => output.sure) });
debate({ debaters, arbiter: judge((answers) => answers.find(({ output }) => output.sure > 0.5)?.name) });
debate({ debaters, arbiter: judge({ model: 'large' }) });
expectTypeOf((await arbitrate([{ name: 'a', output: 1 }], vote())).winner?.output).toEqualTypeOf<number | undefined>();
parallel({
  members: debaters,
  minSuccess: 1,
  merge: (results) => arbitrate(results, priority(['a']), { key: ({ pick }) => pick }),
});

const compared = await compare({
  variants: { write, article },
  cases: [{ input: 'x', expected: 'y' }],
  score: (output, { expected }) => output.includes(expected),
});
expectTypeOf(compared.trials[0]?.output).toEqualTypeOf<string | undefined>();
compare({ variants: { count }, cases: ['x'], score: (output, text) => output === text.length });
// @ts-expect-error: the variant takes a string
compare({ variants: { count }, cases: [{ input: 1 }], score: () => 1 });

// A callback keeps its literals, whether or not it names its parameters.
declare const decide: (question: string) => Promise<'yes' | 'no'>;
declare const rule: (question: string) => Promise<{ answer: 'yes' | 'no' }>;
const workers = { a: decide, b: decide };
const reviewer = () => ({ passed: true });
expectTypeOf(await supervisor({ workers, askUser: () => 'no', onExhausted: () => 'no' })('x')).toEqualTypeOf<
  'yes' | 'no'
>();
expectTypeOf(
  await supervisor({ workers, synthesize: (steps) => steps.length, onExhausted: () => 0 })('x'),
).toEqualTypeOf<number>();
expectTypeOf(
  await supervisor({ workers, route: () => 'a', synthesize: (steps) => steps.length, onExhausted: () => 0 })('x'),
).toEqualTypeOf<number | 'yes' | 'no'>();
expectTypeOf(
  await planned({ workers, synthesize: (steps) => steps.length, onExhausted: () => 0 })('x'),
).toEqualTypeOf<number>();
expectTypeOf(await each(decide, { onExhausted: () => ['no'] })(['x'])).toEqualTypeOf<('yes' | 'no')[]>();
reviewed({ worker: decide, reviewer, onExhausted: () => 'no' });
reviewed({ worker: rule, reviewer, onExhausted: async () => ({ answer: 'no' }) });
debate({ debaters: workers, onExhausted: (_error) => 'no' });
graph({ decide }, { onExhausted: () => ({ decide: 'no' }) });
parallel({ members: workers, onExhausted: (_error) => ({ a: 'no', b: 'no' }) });
parallel({ members: workers, merge: ({ a }) => a, onExhausted: () => 'no' });
conversation({ agents: workers, onExhausted: () => 'no' });
network({ agents: { a: () => decide('x') }, start: 'a', onExhausted: () => 'no' });
// @ts-expect-error: that is no answer of the workers'
supervisor({ workers, onExhausted: () => 'maybe' });
// @ts-expect-error: nor is the literal that only guides the compiler
reviewed({ worker: decide, reviewer, onExhausted: () => '' });
