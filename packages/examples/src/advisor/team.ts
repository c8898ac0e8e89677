// A product advisor: a supervisor sends workers to the catalogue, a writer answers, and a reviewer checks the answer.
import { Agent, ask, type NamedOutput, Role, reviewed, supervisor, Tool, type Verdict } from 'spancast';
import { z } from 'zod';
import { CATEGORIES, POLICIES, type Product, searchProducts } from './catalogue.js';

const Search = z.object({
  query: z.string().describe('The kind of product and the wanted features'),
  maxPrice: z.number().optional().describe('In dollars'),
});
const Topic = z.object({ topic: z.enum(['returns', 'shipping', 'warranty']) });
const Review = z.object({ passed: z.boolean(), comment: z.string() });

@Agent({ name: 'finder', description: `Finds one kind of product (${CATEGORIES.join(', ')}) by features and price` })
class Finder {
  @Role({
    instructions:
      'You find products. Search the catalogue, then recommend the best match with its price. Invent nothing.',
    tools: ['search'],
  })
  run(question: string): Promise<string> {
    return ask(question);
  }

  @Tool({ description: 'Search the catalogue', input: Search, readOnly: true })
  search({ query, maxPrice }: z.infer<typeof Search>): Product[] {
    return searchProducts(query, maxPrice);
  }
}

@Agent({ name: 'policies', description: 'Answers one question about returns, shipping or warranty' })
class Policies {
  @Role({ instructions: "You explain the shop's policies. Look the policy up, then state it.", tools: ['policy'] })
  run(question: string): Promise<string> {
    return ask(question);
  }

  @Tool({ description: 'Read a policy of the shop', input: Topic, readOnly: true })
  policy({ topic }: z.infer<typeof Topic>): string {
    return POLICIES[topic];
  }
}

@Agent({ name: 'writer' })
@Role("You answer the customer in a few lines, using only the team's findings.")
class Writer {
  run(findings: NamedOutput<string>[]): Promise<string> {
    return ask({ findings: findings.map(({ output }) => output) });
  }
}

@Agent({ name: 'reviewer', temperature: 0 })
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
  onExhausted: 'best',
});
