// A product advisor: a supervisor sends workers to the catalogue, a writer answers, and a reviewer checks the answer.
import { Agent, ask, briefing, type NamedOutput, Role, reviewed, supervisor, Tool, type Verdict } from 'spancast';
import { z } from 'zod';
import { POLICIES, type Product, searchProducts } from './catalogue.js';

const Search = z.object({
  query: z.string().describe('The kind of product and the wanted features'),
  maxPrice: z.number().nullish().describe('In dollars'),
});
const Topic = z.object({ topic: z.enum(['returns', 'shipping', 'warranty']) });
const Review = z.object({ passed: z.boolean(), comment: z.string().describe('The missing part, in a few words') });

/** A worker is asked its task alone. Shown the whole question, a small model answers the wrong part of it. */
const askTask = (question: string): Promise<string> => ask(briefing().task ?? question, { goal: false });

@Agent({ name: 'finder', description: 'Finds a product' })
class Finder {
  @Role({
    instructions:
      'You find products. Search the catalogue, with maxPrice null unless a price is named. ' +
      'Then recommend the best match with its price. Invent nothing.',
    tools: ['search'],
  })
  run(question: string): Promise<string> {
    return askTask(question);
  }

  @Tool({ description: 'Search the catalogue', input: Search, readOnly: true })
  search({ query, maxPrice }: z.infer<typeof Search>): Product[] {
    return searchProducts(query, maxPrice ?? undefined);
  }
}

@Agent({ name: 'policies', description: 'Answers a question about shipping, returns or warranty' })
class Policies {
  @Role({ instructions: "You explain the shop's policies. Look the policy up, then state it.", tools: ['policy'] })
  run(question: string): Promise<string> {
    return askTask(question);
  }

  @Tool({ description: 'Read a policy of the shop', input: Topic, readOnly: true })
  policy({ topic }: z.infer<typeof Topic>): string {
    return POLICIES[topic];
  }
}

@Agent({ name: 'writer' })
@Role("You answer a shop's customer, using only the findings.")
class Writer {
  run(findings: NamedOutput<string>[]): Promise<string> {
    const prompt = [
      `Question: ${briefing().goal}`,
      `Findings:\n${findings.map(({ output }) => `- ${output}`).join('\n')}`,
      'Join the findings into one friendly reply. Leave nothing out.',
    ].join('\n\n');
    return ask(prompt, { goal: false });
  }
}

@Agent({ name: 'reviewer' })
@Role("You review an answer. Pass it only if it covers every part of the user's request; else name the missing part.")
class Reviewer {
  run(answer: string): Promise<Verdict> {
    return ask(answer, { output: Review });
  }
}

export const advise = reviewed({
  name: 'reviewed answer',
  worker: supervisor({
    name: 'research',
    workers: { finder: new Finder(), policies: new Policies() },
    synthesize: new Writer(),
  }),
  reviewer: new Reviewer(),
  // Every member reports facts, so none should improvise.
  temperature: 0,
  onExhausted: 'best',
});
