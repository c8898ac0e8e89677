// A topology of your own: try the cheap member first, and move up only when the reviewer is not satisfied.
import {
  ask,
  defineTopology,
  ExhaustedError,
  type Member,
  retentionReviewer,
  role,
  type Topology,
  type TopologyOptions,
  type Verdict,
} from 'spancast';

function cascade<Input, Output>(
  tiers: Record<string, Member<Input, Output>>,
  reviewer: Member<Output, Verdict>,
  options?: TopologyOptions<Input, Output>,
): Topology<Input, Output> {
  return defineTopology<Input, Output>(
    'cascade',
    async (input, team) => {
      let feedback: string | undefined;
      for (const [name, member] of Object.entries(tiers)) {
        const output = await team.send(name, member, input, { feedback, final: true });
        const { passed, comment } = await team.review(name, reviewer, output);
        await team.decide('tier', { choice: passed ? name : 'move up' });
        if (passed) return output;
        feedback = comment ?? undefined;
      }
      throw new ExhaustedError('No tier passed the review.', { reason: 'no_tier' });
    },
    options,
  );
}

// In earnest, each tier would name its own `model`.
const quick = role({ name: 'quick', instructions: 'Answer in one sentence.' }, (question: string) => ask(question));
const thorough = role(
  { name: 'thorough', instructions: 'Answer every part of the question, in at most three sentences.' },
  (question: string) => ask(question),
);

export const input = 'How long should I boil 6 eggs, and how do I peel them?';

export const team = cascade({ quick, thorough }, retentionReviewer(), { onExhausted: 'best' });
