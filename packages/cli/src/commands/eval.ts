import { Command } from 'commander';
import type { CaseResult } from '../../../sdk/src/index.js';
import { evaluateWith, toJson } from '../../../sdk/src/internal.js';
import { EXIT, respond, save } from './output.js';
import { addPattern, parseCount } from './parse.js';
import { type AppOptions, appOptions, type ScorerFlags, scorerOptions, withApp } from './trying.js';

interface EvalOptions extends AppOptions, ScorerFlags {
  model?: string;
  tenant?: string;
  only?: string;
  update?: boolean;
  redact?: RegExp[];
  concurrency?: number;
  junit?: string;
}

const HELP = `
A case is a file of "spancast fixture", or a row of a CSV or JSON lines file
with the columns input, expect and perhaps tenant. One in which nothing has
changed is free, and needs no key. No tenant is charged. A case that no scorer
speaks of passes while its output and tool calls are the recorded ones.

No Spancast tool has its effect. A case stops before a tool of the app's own
loop, unless --live names that. The rest of your code runs for real.

The app may export "normalize", a function of a text that masks what changes
from run to run, such as the date in a prompt. fork and why use it too.

It exits with ${EXIT.failure} unless every case has passed.`;

function showProgress({ done, total }: { done: number; total: number }): void {
  if (process.stderr.isTTY) process.stderr.write(done === total ? '\r\x1b[K' : `\r${done} of ${total} cases`);
}

const caseJson = ({ error: _error, output, ...one }: CaseResult): unknown => ({
  ...one,
  output: JSON.parse(toJson(output)),
});

export function evalCommand(): Command {
  const command = new Command('eval')
    .description("run a folder of cases with today's code, and pay only for what has changed")
    .argument('[cases]', 'a folder or a file', 'evals');
  return scorerOptions(appOptions(command, ['app']))
    .option('--model <name>', 'the model for agents that name none (default: SPANCAST_MODEL, else the recorded one)')
    .option('--tenant <id>', 'whom the cases run for, since a fixture leaves its tenant out')
    .option('--only <text>', 'run only the cases with this in their name')
    .option('--update', "keep the new runs and verdicts as the cases' recordings")
    .option(
      '--redact <pattern>',
      'with --update, also replace what this regular expression matches (repeatable)',
      addPattern,
    )
    .option('--concurrency <count>', 'cases at once (default: 1)', parseCount)
    .option('--junit <file>', 'also write JUnit XML')
    .option('--json', 'print JSON')
    .addHelpText('after', HELP)
    .action(async (source: string, options: EvalOptions) => {
      const { budget, model, tenant, only, update, redact, concurrency } = options;
      const given = { budget, model, tenant, only, update, redact, concurrency, onProgress: showProgress };
      const { passed, cases, usage, report, junit } = await withApp(options, ({ memberFor, settings, scorers }) =>
        evaluateWith(source, memberFor, { ...given, ...settings, scorers: scorers() }),
      );
      if (options.junit) save(options.junit, junit, [options.app, ...cases.map(({ file }) => file)]);
      respond(
        options,
        () => ({ passed, cases: cases.map(caseJson), usage }),
        () => [report],
      );
      if (!passed) process.exitCode = EXIT.failure;
    });
}
