// The runs behind the stores in test/formats/waiting-v*. Each has paid one refund, and waits for the approval of another.
import { ask, deviationReviewer, each, planned, type RunOptions, role, supervisor, tool, withScope } from 'spancast';
import { callsTool, type ScriptStep, says } from 'spancast/testing';
import { z } from 'zod';

const DOCUMENT = `Refund both. ${'word '.repeat(900)}`;

export const script: ScriptStep = ({ messages }) => {
  const [system, last] = [`${messages[0]?.content}`, messages.at(-1)];
  const isDone = JSON.stringify(messages).includes('DONE');
  if (system.startsWith('You supervise')) {
    return says(isDone ? { action: 'finish' } : { action: 'delegate', tasks: [{ worker: 'clerk', task: 'Refund.' }] });
  }
  if (system.startsWith('You plan')) {
    const task = (id, worker, needs) => ({ id, worker, instruction: `Do ${id}.`, needs });
    return says({ tasks: [task('t5', 'reader', []), task('t3', 'clerk', ['t5'])] });
  }
  if (system.startsWith('You measure')) return says({ reason: 'Close.', deviation: 0 });
  if (system === 'Read.') return 'Read it.';
  const answered = messages.filter(({ role }) => role === 'tool').length;
  return last?.role === 'tool' && answered === 2 ? 'DONE' : callsTool('refund', { large: answered === 1 });
};

export function waitingRuns() {
  const keys: string[] = [];
  const input = z.object({ large: z.boolean() });
  const refund = tool({ name: 'refund', description: 'Refund', input, approval: ({ large }) => large }, (_, call) => {
    keys.push(call.idempotencyKey);
    return 'Paid.';
  });
  const clerk = role({ name: 'clerk', description: 'Refunds', instructions: 'Refund.', tools: [refund] }, (q) =>
    ask(q),
  );
  const reader = role({ name: 'reader', description: 'Reads', instructions: 'Read.' }, (q) => ask(q));
  const runs: Record<string, [work: () => Promise<unknown>, options?: RunOptions]> = {
    role: [() => clerk('Refund both.'), { tenant: 'acme' }],
    each: [() => each(clerk)(['Refund both.'])],
    supervised: [() => supervisor({ workers: { clerk } })(DOCUMENT)],
    planned: [() => planned({ workers: { reader, clerk }, reviewer: deviationReviewer() })(DOCUMENT)],
    tenants: [() => withScope({ tenant: 'customer' }, () => clerk('Refund both.')), { tenant: 'operator' }],
  };
  return { keys, runs };
}
