import { type Command, Option } from 'commander';
import { messageOf } from '../../../sdk/src/internal.js';
import type { Run } from '../../../traces/src/internal.js';
import { diagnose, usage } from '../../../traces/src/internal.js';
import type { Judgement } from '../judge.js';
import { renderWhy } from '../terminal/why.js';
import { EXIT, respond, warn } from './output.js';
import { parseCount } from './parse.js';
import { loadRun, readingCommand, type SourceOptions, TRACE_ARGUMENT } from './source.js';

interface WhyOptions extends SourceOptions {
  judge?: boolean;
  judgeModel?: string;
  judgeTokens: number;
  exitCode?: boolean;
}

/** What the rules found is worth printing even when the model fails. */
async function tryToJudge(run: Run, { judgeModel, judgeTokens }: WhyOptions): Promise<Judgement | undefined> {
  try {
    const { judge } = await import('../judge.js');
    return await judge(run, { model: judgeModel, tokens: judgeTokens });
  } catch (error) {
    warn(`error: the judge gave no reading. ${messageOf(error)}`);
    process.exitCode = EXIT.failure;
    return undefined;
  }
}

export function whyCommand(): Command {
  const judgeOption = (flags: string, description: string): Option =>
    new Option(flags, description).implies({ judge: true });
  return readingCommand('why', 'rank the suspects of a run, each with its evidence and a fix to try')
    .argument(...TRACE_ARGUMENT)
    .option('--judge', "add a model's reading: sends the run's text to OPENAI_BASE_URL, with OPENAI_API_KEY")
    .addOption(judgeOption('--judge-model <model>', 'the model that judges (default: SPANCAST_MODEL)'))
    .addOption(judgeOption('--judge-tokens <count>', "the judge's budget").argParser(parseCount).default(30_000))
    .option('--exit-code', `exit with ${EXIT.found} if there is a suspect`)
    .action(async (trace: string | undefined, options: WhyOptions) => {
      const run = await loadRun(trace, options);
      const judgement = options.judge ? await tryToJudge(run, options) : undefined;
      const diagnosis = diagnose(run, judgement?.findings);
      const { traceId, outcome } = run.summary;
      respond(
        options,
        () => ({ traceId, outcome, ...diagnosis, ...(judgement && { judgeUsage: judgement.usage }) }),
        (screen) => [
          ...renderWhy(run, diagnosis, screen),
          ...(judgement ? ['', screen.paint('quiet', `The judge: ${usage(judgement.usage).join(' · ')}`)] : []),
        ],
      );
      if (options.exitCode && diagnosis.suspects.length > 0) process.exitCode ??= EXIT.found;
    });
}
