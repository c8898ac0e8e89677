// Checked by the compiler, and never run.
import { expectTypeOf } from 'expect-type';
import { ask, attachment, type Message, role, run, type Schema } from 'spancast';
import { z } from 'zod';

const Ticket = z.object({
  topic: z.enum(['billing', 'shipping']),
  size: z.string().transform((text) => text.length),
  due: z.date(),
  lines: z.array(z.object({ n: z.number() })),
});

for await (const partial of ask.stream('x', { output: Ticket }).partials) {
  if (partial.checked) expectTypeOf(partial.value).toEqualTypeOf<z.output<typeof Ticket>>();
  else {
    expectTypeOf(partial.value).toEqualTypeOf<{
      topic?: 'billing' | 'shipping';
      size?: string;
      due?: Date;
      lines?: { n?: number }[];
    }>();
  }
  // @ts-expect-error: it may be unchecked, and so lack the field
  partial.value.lines.length;
}

declare const plain: Schema<{ id: string }>;
for await (const { checked, value } of ask.stream('x', { output: plain }).partials) {
  if (!checked) expectTypeOf(value).toEqualTypeOf<{ id?: string }>();
}

for await (const text of ask.stream('x', { output: Ticket })) expectTypeOf(text).toBeString();
// @ts-expect-error: text has no partial values
ask.stream('x').partials;

const history: Message[] = [{ role: 'user', content: [attachment(new Uint8Array(1), 'image/png')] }];
run(() => 1, { history, context: { maxTokens: 8000, summarize: role('Summarize.', (text: string) => ask(text)) } });
// @ts-expect-error: a summary is text
run(() => 1, { context: { maxTokens: 8000, summarize: () => 7 } });
// @ts-expect-error: there is no default limit
ask('x', { context: { summarize: true } });
