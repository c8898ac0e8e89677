import { expectTypeOf } from 'expect-type';
import { ask, compare, containsScorer, evaluate, fork, judgeScorer, role, type Sample } from 'spancast';

const count = role('Count.', async (text: string) => (await ask(text)).length);
const budget = { tokens: 1000 };

expectTypeOf((await fork('a.json', count, { at: 'count', budget })).output).toEqualTypeOf<number>();
expectTypeOf((await fork('a.json', (a: string, b: number) => a.repeat(b), { budget })).output).toEqualTypeOf<string>();
// @ts-expect-error a fork needs a budget
fork('a.json', count, { at: 'count' });

const { cases } = await evaluate('evals', count, {
  scorers: { short: ({ input, output }) => output < input.length, has: containsScorer(), judge: judgeScorer() },
});
expectTypeOf(cases[0]?.output).toEqualTypeOf<number | undefined>();
// @ts-expect-error the output is a number
evaluate('evals', count, { scorers: { long: ({ output }: Sample<string, string>) => output.length > 3 } });

compare({ variants: { count }, cases: 'cases.csv', score: (output, { expect }) => output === Number(expect) });
compare({ variants: { count }, cases: [{ input: 'a', expect: 1 }], scorers: { has: containsScorer() } });
