// One change tried several times, since one reply of a model proves little.

import { expectNumber } from '../errors/expect.js';
import type { Recording } from '../replay/format.js';
import type { Usage } from '../scope/usage.js';
import { type Forkable, type ForkOptions, readForkOptions } from './fork.js';
import { type Forked, Forking } from './forking.js';
import { allPass, judged, judgedBefore } from './judging.js';
import { type Scored, type ScorerOptions, scoring } from './scorers.js';

export interface TriesOptions extends ForkOptions, ScorerOptions {
  /** Default 1. */
  times?: number;
  /** What a good answer is. Default: the recording's own. */
  expect?: unknown;
}

export interface Graded {
  /** Undefined where there is nothing to judge by: no scorer spoke, and neither this run nor its origin failed. */
  readonly passed: boolean | undefined;
  readonly scores: readonly Scored[];
}

export interface Tries {
  /** The recorded run, by the same scorers. */
  readonly before: Graded;
  readonly tries: readonly (Forked & Graded)[];
  /** What ended the tries early, such as a spent budget. With no try finished it is thrown. */
  readonly stoppedBy: unknown;
  /** Of all tries and their scorers. */
  readonly usage: Usage;
}

/** `fork`, `times` times under one budget, with each result scored. A try that fails is a result like any other. */
export async function tryChange(recording: Recording, team: Forkable<unknown>, options: TriesOptions): Promise<Tries> {
  const { times = 1, expect = recording.expect, scorers, minScore, ...rest } = options;
  const [change, settings] = readForkOptions(rest);
  expectNumber('fork()', 'times', times, { min: 1, whole: true });
  const judge = scoring('fork()', { scorers, minScore });
  const origin = { ...recording, expect };
  const hasScorers = scorers !== undefined || expect !== undefined;
  const hadFailed = origin.outcome === 'failed';

  function graded(result: Awaited<ReturnType<typeof judgedBefore>>, otherwise: boolean | undefined): Graded {
    if (result?.run.outcome === 'failed') throw result.run.error;
    const { scores = [] } = result ?? {};
    return { scores, passed: scores.length > 0 ? allPass(scores) : otherwise };
  }

  async function tryOnce(forking: Forking): Promise<Forked & Graded> {
    const forked = await forking.member(recording, team, change);
    if (forked.isFault) throw forked.error;
    if (forked.outcome === 'failed') return { ...forked, passed: false, scores: [] };
    const subject = { ran: forked.recording, output: forked.output, recorded: origin.output };
    return {
      ...forked,
      ...graded(hasScorers ? await judged(forking, judge, origin, subject) : undefined, hadFailed || undefined),
    };
  }

  return Forking.run('fork', settings, async (forking) => {
    const tries = [await tryOnce(forking)];
    let before = graded(undefined, hadFailed ? false : undefined);
    let stoppedBy: unknown;
    try {
      if (hasScorers) before = graded(await judgedBefore(forking, judge, origin), before.passed);
      while (tries.length < times) tries.push(await tryOnce(forking));
    } catch (error) {
      stoppedBy = error;
    }
    return { before, tries, stoppedBy, usage: forking.usage };
  });
}
