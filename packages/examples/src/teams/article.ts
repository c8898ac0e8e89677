// Plan, execute, review: a model plans an article, workers do the steps, and each step is held against the request.
import { Agent, ask, deviationReviewer, type PlannedStep, planned, Role, roles } from 'spancast';

@Agent({ name: 'newsroom' })
class Newsroom {
  @Role({ instructions: 'You give the key facts for your task, in two sentences.', description: 'finds facts' })
  research(instruction: string): Promise<string> {
    return ask(`${instruction}\nGive only the two most important facts.`);
  }

  @Role({ instructions: 'You write what your task asks for, in at most three sentences.', description: 'writes text' })
  write(instruction: string): Promise<string> {
    return ask(instruction);
  }

  @Role('You turn the notes into the final article, in at most four sentences.')
  edit(steps: PlannedStep<string>[]): Promise<string> {
    return ask(`The notes:\n${steps.map(({ output }) => output).join('\n')}`);
  }
}

const { research, write, edit } = roles(new Newsroom());

export const input = 'Write a short article that explains to children why the sea has tides.';

export const team = planned({
  name: 'article',
  workers: { research, write },
  reviewer: deviationReviewer({ maxDeviation: 5 }),
  synthesize: edit,
  maxTasks: 3,
  maxReworks: 1,
  // With no plan, or a step that does not pass, one agent writes it alone and the run is marked degraded.
  onExhausted: (_error, request) => write(request),
});
