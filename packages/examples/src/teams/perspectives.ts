// Three analysts look at one question at the same time, and a fourth merges what they say.
import { ask, parallel, role } from 'spancast';

function analyst(name: string, subject: string): (question: string) => Promise<string> {
  const instructions = `You are an analyst. Speak only of ${subject}. Answer in two sentences.`;
  return role({ name, instructions }, (question: string) => ask(question));
}

const merge = role(
  { name: 'merger', instructions: "Weigh the analysts' views, and give one recommendation in two sentences." },
  (views: Partial<Record<'tech' | 'market' | 'risk', string>>) => {
    const lines = Object.entries(views).map(([name, view]) => `On ${name}: ${view}`);
    return ask(`${lines.join('\n')}\n\nWhat do you recommend?`);
  },
);

export const input = 'Should a small bakery start selling online?';

export const team = parallel({
  name: 'perspectives',
  members: {
    tech: analyst('tech', 'the technology that is needed'),
    market: analyst('market', 'customers and competitors'),
    risk: analyst('risk', 'what could go wrong'),
  },
  merge,
  minSuccess: 2,
});
