import { existsSync } from 'node:fs';
import { Command, Option } from 'commander';
import { messageOf } from '../../../sdk/src/internal.js';
import type { Diagnosis, Filter, Run, Trace } from '../../../traces/src/internal.js';
import { diagnose, patternsIn, plural, recordingOf, usage } from '../../../traces/src/internal.js';
import type { Confirmation } from '../confirm.js';
import type { Judgement } from '../judge.js';
import { renderPatterns } from '../terminal/patterns.js';
import { renderWhy } from '../terminal/why.js';
import { warnOfPart, withFilters } from './filters.js';
import { type InputFlag, inputOption, withInput } from './input.js';
import { EXIT, respond, warn } from './output.js';
import { parseCount } from './parse.js';
import {
  loadRun,
  loadTrace,
  namesSource,
  readingCommand,
  type SourceOptions,
  sourceFor,
  TRACE_ARGUMENT,
} from './source.js';
import { type AppOptions, appOptions, type ScorerFlags, scorerOptions, withApp } from './trying.js';
import { HELP } from './why-help.js';

interface WhyOptions extends SourceOptions, Partial<AppOptions>, ScorerFlags, InputFlag, Filter {
  all?: boolean;
  wrong?: string | true;
  judge?: boolean;
  judgeTokens: number;
  confirm?: boolean;
  expect?: string;
  exitCode?: boolean;
}

const CONFIRM_BUDGET = { tokens: 50_000 };
const FOR_CONFIRM = ['app', 'member', 'budget', 'expect', 'input', 'scorer'] as const;

/** What the rules found is worth printing even when the model fails. */
async function tryToJudge(
  run: Run,
  found: Diagnosis,
  { judgeModel, judgeTokens }: WhyOptions,
): Promise<Judgement | undefined> {
  try {
    const { judge } = await import('../judge.js');
    return await judge(run, found, { model: judgeModel, tokens: judgeTokens });
  } catch (error) {
    warn(`error: the judge gave no reading. ${messageOf(error)}`);
    process.exitCode = EXIT.failure;
    return undefined;
  }
}

/** In `why --wrong 4e312bff`, what follows the option is the trace. */
function subjectOf(argument: string | undefined, said: WhyOptions['wrong']): { trace?: string; wrong?: string } {
  if (typeof said !== 'string') return { trace: argument, wrong: said && '' };
  const isTrace =
    argument === undefined && (/^(?:[0-9a-f]{8,32}|latest)$/.test(said) || (namesSource(said) && existsSync(said)));
  return isTrace ? { trace: said, wrong: '' } : { trace: argument, wrong: said };
}

/** A trace that cannot be forked is refused before the app is loaded. */
async function confirmByForks(
  trace: Trace,
  run: Run,
  diagnosis: Diagnosis,
  options: WhyOptions,
): Promise<Confirmation> {
  const recording = withInput(recordingOf(trace), options);
  const { confirm } = await import('../confirm.js');
  const { app = '', budget = CONFIRM_BUDGET, expect } = options;
  return withApp({ ...options, app }, ({ memberFor, settings, scorers, runOf }) => {
    const member = memberFor(recording);
    return confirm(run, diagnosis, { ...settings, recording, member, budget, expect, runOf, scorers: scorers() });
  });
}

async function explainRun(argument: string | undefined, options: WhyOptions): Promise<boolean> {
  const { trace: id, wrong } = subjectOf(argument, options.wrong);
  const trace = await loadTrace(id, options);
  const run = await loadRun(id, options, trace);
  const found = diagnose(run, { wrong });
  const wantsJudge = options.judge || (options.judgeModel !== undefined && !options.confirm);
  const judgement = wantsJudge ? await tryToJudge(run, found, options) : undefined;
  const judged = judgement ? diagnose(run, { wrong, more: judgement.findings }) : found;
  const confirmation = options.confirm ? await confirmByForks(trace, run, judged, options) : undefined;
  const diagnosis = { ...judged, suspects: confirmation?.suspects ?? judged.suspects };
  const { traceId, outcome } = run.summary;
  const costs = [
    ...(judgement ? [`The judge: ${usage(judgement.usage).join(' · ')}`] : []),
    ...(confirmation ? [`The forks: ${plural(confirmation.tokens, 'token')}`] : []),
  ];
  respond(
    options,
    () => ({
      ...{ traceId, outcome, ...diagnosis },
      ...(judgement && { judgeUsage: judgement.usage }),
      ...(confirmation && { confirmTokens: confirmation.tokens }),
    }),
    (screen) => [...renderWhy(run, diagnosis, screen), ...costs.flatMap((cost) => ['', screen.paint('quiet', cost)])],
  );
  return diagnosis.suspects.some(({ trial }) => trial?.verdict !== 'cleared');
}

async function explainMany(file: string | undefined, options: WhyOptions): Promise<boolean> {
  const source = sourceFor(file, options);
  const { caveats, ...found } = await patternsIn(source, options);
  warnOfPart(source, options, caveats);
  respond(
    options,
    () => found,
    (screen) => renderPatterns(found, screen),
  );
  return found.patterns.some(({ isSure }) => isSure);
}

/** Any filter asks about many runs. */
const FOR_MANY = ['all', ...withFilters(new Command()).options.map((option) => option.attributeName())];

/** The first rule that the arguments break. */
function misuseOf(argument: string | undefined, options: WhyOptions, isMany: boolean): string | undefined {
  const given = (names: readonly string[]): string | undefined => names.find((name) => name in options);
  const [forOne, forConfirm] = [given(['wrong', 'judge', 'confirm']), given(FOR_CONFIRM)];
  if (isMany && (forOne || (argument !== undefined && !namesSource(argument)))) {
    return `${forOne ? `--${forOne}` : 'A trace id'} is for one run, while --all and the filters are for many.`;
  }
  if (!options.confirm) return forConfirm && `--${forConfirm} goes with --confirm.`;
  return options.app === undefined ? '--confirm needs --app, the module that exports your agents.' : undefined;
}

export function whyCommand(): Command {
  const command = readingCommand('why', 'rank the suspects of a run, or find what the bad ones among many share')
    .argument(...TRACE_ARGUMENT)
    .option('--wrong [what]', 'the run ended well, but its answer is wrong: say how, if you can')
    .option('--judge', "add a model's reading: sends the run's text to OPENAI_BASE_URL, with OPENAI_API_KEY")
    .addOption(
      new Option('--judge-tokens <count>', "the judge's budget")
        .argParser(parseCount)
        .default(30_000)
        .implies({ judge: true }),
    )
    .option('--confirm', 'fork the run at each suspect, and see which fork mends the result');
  scorerOptions(appOptions(command))
    .option('--expect <text>', 'what a good answer is, for --confirm')
    .addOption(inputOption())
    .option('--all', 'say what the bad runs share and the good ones lack; so does any filter below');
  return withFilters(command)
    .option('--exit-code', `exit with ${EXIT.found} if there is a suspect`)
    .addHelpText('after', HELP)
    .action(async (argument: string | undefined, options: WhyOptions) => {
      const isMany = FOR_MANY.some((name) => name in options);
      const misuse = misuseOf(argument, options, isMany);
      if (misuse) command.error(`error: ${misuse}`);
      const hasFound = await (isMany ? explainMany : explainRun)(argument, options);
      if (options.exitCode && hasFound) process.exitCode ??= EXIT.found;
    });
}
