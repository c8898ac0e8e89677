// The agents of the jobs that are not teams. The model server knows each by its instructions.
import { ask, conversation, currentTenant, role, tool } from 'spancast';
import { z } from 'zod';
import { canaryOf } from '../plan.js';
import { post } from './post.js';
import { settings } from './settings.js';

const answer = (said: string): Promise<string> => ask(said);

export const helper = role({ name: 'helper', instructions: 'You help.' }, answer);

export const desk = conversation({
  agents: { triage: role('You hand over.', answer), billing: role('You bill.', answer) },
  start: 'triage',
  handoffs: { billing: [] },
});

/** Its service knows no idempotency keys, and pays as often as it is asked. */
function payer(name: string, approval: boolean): (said: string) => Promise<string> {
  const input = z.object({ job: z.number() });
  const pay = tool({ name: 'pay', description: 'Pays', input, approval }, async ({ job }) => {
    await post('/pay', { job, worker: settings.name }, 'key-of-the-bank');
    return `Paid ${canaryOf(currentTenant() ?? '')}`;
  });
  return role({ name, instructions: 'You pay.', tools: [pay] }, answer);
}

export const refunder = payer('refunder', true);
export const cashier = payer('cashier', false);
