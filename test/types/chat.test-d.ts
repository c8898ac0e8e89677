// Checked by the compiler, and never run.
import { expectTypeOf } from 'expect-type';
import { conversation, fromUiMessages, type Part, pipeline, Role, role, run } from 'spancast';

declare const triage: (said: string) => Promise<string>;
declare const billing: { run: (said: string | Part[]) => Promise<{ usd: number }> };
const agents = { triage, billing };

const chat = conversation({ agents, start: 'triage', guard: (said) => ({ passed: true, input: said.trim() }) });
expectTypeOf(await chat('x')).toEqualTypeOf<string | { usd: number }>();
expectTypeOf((await run(() => chat('x'))).agent).toEqualTypeOf<string | undefined>();
// @ts-expect-error: not every agent takes parts
chat([]);
// @ts-expect-error: no such agent
conversation({ agents, start: 'sales' });
// @ts-expect-error: no such agent
conversation({ agents, handoffs: { triage: ['sales'] } });

pipeline([triage], { guard: (said) => ({ passed: said.length < 9 }) });
// @ts-expect-error: the new input must be of the old one's type
pipeline([triage], { guard: () => ({ passed: true, input: 7 }) });
role({ instructions: '', guard: ({ id }) => ({ passed: id > 0 }) }, async (order: { id: number }) => order.id);
// @ts-expect-error: the guard takes another input
role({ instructions: '', guard: (id: number) => ({ passed: id > 0 }) }, triage);

export class Desk {
  @Role({ instructions: '', guard: (said) => ({ passed: true, input: said.trim() }) })
  async answer(said: string) {
    return said;
  }

  @Role({ instructions: '', guard: (order: { id: number }) => ({ passed: true, input: order }) })
  async find(order: { id: number }) {
    return order.id;
  }
}

expectTypeOf(fromUiMessages([]).input).toEqualTypeOf<string | Part[]>();
const { input, ...turn } = fromUiMessages([], { files: false });
run.stream(() => chat(input), turn).toResponse({ protocol: 'ai-sdk' });
