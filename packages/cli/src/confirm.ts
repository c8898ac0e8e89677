// Tests suspects by experiment: the run is forked at each, to see which fork mends its result.
import { Budget, type Change, judgeScorer, memoryBudgets, type Recording, type Scorer } from '../../sdk/src/index.js';
import {
  type AnyMember,
  ATTR,
  canonical,
  fieldsOf,
  listOf,
  messageOf,
  shorten,
  type Tries,
  toJson,
  toText,
  tryChange,
} from '../../sdk/src/internal.js';
import type { Diagnosis, Run, Step, Suspect } from '../../traces/src/internal.js';
import { diagnose, groupBy, instructionsOf, isChat, movesOf, turnOf, who } from '../../traces/src/internal.js';
import { expectationOf, hintOf, saidWrongly } from './prompts.js';

type Trial = NonNullable<Suspect['trial']>;

interface ConfirmOptions {
  readonly recording: Recording;
  readonly member: AnyMember;
  /** For all forks and their judge together. */
  readonly budget: { usd: number } | { tokens: number };
  /** Reads a fork's trace. Undefined where it was not stored. */
  readonly runOf: (traceId: string) => Promise<Run | undefined>;
  readonly expect?: string | undefined;
  readonly scorers?: Record<string, Scorer> | undefined;
  readonly normalize?: ((text: string) => string) | undefined;
  readonly live?: readonly string[] | undefined;
}

export interface Confirmation {
  /** Those that are confirmed come first, and those that are cleared last. */
  readonly suspects: (Suspect & { readonly trial: Trial })[];
  /** Of all forks and their judge. */
  readonly tokens: number;
}

interface Experiment {
  readonly change: Change;
  readonly done: string;
}

interface Outcome extends Trial {
  /** Set where the step's sign of a fault stayed, so that the fork shows nothing. */
  readonly isUnchanged?: boolean;
  /** Set where it mended the result with no hint. */
  readonly isUnaided?: boolean;
}

const MAX_TESTED = 5;
const VERDICTS = ['confirmed', 'untested', 'cleared'];
const untested = (reason: string): Outcome => ({ verdict: 'untested', reason });

/** The step alone again, then with the evidence against it. It is never told the right answer, with which any step would do. */
function experimentsOn(turn: Step, suspects: readonly Suspect[]): Experiment[] {
  const moves = movesOf(turn);
  const call = moves.find(isChat);
  const tool = moves.find((move) => move.kind === 'tool' && suspects.some(({ spanId }) => spanId === move.id));
  const hint = hintOf(suspects.map(({ evidence }) => evidence).join('\n'));
  const instructions = call && `${instructionsOf(call) ?? ''}\n\n${hint}`.trim();
  return [
    ...(tool?.span.attributes[ATTR.toolReadOnly] === true
      ? [{ change: { at: tool.id }, done: 'With its tool run again' }]
      : []),
    ...(call
      ? [
          { change: { at: turn.id }, done: 'Asked again' },
          { change: { at: turn.id, instructions }, done: 'Asked again with this evidence' },
        ]
      : []),
  ];
}

/** What the models and the tools of a run gave, without ids and usage. */
const answersIn = ({ calls }: Recording): string[] =>
  calls.map(({ kind, path, result, error }) => {
    const { text, toolCalls } = fieldsOf(result);
    const said = [text, listOf(toolCalls).map((call) => [call.name, call.arguments])];
    return canonical([path, error?.message ?? (kind === 'model' ? said : (result ?? null))]);
  });

function criterionOf({ wrong, suspects }: Diagnosis, { recording, expect, scorers }: ConfirmOptions): object {
  if (expect !== undefined || (scorers && !('judge' in scorers))) return { expect, scorers };
  if (recording.outcome === 'failed') return {};
  const fault = wrong === '' ? saidWrongly(toJson(recording.output)) : (wrong ?? suspects[0]?.evidence);
  return { expect: expectationOf(fault), scorers: scorers ?? { judge: judgeScorer() } };
}

export async function confirm(run: Run, diagnosis: Diagnosis, options: ConfirmOptions): Promise<Confirmation> {
  const { recording, member, normalize, live } = options;
  const budget = new Budget({ name: 'why --confirm', ...options.budget, store: memoryBudgets(), alertAt: [] });
  const criterion = criterionOf(diagnosis, options);
  const known = new Set(answersIn(recording));
  const isSame = ({ tries: [fork] }: Tries): boolean =>
    fork !== undefined && answersIn(fork.recording).every((one) => known.has(one));

  /** A change in today's code would be laid at every suspect. */
  async function control(): Promise<Outcome | undefined> {
    const [fork] = (await tryChange(recording, member, { budget, normalize, live })).tries;
    const isAlike =
      fork?.outcome === recording.outcome &&
      canonical(fork?.recording.output ?? null) === canonical(recording.output ?? null);
    if (isAlike) return undefined;
    return { ...untested("With nothing changed, today's code already gives another result."), traceId: fork?.traceId };
  }

  /** To fail again in other words, or with another made-up value, clears no one. */
  async function hasShed(suspects: readonly Suspect[], traceId: string): Promise<boolean> {
    const forked = await options.runOf(traceId);
    const left = forked && diagnose(forked, { wrong: diagnosis.wrong }).suspects;
    return left?.every((one) => !suspects.some(({ label, kind }) => label === one.label && kind === one.kind)) ?? false;
  }

  async function test(turn: Step, suspects: readonly Suspect[]): Promise<Outcome> {
    let outcome = untested('It made no model call, and a fork cannot change code.');
    for (const { change, done } of experimentsOn(turn, suspects)) {
      const tried = await tryChange(recording, member, { ...change, ...criterion, budget, normalize, live });
      const { passed, traceId, outcome: ending, output, error } = tried.tries[0] as Tries['tries'][number];
      const result = `“${shorten(ending === 'failed' ? messageOf(error) : toText(output), 160)}”`;
      if (tried.stoppedBy !== undefined) throw tried.stoppedBy;
      if (tried.before.passed) return untested('The scorers pass the recorded answer too. Say more with --expect.');
      if (passed === undefined) return untested('No scorer judged the result. Give --expect.');
      if (passed && !isSame(tried)) {
        const reason = `${done}, it mended the result: ${result}.`;
        return { verdict: 'confirmed', reason, traceId, isUnaided: change.instructions === undefined };
      }
      if (!isSame(tried) && (await hasShed(suspects, traceId))) {
        const reason = `${done}, it no longer showed this sign, and the result was still wrong: ${result}.`;
        return { verdict: 'cleared', reason, traceId };
      }
      outcome = {
        ...untested(`${done}, it was not seen to do better, so the fork shows nothing.`),
        traceId,
        isUnchanged: true,
      };
    }
    return outcome;
  }

  const steps = new Map(run.steps.map((step) => [step.id, step]));
  const turnFor = ({ spanId }: Suspect): Step => turnOf(steps.get(spanId) as Step);
  const failing = (error: unknown): Outcome => untested(messageOf(error));
  const obstacle = diagnosis.suspects.length > 0 ? await control().catch(failing) : undefined;
  const outcomes = new Map<Step, Outcome>();
  for (const [turn, suspects] of groupBy(diagnosis.suspects, turnFor)) {
    const skipped = outcomes.size >= MAX_TESTED ? untested(`Only the first ${MAX_TESTED} steps are tested.`) : obstacle;
    outcomes.set(turn, skipped ?? (await test(turn, suspects).catch(failing)));
  }

  const suspects = diagnosis.suspects.map((suspect) => ({ ...suspect, trial: settle(turnFor(suspect), outcomes) }));
  const placeOf = ({ trial }: (typeof suspects)[number]): number => VERDICTS.indexOf(trial.verdict);
  return { suspects: suspects.sort((a, b) => placeOf(a) - placeOf(b)), tokens: (await budget.status()).spent.tokens };
}

/** A fork asks all later steps again too. So a step is cleared where a later one mended the result from its work as it was. */
function settle(turn: Step, outcomes: ReadonlyMap<Step, Outcome>): Trial {
  const { verdict, reason, traceId, isUnchanged } = outcomes.get(turn) as Outcome;
  const clears = ([other, outcome]: [Step, Outcome]): boolean =>
    outcome.verdict === 'confirmed' &&
    (isUnchanged === true ||
      (verdict === 'confirmed' && outcome.isUnaided === true && other.index >= turn.index + turn.size));
  const [mender, mending] = [...outcomes].find(clears) ?? [];
  if (!mender) return { verdict, reason, traceId };
  return {
    verdict: 'cleared',
    reason: `The fork at ${who(mender)} mended the result without it.`,
    traceId: mending?.traceId,
  };
}
