// A folder of cases as a regression suite.

import { fileURLToPath } from 'node:url';
import { ConfigError } from '../../errors/errors.js';
import { expectFlag, expectFunction, expectNumber, expectText, invalid } from '../../errors/expect.js';
import { checkSettings } from '../../model/options.js';
import type { Recording } from '../../replay/format.js';
import { notify } from '../../scope/faults.js';
import type { AnyMember } from '../../scope/member.js';
import { memberInfo } from '../../team/members.js';
import { together } from '../../team/together.js';
import type { Forkable } from '../fork.js';
import { FORK_KEYS, Forking, type ForkSettings } from '../forking.js';
import type { ReadOutput } from '../read-output.js';
import { type ScorerOptions, scoring } from '../scorers.js';
import { readCases } from './cases.js';
import { junitOf, reportOf } from './report.js';
import type { CaseResult, Evaluation } from './result.js';
import { runCase } from './run-case.js';

/** With no `budget` no model is called, and a case that would need one is not run. */
export interface EvaluateOptions<Input = unknown, Output = unknown> extends ForkSettings, ScorerOptions<Input, Output> {
  /**
   * Stores each run that ended well, and its scorers' verdicts, as the case's recording, so that the next evaluation is
   * free. A case that its scorers fail still fails, and so does a run that gave nothing, which is not stored.
   * New data is redacted as `spancast fixture` does it.
   */
  update?: boolean;
  /** What `update` replaces besides. */
  redact?: readonly RegExp[];
  /** Runs only the cases with this text in their name. */
  only?: string;
  /** Cases at once. Default 1. */
  concurrency?: number;
  /** Told of each finished case. */
  onProgress?: (progress: { done: number; total: number; result: CaseResult<Output> }) => unknown;
}

const OWNER = 'evaluate()';
const OWN_KEYS = [...FORK_KEYS, 'scorers', 'minScore', 'update', 'redact', 'only', 'concurrency', 'onProgress'];

/** `evaluate`, where each case may be for another member. */
export async function evaluateWith(
  source: string | URL,
  memberFor: (recording: Recording) => AnyMember,
  options: EvaluateOptions,
): Promise<Evaluation> {
  checkSettings(options, OWNER, OWN_KEYS);
  const { scorers, minScore, update = false, redact = [], only, concurrency = 1, onProgress, ...settings } = options;
  const path = typeof source === 'object' && source !== null ? fileURLToPath(source.href) : source;
  expectText(OWNER, 'the folder', path ?? '');
  expectText(OWNER, 'only', only);
  expectNumber(OWNER, 'concurrency', concurrency, { min: 1, whole: true });
  expectFunction(OWNER, 'onProgress', onProgress);
  expectFlag(OWNER, 'update', update);
  if (!Array.isArray(redact) || !redact.every((pattern) => pattern?.global)) {
    throw invalid(OWNER, 'redact', 'a list of regular expressions with the flag g', redact);
  }
  const suite = { judge: scoring(OWNER, { scorers, minScore }), update, redact, memberFor };
  const chosen = (await readCases(path)).filter(({ name }) => name.includes(only ?? ''));
  if (chosen.length === 0)
    throw new ConfigError('INVALID_CASES', `${path} has no case with ${JSON.stringify(only)} in its name.`);

  return Forking.run('evaluate', settings, async (forking) => {
    let done = 0;
    const cases = await together(
      chosen,
      async (one) => {
        const result = await runCase(forking, suite, one);
        if (onProgress) notify(onProgress, { done: ++done, total: chosen.length, result }, 'onProgress');
        return result;
      },
      { concurrency },
    );
    const { usage } = forking;
    const passed = cases.every((one) => one.passed);
    return { passed, cases, usage, report: reportOf(cases, usage), junit: junitOf(path, cases) };
  });
}

/**
 * Forks each case of a folder or a file with today's code, as `fork` does, and scores it. A case in which nothing has
 * changed is free, and needs no key and no server. It does not throw for a case: assert `passed`.
 *
 * A case is a fixture, or a row of a `.csv`, `.tsv`, `.jsonl` or `.json` file. A row has an `input` (or `question`,
 * `prompt`, `query`), and may have `expect` (or `expected`, `expected output`, `answer`, `reference`), `name` (or `id`),
 * `history` and `tenant`. A CSV cell is text. The rows' recordings are kept in `{file}.recordings.json`.
 *
 * A case passes if all scorers do that speak of it. If none does, it passes while its output and its tool calls are
 * the recorded ones. A scorer's own model calls are recorded too, by `update`, and are live until then.
 *
 * A fixture does not say where its calls went. Where your code names no model, its recorded name goes to your `client`
 * or `OPENAI_BASE_URL`, but another maker's never to OpenAI itself.
 */
export async function evaluate<Input, Output>(
  source: string | URL,
  team: ((input: Input, ...more: never[]) => Output) | { run: (input: Input) => Output },
  options?: EvaluateOptions<NoInfer<Input>, ReadOutput<NoInfer<Output>>>,
): Promise<Evaluation<ReadOutput<Output>>>;
export async function evaluate(
  source: string | URL,
  team: Forkable<unknown>,
  options: EvaluateOptions = {},
): Promise<Evaluation> {
  memberInfo(team, `${OWNER}: the team`);
  return evaluateWith(source, () => team, options);
}
