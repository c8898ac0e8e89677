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

const HELP = `
What failed the run comes first, then what degraded it, and healed errors last.
Work that was sent back and then passed is healthy. Ten suspects are printed,
and --json has all.

Kinds of suspect, and who is named:
  error             where it began, or who handed on an empty result
  budget            who used the most of a budget that ran out
  timeout           who used the most of the time
  truncation        who asked for a reply that was cut off
  drift             who first lost the goal's terms or numbers for good
  repeat            who got the same answer to the same input three times, or
                    twice for a task or a tool that is not readOnly
  ping_pong         two agents that passed a task back and forth unchanged
  ignored_feedback  a worker whose rework was unchanged, or drew the same
                    comment
  unreviewed        a worker whose work was used against its last review
  degraded          where the cause of a fallback or a missing part began
  conflict          a debate whose arbiter could not choose
  unfinished        who was last at work in a run with no end
  healed            where an error happened that a retry or a fallback made up
                    for
  judged            the step in which --judge found a fault of meaning

Drift compares words and numbers, in the first 50,000 characters of a text. A
step is held only to the part of the goal that it was given. It is suspected
when it changes a number, drops one while passing the rest on, or leaves the
subject. A summary, a paraphrase or a translation that keeps the numbers is not,
nor is a short answer to one part of a request. A wrong fact in the right words
is not seen, and a stage that is meant to remove numbers may be suspected.
--judge looks for such faults. Its accuracy is unmeasured: give it a capable
model.

Kinds of advice, which a healthy run may get too:
  stringified        [object Promise] or [object Object] in a prompt
  many_tools         a role with more than 8 tools
  long_instructions  instructions past 3,000 tokens, at 4 bytes a token
  same_reviewer      a reviewer with its worker's model and temperature
  coordination       over 40% of the tokens spent on supervising and reviewing,
                     except for one review in a run of under 10,000 tokens
  similar_roles      two of the first 200 roles have nearly the same
                     instructions, in their first 10,000 characters
  one_worker         a team that gave all its work to one worker

--json gives { traceId, outcome, suspects, advice, retention, hasContent }:
  suspects   { agent, role, label, spanId, kind, evidence, fix }
  advice     { kind, agent, spanId, message }
  retention  { agent, label, spanId, score, lostTerms, lostNumbers }`;

export function whyCommand(): Command {
  const judgeOption = (flags: string, description: string): Option =>
    new Option(flags, description).implies({ judge: true });
  return readingCommand('why', 'rank the suspects of a run, each with its evidence and a fix to try')
    .argument(...TRACE_ARGUMENT)
    .option('--judge', "add a model's reading: sends the run's text to OPENAI_BASE_URL, with OPENAI_API_KEY")
    .addOption(judgeOption('--judge-model <model>', 'the model that judges (default: SPANCAST_MODEL)'))
    .addOption(judgeOption('--judge-tokens <count>', "the judge's budget").argParser(parseCount).default(30_000))
    .option('--exit-code', `exit with ${EXIT.found} if there is a suspect`)
    .addHelpText('after', HELP)
    .action(async (trace: string | undefined, options: WhyOptions) => {
      const run = await loadRun(trace, options);
      const judgement = options.judge ? await tryToJudge(run, options) : undefined;
      const diagnosis = diagnose(run, { more: judgement?.findings });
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
