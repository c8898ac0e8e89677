import { ask, type ConversationOptions, conversation, role, tool } from 'spancast';
import { callsTool, type ScriptedModel, says } from 'spancast/testing';
import { z } from 'zod';

type Request = ScriptedModel['requests'][number];

export const speakerOf = (request: Request) => /You are (\w+)/.exec(String(request.messages[0]?.content))?.[1];
export const toolsOf = (request: Request | undefined) =>
  request?.tools?.map((one) => 'function' in one && one.function.name);
export const rolesOf = (messages: readonly { role: string }[]) => messages.map(({ role }) => role).join(' ');

/** Triage sends money matters to billing, which looks an order up, and refunds it when asked to. */
export function supportModel(request: Request) {
  const turn = request.messages.slice(request.messages.findLastIndex(({ role }) => role === 'user'));
  const [said, seen] = [JSON.stringify(turn[0]?.content), JSON.stringify(turn.slice(1))];
  if (speakerOf(request) === 'triage') {
    return /order|refund/.test(said)
      ? { ...callsTool('transfer_to_billing'), content: 'One moment.' }
      : 'Hello from triage.';
  }
  if (/order/.test(said) && !seen.includes('lookup')) return callsTool('lookup', { order: 'A17' });
  if (/refund/.test(said) && !seen.includes('refund')) {
    const more = /both/.test(said) ? [callsTool('refund', { order: 'B2' })] : [];
    return { ...callsTool('refund', { order: 'A17' }, ...more), content: 'I will ask.' };
  }
  return says(seen.includes('refused') ? 'Not refunded.' : 'Billing is done.');
}

export function support(
  options: Partial<ConversationOptions<Record<string, (input: string | object) => Promise<string>>>> = {},
) {
  const refunded: string[] = [];
  const input = z.object({ order: z.string() });
  const lookup = tool({ name: 'lookup', description: 'Finds an order.', input, readOnly: true }, () => ({
    total: 'INTERNAL-42',
  }));
  const refund = tool(
    { name: 'refund', description: 'Refunds.', input, approval: true },
    ({ order }) => `refund ${refunded.push(order)}`,
  );
  const speak = (said: string | object) => ask(said);
  const triage = role({ name: 'triage', instructions: 'You are triage.' }, speak);
  const billing = role(
    { name: 'billing', description: 'Money.', instructions: 'You are billing.', tools: [lookup, refund] },
    speak,
  );
  return { refunded, triage, billing, chat: conversation({ agents: { triage, billing }, ...options }) };
}
