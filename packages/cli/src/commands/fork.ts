import { readFileSync } from 'node:fs';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { jsonText, messageOf, type Tries, toJson, tryChange } from '../../../sdk/src/internal.js';
import type { Cap } from '../../../studio/src/internal.js';
import { buildRun, diffRuns, recordingOf } from '../../../traces/src/internal.js';
import { renderDiff } from '../terminal/diff.js';
import { renderTries } from '../terminal/fork.js';
import { type InputFlag, inputOption, jsonOrText, withInput } from './input.js';
import { EXIT, respond, warn } from './output.js';
import { parseCount } from './parse.js';
import { loadTrace, readingCommand, type SourceOptions } from './source.js';
import { type AppOptions, appOptions, type ScorerFlags, scorerOptions, withApp } from './trying.js';

interface ForkFlags extends SourceOptions, AppOptions, ScorerFlags, InputFlag {
  budget: Cap;
  run?: string;
  at?: string;
  instructions?: string;
  instructionsFile?: string;
  model?: string;
  tenant?: string;
  output?: unknown;
  times?: number;
  expect?: string;
  full?: boolean;
}

const HELP = `
It runs today's code on the run's input. A call whose request is unchanged is
answered from the trace, and the others are live. With --at alone, that agent is
asked again. The fork is a trace of its own, which list, stats and cost leave
out unless they are given --forks.

--app is a module that exports your members and starts no run. A member that
streams is read to its end, and its text is the output. The argument of a plain
function is not recorded, so give it with --input, or make the function a role.

No Spancast tool has its effect. It stops before a tool of the app's own loop,
unless --live names that. The rest of your code runs for real.`;

const SIDES = 'a is the recorded run, and b its fork.';

function readText(file: string): string {
  try {
    return jsonText(readFileSync(file)).replace(/\r\n?/g, '\n').trim();
  } catch (error) {
    throw new InvalidArgumentError(`${messageOf(error)}.`);
  }
}

function triesJson({ before, tries, usage, stoppedBy }: Tries): object {
  return {
    before,
    tries: tries.map(({ traceId, outcome, output, error, passed, scores, usage, saved, wouldRun }) => ({
      ...{ traceId, outcome, passed, scores, usage, saved },
      ...JSON.parse(toJson({ output: output ?? null, wouldRun })),
      error: outcome === 'failed' ? messageOf(error) : undefined,
    })),
    usage,
    stoppedBy: stoppedBy && messageOf(stoppedBy),
  };
}

export function forkCommand(): Command {
  const command = readingCommand('fork', 'change one step of a run, and pay only for what follows')
    .argument('<trace>', 'the start of a trace id, or a file of traces')
    .option('--run <id>', "one of the trace's runs");
  appOptions(command, ['app', 'budget'])
    .option('--at <step>', 'the agent, role or tool to change, or the id of its span')
    .option('--instructions <text>', 'its new instructions')
    .addOption(
      new Option('--instructions-file <file>', 'the same, from a file').argParser(readText).conflicts('instructions'),
    )
    .option('--model <name>', "its new model or, with no --at, everyone's")
    .option('--output <value>', "its reply, or the tool's result: JSON or text", jsonOrText)
    .addOption(inputOption())
    .option('--tenant <id>', 'whom it runs for, where the run names no tenant')
    .option('--times <count>', 'try it so often, under the one budget (default: 1)', parseCount)
    .option('--expect <text>', 'what a good answer is, to tell whether the change helps');
  return scorerOptions(command)
    .option('--full', 'show every change, and whole texts')
    .addHelpText('after', HELP)
    .action(async (argument: string, options: ForkFlags) => {
      const { at, instructions = options.instructionsFile, model, output, times, expect, budget, tenant } = options;
      if (at === undefined && (instructions ?? output) !== undefined)
        command.error('error: Say with --at which agent, role or tool is to change. "spancast show" names them.');
      if (output !== undefined && (instructions ?? model) !== undefined)
        command.error('error: With --output no model is asked there. Leave out --instructions and --model.');
      const trace = await loadTrace(argument, options);
      const recording = withInput(recordingOf(trace, options.run), options);
      const change = { at, instructions, model, output, times, expect, budget, tenant };
      const [result, forked] = await withApp(options, async ({ memberFor, settings, scorers, runOf }) => {
        const tried = await tryChange(recording, memberFor(recording), { ...change, ...settings, scorers: scorers() });
        return [tried, await runOf(tried.tries[0]?.traceId as string)] as const;
      });
      respond(
        options,
        () => ({ origin: trace.traceId, ...triesJson(result) }),
        (screen) => {
          const origin = buildRun(trace);
          const diff =
            forked &&
            renderDiff(origin, forked, diffRuns(origin, forked, recording.spanId), screen, options.full === true);
          return [
            ...(diff ? [screen.paint('quiet', SIDES), '', ...diff, ''] : []),
            ...renderTries(recording, result, screen),
          ];
        },
      );
      if (result.stoppedBy === undefined) return;
      warn(`error: It stopped early. ${messageOf(result.stoppedBy)}`);
      process.exitCode = EXIT.failure;
    });
}
