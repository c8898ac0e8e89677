// A debate on a decision that is costly to get wrong. A judge settles a split, and a person what the judge cannot.
import { ask, debate, judge, role } from 'spancast';
import { z } from 'zod';

const Opinion = z.object({ reason: z.string(), verdict: z.enum(['go', 'wait']) });
type Opinion = z.infer<typeof Opinion>;

function debater(name: string, concern: string): (question: string) => Promise<Opinion> {
  const instructions = `You advise on a risky decision. You care most about ${concern}. Give a reason of one sentence.`;
  return role({ name, instructions }, (question: string) => ask(question, { output: Opinion }));
}

export const input =
  'The payments database is to be migrated tonight. The last restore test failed, and a week of delay costs $40,000. Go or wait?';

export const team = debate({
  name: 'high-stakes',
  debaters: {
    finance: debater('finance', 'the cost of delay'),
    operations: debater('operations', 'being able to roll back'),
    support: debater('support', 'the customers'),
  },
  key: (opinion) => opinion.verdict,
  arbiter: judge(),
  onExhausted: (error): Opinion => ({ verdict: 'wait', reason: `A person must decide (${error.reason}).` }),
});
