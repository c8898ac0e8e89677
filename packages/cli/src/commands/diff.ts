import type { Command } from 'commander';
import { type Change, diffRuns, pathOf, type Run, type Step, workByAgent } from '../../../traces/src/internal.js';
import { renderDiff } from '../terminal/diff.js';
import { EXIT, respond } from './output.js';
import { loadRun, readingCommand, type SourceOptions } from './source.js';

interface DiffOptions extends SourceOptions {
  full?: boolean;
  exitCode?: boolean;
}

function changeJson({ field, a, b, stepA, stepB }: Change): unknown {
  const step = (stepA ?? stepB) as Step;
  return { path: pathOf(step), agent: step.actor?.agent, field, a, b, spanIdA: stepA?.id, spanIdB: stepB?.id };
}

const runJson = (run: Run): unknown => ({ ...run.summary, byAgent: Object.fromEntries(workByAgent(run)) });

const HELP = `
It compares models, instructions, prompts, replies, tool data, verdicts, choices
and outcomes, and gives the change in time, tokens and cost. Steps are paired by
their place in the tree, so the order in which parallel work finished is no
difference.`;

export function diffCommand(): Command {
  return readingCommand('diff', 'find the first step where two runs part, and what changed')
    .argument('<a>', 'the start of a trace id, or a file')
    .argument('[b]', 'another (default: the latest)')
    .option('--full', 'show every change, and whole texts')
    .option('--exit-code', `exit with ${EXIT.found} if the runs differ`)
    .addHelpText('after', HELP)
    .action(async (first: string, second: string | undefined, options: DiffOptions) => {
      const [a, b] = [await loadRun(first, options), await loadRun(second, options)];
      const difference = diffRuns(a, b);
      const { changes, comparedContent } = difference;
      respond(
        options,
        () => ({
          first: changes[0] && changeJson(changes[0]),
          changes: changes.map(changeJson),
          comparedContent,
          a: runJson(a),
          b: runJson(b),
        }),
        (screen) => renderDiff(a, b, difference, screen, options.full === true),
      );
      if (options.exitCode && changes.length > 0) process.exitCode = EXIT.found;
    });
}
