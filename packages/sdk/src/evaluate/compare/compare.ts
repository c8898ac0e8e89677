// Runs variants on the user's own cases, to learn whether a team is worth its tokens.

import { ExhaustedError } from '../../errors/errors.js';
import { expectFunction, expectNumber, invalid } from '../../errors/expect.js';
import type { Bounds } from '../../model/bounds.js';
import { bounded } from '../../model/bounds.js';
import { checkSettings, optionsIn } from '../../model/options.js';
import type { Settings } from '../../model/settings.js';
import { startRun } from '../../run/run.js';
import { withScope } from '../../run/with-scope.js';
import { notify } from '../../scope/faults.js';
import { callMember, type Member, type OutputOf } from '../../scope/member.js';
import { currentScope, inScope } from '../../scope/scope.js';
import { isFatal } from '../../scope/signals.js';
import { summarize as usageOf } from '../../scope/usage.js';
import { memberList } from '../../team/members.js';
import { together } from '../../team/together.js';
import { reportOf } from './report.js';
import { type Comparison, summarize, type Trial } from './summary.js';

const OWN_KEYS = ['variants', 'cases', 'score', 'repeats', 'concurrency', 'signal', 'onProgress', 'live'];

export interface CompareProgress<Output = unknown> {
  readonly done: number;
  readonly total: number;
  readonly trial: Trial<Output>;
}

/** The settings are those of each run, except `budget`, which is for the whole comparison, `score` included. */
export interface CompareOptions<Variants, Case, Output> extends Settings {
  /** The first is the baseline, which the others are held against. */
  variants: Variants;
  /** Each is an input, or an object with an `input` and whatever `score` needs. */
  cases: readonly Case[];
  /** From 0 to 1, or right and wrong. Its own model calls do not count as the variant's. */
  score: (output: Output, testCase: Case) => number | boolean | PromiseLike<number | boolean>;
  /** Runs of each variant on each case, averaged into one value. Only more cases narrow an interval much. Default 1. */
  repeats?: number;
  /** Runs at once. Default 1, so that they do not slow each other down. */
  concurrency?: number;
  /** Cancels the whole comparison. */
  signal?: AbortSignal;
  /**
   * The tools that have their effect for real. Any other that is not `readOnly` does not run: a model that calls it is
   * told `Done.`, and your own call of it throws `EFFECT_IN_TRIAL`.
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

async function runOnce(slot: Slot, call: () => unknown, settings: Settings): Promise<Omit<Trial, 'score'>> {
  const attributes = { 'spancast.compare.case': slot.case, 'spancast.compare.repeat': slot.repeat };
  const startedAt = performance.now();
  const { state, result } = startRun(call, {
    ...optionsIn({ cache: false }, 'setting'),
    ...settings,
    name: slot.variant,
    attributes,
  });
  const ending = await result.then(
    ({ output, degraded }) => ({ output, outcome: degraded ? ('degraded' as const) : ('ok' as const) }),
    (error: unknown) => {
      if (isFatal(error)) throw error;
      return { error, outcome: 'failed' as const };
    },
  );
  const latencyMs = performance.now() - startedAt;
  return { ...slot, ...ending, traceId: state.traceId, usage: usageOf(state.charges), latencyMs };
}

function comparisonOf(names: readonly string[], trials: readonly Trial[]): Comparison {
  const figures = { ...summarize(names, trials), trials };
  return { ...figures, report: reportOf(figures) };
}

/**
 * Runs every variant on every case, and gives quality, tokens, cost and time, with a trace id for each run. No tool has
 * its effect unless `live` names it. The response cache is off, unless you or a role set it.
 *
 * The variants run case by case, and take turns to go first. A run's spans carry `spancast.compare.case` and
 * `spancast.compare.repeat`. A run that fails scores 0, and its tokens count. A fatal error, or one that `score`
 * throws, stops the comparison; `onProgress` has seen the runs until then. After a spent budget, `error.best` is the
 * comparison of the cases that every variant had finished.
 */
export function compare<Case, Group extends Variants<Case>>(
  options: CompareOptions<Group, Case, OutputOf<Group[keyof Group]>>,
): Promise<Comparison<OutputOf<Group[keyof Group]>>>;
export async function compare(options: CompareOptions<Variants<unknown>, unknown, unknown>): Promise<Comparison> {
  const owner = 'compare()';
  checkSettings(options, owner, OWN_KEYS);
  const { variants, cases, score, repeats = 1, concurrency = 1, onProgress = showProgress, ...rest } = options;
  const { signal, budget, live = [], ...settings } = rest as typeof rest & { budget?: unknown };
  const names = memberList(variants, `${owner}: variants`).map(({ name }) => name);
  if (!Array.isArray(cases) || cases.length === 0) throw invalid(owner, 'cases', 'a list that is not empty', cases);
  if (!Array.isArray(live) || live.some((name) => typeof name !== 'string')) {
    throw invalid(owner, 'live', "a list of tools' names", live);
  }
  expectFunction(owner, 'score', score ?? null);
  expectFunction(owner, 'onProgress', onProgress);
  expectNumber(owner, 'repeats', repeats, { min: 1, whole: true });
  expectNumber(owner, 'concurrency', concurrency, { min: 1, whole: true });
  const slots = slotsFor(names, cases.length, repeats);
  const trials: Trial[] = [];
  let done = 0;

  async function tryOut(slot: Slot, index: number): Promise<void> {
    const testCase = cases[slot.case];
    const input = typeof testCase === 'object' && testCase !== null && 'input' in testCase ? testCase.input : testCase;
    const ran = await runOnce(
      slot,
      () => callMember(variants[slot.variant] as Member<unknown, unknown>, input),
      settings,
    );
    const given = ran.outcome === 'failed' ? 0 : await withScope(settings, () => score(ran.output, testCase));
    if (typeof given !== 'boolean') expectNumber(owner, 'what score returns', given ?? null, { min: 0, max: 1 });
    trials[index] = { ...ran, score: Number(given) };
    notify(onProgress, { done: ++done, total: slots.length, trial: trials[index] }, 'onProgress');
  }

  try {
    const tryAll = (): Promise<unknown> => together(slots, tryOut, { concurrency });
    await inScope({ ...currentScope(), trial: { live } }, () => bounded({ signal, budget } as Bounds, owner, tryAll));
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
