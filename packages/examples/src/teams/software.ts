// An architect designs, a developer writes the code, and a reviewer can send it back.
import { Agent, ask, pipeline, Role, reviewed, roles, type Verdict } from 'spancast';
import { z } from 'zod';

const Design = z.object({ signature: z.string(), edgeCases: z.array(z.string()).min(1).max(3) });
type Design = z.infer<typeof Design>;

@Agent({ name: 'software' })
class SoftwareTeam {
  @Role('You are a software architect. Give the signature of the function and its edge cases. Write no code.')
  architect(request: string): Promise<Design> {
    return ask(request, { output: Design });
  }

  @Role('You are a developer. Write the function for this design. Reply with the code alone.')
  developer(design: Design): Promise<string> {
    return ask(design);
  }

  @Role('You review code. In one sentence, name an edge case that it gets wrong, if any. Pass it if there is none.')
  reviewer(code: string): Promise<Verdict> {
    return ask(code, { output: z.object({ comment: z.string(), passed: z.boolean() }) });
  }
}

const { architect, developer, reviewer } = roles(new SoftwareTeam());

export const input = 'A TypeScript function that clamps a number between a minimum and a maximum.';

export const team = pipeline(
  [architect, reviewed({ worker: developer, reviewer, maxReworks: 1, onExhausted: 'best' })],
  {
    name: 'software',
  },
);
