// The run behind the samples in test/formats/recording-v1. They must replay on it in every later release.
import { ask, parallel, role, tool } from 'spancast';
import { callsTool, fails, type ScriptStep, says } from 'spancast/testing';
import { z } from 'zod';

export const INPUT = 'Refund order 7 for ada@customer.test, card 4111 1111 1111 1111. Grüße';

/** Has a tool with a date in its result, an approval, a stream, a structured reply and a failure. */
export function sampleRun(instructions = 'You refund orders. Our address is help@shop.test.') {
  const ran: string[] = [];
  const input = z.object({ email: z.string() });
  const find = tool({ name: 'find', description: 'Find an order', input, readOnly: true }, ({ email }) => {
    ran.push('find');
    return { note: `Ask:\n${email}`, at: new Date(0), phone: '+44 20 7946 0123', card: 4111111111111111 };
  });
  const refund = tool({ name: 'refund', description: 'Refund it', input, approval: true }, () => ran.push('refund'));
  const clerk = role({ name: 'clerk', instructions, tools: [find, refund] }, (ticket: string) =>
    ask(ticket, {
      output: z.object({ reply: z.string() }),
      check: (_, { toolResults }) =>
        toolResults.some(({ result }) => (result as { at?: unknown } | undefined)?.at instanceof Date)
          ? []
          : ['no date'],
    }),
  );
  const note = role({ name: 'note', instructions: 'Write a note.' }, (ticket: string) => ask.stream(ticket).result);
  const audit = role({ name: 'audit', instructions: 'Audit.' }, (ticket: string) => ask(ticket));
  return { ran, team: parallel({ members: { clerk, note, audit }, minSuccess: 2 }) };
}

export const sampleScript: ScriptStep = ({ messages }) => {
  const email = 'ada@customer.test';
  if (messages[0]?.content === 'Audit.') return fails(400, { content: `Nothing on ${email}` });
  if (messages[0]?.content === 'Write a note.') return `A note for ${email} today.`;
  if (messages.length === 2) return callsTool('find', { email });
  return messages.length === 4 ? callsTool('refund', { email }) : says({ reply: `Refunded, ${email}.` });
};

export const OUTPUT = { clerk: { reply: 'Refunded, ada@customer.test.' }, note: 'A note for ada@customer.test today.' };
