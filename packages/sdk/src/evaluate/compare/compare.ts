// Runs variants on the user's own cases, to learn whether a team is worth its tokens.

import { ExhaustedError } from '../../errors/errors.js';
import { expectFunction, expectNumber, expectText, invalid } from '../../errors/expect.js';
import { checkSettings } from '../../model/options.js';
import type { Settings } from '../../model/settings.js';
import { checkLive } from '../../replay/run-options.js';
import type { RunOptions } from '../../run/run.js';
import { withScope } from '../../run/with-scope.js';
import { notify } from '../../scope/faults.js';
import { callMember, type Member, type Members, type OutputOf } from '../../scope/member.js';
import { isFatal } from '../../scope/signals.js';
import { memberList } from '../../team/members.js';
import { together } from '../../team/together.js';
import { fieldsOf } from '../../values/json.js';
import { type CaseRow, readRows } from '../rows.js';
import { type ScorerOptions, scoring } from '../scorers.js';
import { attempt, inTrial, TRIED_OUT } from '../trial.js';
import { mean } from './interval.js';
import { reportOf } from './report.js';
import { type Comparison, summarize, type Trial } from './summary.js';

const OWNER = 'compare()';
const OWN_KEYS = [
  'variants',
  'cases',
  'score',
  'scorers',
  'repeats',
  'concurrency',
  'signal',
  'onProgress',
  'live',
  'tenant',
];

export interface CompareProgress<Output = unknown> {
  readonly done: number;
  readonly total: number;
  readonly trial: Trial<Output>;
}

/** The settings are those of each run, except `budget`, which is for the whole comparison, `score` included. */
export interface CompareOptions<Variants, Case, Output> extends Settings {
  /** The first is the baseline, which the others are held against. */
  variants: Variants;
  /** Each is an input, or an object with an `input` and whatever `score` needs. Or a table's file, as for `evaluate`. */
  cases: readonly Case[] | string;
  /** From 0 to 1, or right and wrong. Its own model calls do not count as the variant's. */
  score?: (output: Output, testCase: Case) => number | boolean | PromiseLike<number | boolean>;
  /** In place of `score`: those of `evaluate`, which get a case's `expect`. A run scores their mean. */
  scorers?: ScorerOptions<InputOfCase<Case>, Output>['scorers'];
  /** Runs of each variant on each case, averaged into one value. Only more cases narrow an interval much. Default 1. */
  repeats?: number;
  /** Runs at once. Default 1, so that they do not slow each other down. */
  concurrency?: number;
  /** Whom the runs are for, unless a table's row has a `tenant`. That tenant is not charged. Default: the caller's. */
  tenant?: string;
  /** Cancels the whole comparison. */
  signal?: AbortSignal;
  /**
   * The tools that have their effect for real. Any other that is not `readOnly` does not run: a model that calls it is
   * told `Done.`, and your own call of it throws `EFFECT_IN_TRIAL`. So does an instrumented client's reply that asks
   * for a tool which is not named here and which the role does not list, since your own loop would run it.
   */
  live?: readonly string[];
  /** Told of each finished run. Default: a counter on stderr, if that is a terminal. */
  onProgress?: (progress: CompareProgress<Output>) => unknown;
}

type InputOfCase<Case> = Case extends { readonly input: infer Input } ? Input : Case;
type Variants<Case> = Readonly<Record<string, Member<InputOfCase<Case>, unknown>>>;
type Slot = Pick<Trial, 'variant' | 'case' | 'repeat'>;

function showProgress({ done, total }: CompareProgress): void {
  if (process.stderr.isTTY) process.stderr.write(`\rcompare: ${done} of ${total} runs${done === total ? '\n' : ''}`);
}

/** Case by case, with the variants taking turns to go first, so that a warm cache or a slow minute favours none. */
function slotsFor(names: readonly string[], cases: number, repeats: number): Slot[] {
  return Array.from({ length: cases * repeats }).flatMap((_, round) =>
    names.map((_name, place) => ({
      variant: names[(round + place) % names.length] as string,
      case: Math.floor(round / repeats),
      repeat: (round % repeats) + 1,
    })),
  );
}

async function runOnce(slot: Slot, call: () => unknown, settings: RunOptions): Promise<Omit<Trial, 'score'>> {
  const attributes = { 'spancast.compare.case': slot.case, 'spancast.compare.repeat': slot.repeat };
  const {
    runId: _runId,
    charges: _charges,
    ...ran
  } = await attempt(call, { ...settings, name: slot.variant, attributes });
  if (ran.outcome === 'failed' && isFatal(ran.error)) throw ran.error;
  return { ...slot, ...ran };
}

const inputOf = (testCase: unknown): unknown => ('input' in fieldsOf(testCase) ? fieldsOf(testCase).input : testCase);

type Score = NonNullable<CompareOptions<unknown, unknown, unknown>['score']>;

function scoreBy(scorers: ScorerOptions['scorers']): Score {
  const judge = scoring(OWNER, { scorers });
  return async (output, testCase) => {
    const scores = await judge({
      input: inputOf(testCase),
      output,
      recorded: undefined,
      expect: fieldsOf(testCase).expect,
    });
    if (scores.length > 0) return mean(scores.map(({ value }) => value));
    throw invalid(OWNER, 'each case', 'one that a scorer speaks of, as by its `expect`', inputOf(testCase));
  };
}

function comparisonOf(names: readonly string[], trials: readonly Trial[]): Comparison {
  const figures = { ...summarize(names, trials), trials };
  return { ...figures, report: reportOf(figures) };
}

/**
 * Runs every variant on every case, and gives a verdict on quality and one on cost, with a trace id for each run. No tool has
 * its effect unless `live` names it. The response cache is off, unless you or a role set it.
 *
 * The variants run case by case, and take turns to go first. A run's spans carry `spancast.fork`, `spancast.compare.case` and
 * `spancast.compare.repeat`. A run that fails scores 0, and its tokens count. A fatal error, or one that `score`
 * throws, stops the comparison; `onProgress` has seen the runs until then. After a spent budget, `error.best` is the
 * comparison of the cases that every variant had finished.
 */
export function compare<Group extends Members>(
  options: CompareOptions<Group, CaseRow, OutputOf<Group[keyof Group]>> & { cases: string },
): Promise<Comparison<OutputOf<Group[keyof Group]>>>;
export function compare<Case, Group extends Variants<Case>>(
  options: CompareOptions<Group, Case, OutputOf<Group[keyof Group]>>,
): Promise<Comparison<OutputOf<Group[keyof Group]>>>;
export async function compare(given: object): Promise<Comparison> {
  const options = given as CompareOptions<Members, unknown, unknown>;
  checkSettings(options, OWNER, OWN_KEYS);
  const {
    variants,
    cases: source,
    scorers,
    score = scorers && scoreBy(scorers),
    repeats = 1,
    concurrency = 1,
    onProgress = showProgress,
    ...rest
  } = options;
  const { signal, budget, live = [], ...settings } = rest;
  const cases = typeof source === 'string' ? await readRows(source) : source;
  if (scorers && options.score) throw invalid(OWNER, 'score', 'left out beside `scorers`', options.score);
  const names = memberList(variants, `${OWNER}: variants`).map(({ name }) => name);
  if (!Array.isArray(cases) || cases.length === 0) throw invalid(OWNER, 'cases', 'a list that is not empty', cases);
  checkLive(OWNER, live);
  expectText(OWNER, 'tenant', settings.tenant);
  expectFunction(OWNER, 'score', score ?? null);
  expectFunction(OWNER, 'onProgress', onProgress);
  expectNumber(OWNER, 'repeats', repeats, { min: 1, whole: true });
  expectNumber(OWNER, 'concurrency', concurrency, { min: 1, whole: true });
  const slots = slotsFor(names, cases.length, repeats);
  const forScore = { ...settings, attributes: TRIED_OUT };
  const trials: Trial[] = [];
  let done = 0;

  async function tryOut(slot: Slot, index: number): Promise<void> {
    const testCase = cases[slot.case];
    const { history, tenant = settings.tenant } = typeof source === 'string' ? (testCase as CaseRow) : ({} as CaseRow);
    const ran = await runOnce(
      slot,
      () => callMember(variants[slot.variant] as Member<unknown, unknown>, inputOf(testCase)),
      { ...settings, history, tenant },
    );
    const given = ran.outcome === 'failed' ? 0 : await withScope(forScore, () => score?.(ran.output, testCase));
    if (typeof given !== 'boolean') expectNumber(OWNER, 'what score returns', given ?? null, { min: 0, max: 1 });
    trials[index] = { ...ran, score: Number(given) };
    notify(onProgress, { done: ++done, total: slots.length, trial: trials[index] }, 'onProgress');
  }

  try {
    const tryAll = (): Promise<unknown> => together(slots, tryOut, { concurrency });
    await inTrial('compare', { signal, budget }, live, tryAll);
  } catch (error) {
    if (!(error instanceof ExhaustedError)) throw error;
    // What was paid for is kept: the cases that every variant had finished.
    const unfinished = slots.find((_, index) => !trials[index])?.case ?? cases.length;
    const whole = trials.filter((trial) => trial.case < unfinished);
    error.best = whole.length > 0 ? comparisonOf(names, whole) : undefined;
    throw error;
  }
  return comparisonOf(names, trials);
}
