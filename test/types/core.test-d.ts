// Checked by the compiler, in both decorator dialects, and never run.
import { expectTypeOf } from 'expect-type';
import type OpenAI from 'openai';
import {
  Agent,
  ask,
  debate,
  defineTopology,
  pipeline,
  Retry,
  Role,
  reviewed,
  role,
  roles,
  run,
  supervisor,
  Tool,
  type ToolContext,
  Traced,
  tool,
  type Verdict,
} from 'spancast';
import { z } from 'zod';

const Triage = z.object({ refund: z.number(), at: z.iso.date().transform((day) => new Date(day)) });
type Triage = z.infer<typeof Triage>;

@Agent({ name: 'desk', client: (self: Desk) => self.openai })
@Traced()
@Retry()
class Desk {
  constructor(
    readonly openai: OpenAI,
    readonly tone: string,
  ) {}

  @Role({ instructions: (self: Desk) => self.tone, tools: ['lookup'] })
  @Retry({ attempts: 2 })
  triage(ticket: string) {
    return ask(ticket, { output: Triage, check: (t) => (t.refund > 500 ? ['too much'] : []) });
  }

  @Role('Write.')
  write(triage: Triage) {
    return ask(triage);
  }

  @Role('Judge.')
  judge(text: string) {
    return ask(text, { output: z.object({ passed: z.boolean(), comment: z.string().nullable() }) });
  }

  @Tool({ description: 'd', input: z.object({ id: z.string() }) })
  lookup({ id }: { id: string }, _context: ToolContext) {
    return id;
  }

  // @ts-expect-error: the schema gives a string
  @Tool({ description: 'd', input: z.object({ id: z.string() }) })
  wrong({ id }: { id: number }) {
    return id;
  }

  @Traced()
  *count<T>(item: T) {
    yield item;
  }

  // @ts-expect-error: @Agent goes on a class
  @Agent()
  misplaced() {}
}

declare const desk: Desk;
const { triage, write, judge } = roles(desk);
expectTypeOf(desk.triage('x')).toEqualTypeOf<Promise<Triage>>();
expectTypeOf(write).returns.toEqualTypeOf<Promise<string>>();
expectTypeOf(ask.stream('x', { output: Triage }).result).toEqualTypeOf<Promise<Triage>>();
expectTypeOf(role('i', (n: number) => n > 1)).toEqualTypeOf<(n: number) => boolean>();
tool({ description: 'd', input: Triage }, (args) => expectTypeOf(args).toEqualTypeOf<Triage>());
// @ts-expect-error: with no schema, the answer is text
export const unchecked: Promise<Triage> = ask('x');
// @ts-expect-error: nor does a type argument make it data
ask<Triage>('x');
// @ts-expect-error: nor a check
ask('x', { check: (t: Triage) => (t.refund > 5 ? ['no'] : []) });
ask('x', { check: (text) => (text.length > 5 ? ['no'] : []), verify: judge });
expectTypeOf(pipeline([(q: string) => ask.stream(q), (text) => text.length])('x')).toEqualTypeOf<Promise<number>>();
expectTypeOf(debate({ debaters: { a: (q: string) => ask.stream(q), b: (q: string) => ask(q) } })('x')).toEqualTypeOf<
  Promise<string>
>();
// @ts-expect-error: fields are not roles
roles(desk).tone;

const answer = pipeline([triage, (t) => ({ ...t, refund: t.refund * 2 }), write]);
expectTypeOf(answer('x')).toEqualTypeOf<Promise<string>>();
expectTypeOf(run(() => answer('x')).then((r) => r.output)).toEqualTypeOf<Promise<string>>();
// @ts-expect-error: the input is a string
answer(7);
// @ts-expect-error: a Triage is no string
pipeline([triage, judge]);
// @ts-expect-error: an object's run must fit too
pipeline([triage, { run: (t: Triage & { extra: string }) => t }]);
// @ts-expect-error: the latest output might be a Triage
pipeline([triage, write], { onExhausted: 'best' });
pipeline([answer, answer], { onExhausted: 'best' });
pipeline([triage, write], { onExhausted: (_error, ticket) => ticket.trim() });

// @ts-expect-error: an annotation cannot change what the last stage gives
export const forced: (ticket: string) => Promise<number> = pipeline([triage, write]);
expectTypeOf(pipeline(Array.from({ length: 20 }, () => answer))('x')).toEqualTypeOf<Promise<string>>();

const nested = reviewed({ worker: pipeline([triage, write]), reviewer: judge });
expectTypeOf(nested('x')).toEqualTypeOf<Promise<string>>();
reviewed({ worker: triage, reviewer: (t): Verdict => ({ passed: t.refund < 5 }) });
// @ts-expect-error: the reviewer reads text
reviewed({ worker: triage, reviewer: judge });
// @ts-expect-error: a stock answer must be of the output's type
reviewed({ worker: answer, reviewer: judge, onExhausted: () => 0 });

const routed = supervisor({
  workers: { triage, nested },
  route: (ticket) => (ticket.length > 9 ? 'triage' : undefined),
});
expectTypeOf(routed('x')).toEqualTypeOf<Promise<Triage | string>>();
const counted = supervisor({ workers: { triage }, synthesize: (steps) => steps.map((step) => step.output.refund) });
expectTypeOf(counted('x')).toEqualTypeOf<Promise<number[]>>();
expectTypeOf(pipeline([supervisor({ workers: { triage } }), write])('x')).toEqualTypeOf<Promise<string>>();
supervisor({ workers: { triage, nested }, route: () => 'triage' });
supervisor({ workers: { triage, nested }, route: (_ticket: string) => 'triage' });
// @ts-expect-error: there is no such worker
supervisor({ workers: { triage }, route: () => 'other' });

const panel = debate({ debaters: { a: triage, b: triage }, key: (t) => t.refund });
expectTypeOf(pipeline([panel, write])('x')).toEqualTypeOf<Promise<string>>();

const mine = defineTopology('mine', async (input: string, team) => (await team.send('desk', triage, input)).refund);
expectTypeOf(mine('x')).toEqualTypeOf<Promise<number>>();
// @ts-expect-error: the member takes a Triage
defineTopology('mine', (input: string, team) => team.send('desk', write, input));

// A run gives a stream's whole answer.
expectTypeOf((await run(() => ask.stream('x', { output: Triage }))).output).toEqualTypeOf<Triage>();
expectTypeOf((await run(async () => (Math.random() ? ask.stream('x') : 0))).output).toEqualTypeOf<string | 0>();
