import { Command, CommanderError } from 'commander';
import { messageOf } from '../../sdk/src/internal.js';
import { costCommand } from './commands/cost.js';
import { diffCommand } from './commands/diff.js';
import { evalCommand } from './commands/eval.js';
import { exportCommand } from './commands/export.js';
import { fixtureCommand } from './commands/fixture.js';
import { forkCommand } from './commands/fork.js';
import { listCommand } from './commands/list.js';
import { EXIT, warn } from './commands/output.js';
import { pruneCommand } from './commands/prune.js';
import { scoreCommand } from './commands/score.js';
import { showCommand } from './commands/show.js';
import { statsCommand } from './commands/stats.js';
import { mcpCommand, studioCommand } from './commands/studio.js';
import { viewCommand } from './commands/view.js';
import { whyCommand } from './commands/why.js';
import { version } from './version.js';

const COMMANDS = [
  studioCommand,
  listCommand,
  showCommand,
  whyCommand,
  viewCommand,
  diffCommand,
  statsCommand,
  costCommand,
  forkCommand,
  scoreCommand,
  fixtureCommand,
  evalCommand,
  exportCommand,
  pruneCommand,
  mcpCommand,
];

const HELP = `
The exit code is 0 whatever the run's own outcome, 1 where the command fails,
and 2 for a wrong option. With --exit-code, it is 3 where why has a suspect or
diff a difference.

Results go to standard output, and warnings and errors to standard error. In
JSON, what is unknown is null. Colour needs a terminal or FORCE_COLOR, and
NO_COLOR turns it off. In a pipe, lines are fitted to a width only if COLUMNS is
set. Control characters in a model's text are written out, as \\u001b.`;

function createProgram(): Command {
  const program = new Command('spancast')
    .description('Read the traces of agent runs: what happened, what it cost, and whose fault it was.')
    .version(version)
    .addHelpText('after', HELP)
    .showHelpAfterError('Add --help for the commands and options.')
    .exitOverride();
  for (const command of COMMANDS) program.addCommand(command().copyInheritedSettings(program));
  return program;
}

export async function main(argv: readonly string[]): Promise<void> {
  try {
    await createProgram().parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
      return;
    }
    warn(`error: ${messageOf(error)}`);
    process.exitCode = EXIT.failure;
  }
}
