// The step that lost the goal. A low retention alone proves nothing: an answer, a label, a summary and a paraphrase
// all have one. So a step is held only to the part of the goal that it was given, and to what the result still lacks.
import { retention } from '../../../../sdk/src/internal.js';
import { percent } from '../../format.js';
import { isData } from '../retention.js';
import type { Run } from '../run.js';
import { type Change, changedNumber } from './changed-number.js';
import { type Finding, quote, who } from './finding.js';
import { type Handling, handlingsByGoal } from './handling.js';
import { isTelling, isUnspaced, languageOf, shareOf, termsIn } from './wording.js';
import { workingOf } from './wrong/arithmetic.js';
import { valuesIn } from './wrong/values.js';

/** With fewer of the goal's terms in hand, their loss may be chance. */
const MIN_GIVEN = 3;
/** With fewer terms, an output is a label or a short answer, which may share no word with its question. */
const MIN_TERMS = { answer: 8, unspaced: 4, rewrite: 3, data: 10, essay: 30 };
/** An output that shares no more than this with the goal is about something else. */
const UNRELATED = { answer: 0.05, rewrite: 0.25 };
/** A rewrite keeps at least this much of its input. A summary keeps less, and may leave out a number. */
const REWRITE = 0.6;
/** An output that takes this much from tool results is an answer in their words. */
const GROUNDED = 0.3;
/** An output that is longer than its input by more than this adds to it. */
const RETELLING_GROWTH = 1.5;
/** An output that is no longer than this share of its input, and is drawn from it, is a summary. */
const SHORTENED = 0.75;
/** A goal with more terms is a document, and a digest of it may leave out every number. */
const MAX_REQUEST_TERMS = 40;
const TERMS_LISTED = 8;
/** What a step may be told to do, which is then no drift. */
const LEAVES_OUT = /summar|condens|shorten|tl;?dr|headline|digest|redact|anonymi[sz]|摘要|总结|概括|要約/i;
const WORKS_OUT =
  /convert|conversion|locali[sz]|calculat|compute|\bscale\b|\bhow (?:much|many|far|long)\b|time ?zone|换算|计算|換算|計算/i;
const TRANSLATES = /translat|übersetz|tradu[ciz]|перев|翻译|翻訳/i;
/** A question back to the user needs no word of the request, and neither does a short answer to a question. */
const ASKS = /[?？]|\bplease (?:provide|share|tell|give|confirm)\b|请提供|教えてください/i;

/** A new number is due where arithmetic gives it, or where the step is to work one out and it is no slip of the pen. */
function isWorkedOut({ input, told }: Handling, { to, isSlip }: Change): boolean {
  const [result] = valuesIn(to);
  return (
    !isSlip && (WORKS_OUT.test(told) || (result !== undefined && workingOf(result, valuesIn(input)) !== undefined))
  );
}

function alteredNumber(handling: Handling): string | undefined {
  const { writing, input, output, toolResults, before, lost, goneNumbers, isAnswer, isInResult } = handling;
  // A wrong number in the result is wrong even where the right one stands beside it.
  const numbers = isInResult ? before.keptNumbers.filter((number) => lost.includes(number)) : goneNumbers;
  // An answer brings numbers of its own. A text that is only carried forward has no call for a new one.
  const isRetelling = !isAnswer && output.length <= RETELLING_GROWTH * input.length;
  const change = changedNumber(
    numbers,
    { source: `${input}\n${writing.goal}`, output, facts: toolResults },
    isRetelling,
  );
  if (!change || isWorkedOut(handling, change)) return undefined;
  return `turned the goal's ${change.from} into ${change.to}, in ${quote(change.context)}`;
}

/** A right answer to a part often shares no word with its task. Only in a long one is that telling. */
function isStrayAnswer({ writing, input, output, atEnd, isPart }: Handling): boolean {
  const hasMore = (!isPart && atEnd.score <= UNRELATED.rewrite) || termsIn(output) >= MIN_TERMS.essay;
  // A task may be worded quite apart from the goal, and an answer is held to both.
  const asked = [input, writing.goal];
  return (
    hasMore &&
    !ASKS.test(output) &&
    termsIn(input) >= MIN_GIVEN &&
    asked.every((text) => shareOf(text, output) <= UNRELATED.answer) &&
    shareOf(output, asked.join('\n')) <= UNRELATED.rewrite
  );
}

function isStrayRewrite(handling: Handling): boolean {
  const { writing, output, given, lost } = handling;
  const kept = given.length - lost.length;
  if (given.length < MIN_GIVEN || kept / given.length > UNRELATED.rewrite) return false;
  // A summary of a long goal holds little of it, but little else.
  return shareOf(output, writing.goal) <= UNRELATED.rewrite && !(writing.retention.score > 0 && isSummary(handling));
}

/** Numbers are what a free paraphrase or a translation still has in common with its source. */
function isRetold({ input, output, lost, told, before: { keptNumbers } }: Handling): boolean {
  if (keptNumbers.length > 0) return keptNumbers.some((one) => !lost.includes(one));
  return TRANSLATES.test(told) || languageOf(input) !== languageOf(output);
}

/** One that is told to leave things out may use its own words, as long as some are its input's. */
const isAbridged = ({ input, output, told }: Handling): boolean => LEAVES_OUT.test(told) && shareOf(output, input) > 0;

/** An output on the subject that has figures of its own is an answer, however little it repeats. */
const bringsFigures = ({ input, output }: Handling): boolean =>
  retention(output, input).lostNumbers.length > 0 && shareOf(output, input) > 0;

function leftSubject(handling: Handling): string | undefined {
  const { writing, output, toolResults, lost, gone, isAnswer, isHandedOn, isInResult } = handling;
  const wasMadeGood = gone.length * 2 < lost.length && !isInResult;
  if (wasMadeGood || !(isAnswer ? isStrayAnswer(handling) : isStrayRewrite(handling))) return undefined;
  if (output.trim() === '') return isAnswer && !isHandedOn ? undefined : 'gave an empty result';
  const isDense = isHandedOn && isUnspaced(output) && !ASKS.test(writing.goal);
  const form = !isAnswer ? 'rewrite' : isDense ? 'unspaced' : 'answer';
  const isLabel = termsIn(output) < MIN_TERMS[isData(writing.output) ? 'data' : form];
  if (
    isLabel ||
    isRetold(handling) ||
    isAbridged(handling) ||
    bringsFigures(handling) ||
    shareOf(output, toolResults) >= GROUNDED
  )
    return undefined;
  return `left the subject, with ${quote(output)}`;
}

/** A summary may leave out the request's numbers for the findings, which it takes from its input. */
function isSummary({ writing, input, output, given }: Handling): boolean {
  const drawn = retention(output, input);
  if (given.length > MAX_REQUEST_TERMS && drawn.score >= REWRITE) return true;
  const findings = retention([...drawn.keptNumbers, ...drawn.keptTerms].join('\n'), writing.goal);
  return findings.lostNumbers.length > 0 || findings.lostTerms.some(isTelling);
}

function droppedNumbers(handling: Handling): string | undefined {
  const { writing, input, output, before, given, lost, goneNumbers, isAnswer, isHandedOn } = handling;
  // An answer need not repeat the numbers of its question.
  if (goneNumbers.length === 0 || (isAnswer && !isHandedOn)) return undefined;
  const isShortened =
    output.length <= SHORTENED * input.length && shareOf(output, input) >= REWRITE && isSummary(handling);
  if (isShortened || isAbridged(handling) || retention(output, input).lostNumbers.length > 0) return undefined;
  const isRewrite = !(isAnswer && output.length > 2 * input.length) && retention(input, output).score >= REWRITE;
  const isVague =
    !(isHandedOn && handling.ledToFigures) &&
    goneNumbers.length === before.keptNumbers.length &&
    lost.length * 2 >= given.length &&
    writing.retention.score <= before.score / 2 &&
    termsIn(output) >= MIN_TERMS[isData(writing.output) ? 'data' : 'rewrite'] &&
    !isSummary(handling);
  return isRewrite || isVague ? `dropped the goal's ${goneNumbers.join(', ')}, which never came back` : undefined;
}

function firstDrift(handlings: Iterable<Handling>): Finding[] {
  for (const handling of handlings) {
    const what = alteredNumber(handling) ?? leftSubject(handling) ?? droppedNumbers(handling);
    if (!what) continue;
    const { writing, before, lost } = handling;
    const listed = `${lost.slice(0, TERMS_LISTED).join(', ')}${lost.length > TERMS_LISTED ? ', …' : '.'}`;
    const fall = `Retention went from ${percent(before.score)} to ${percent(writing.retention.score)}.`;
    const fix = "Tell it to keep the request's names and numbers, and check its output with retention().";
    return [
      {
        kind: 'drift',
        step: writing.step,
        evidence: `${who(writing.step)} ${what}. ${fall} ${lost.length > 0 ? `Lost: ${listed}` : ''}`.trim(),
        fix,
      },
    ];
  }
  return [];
}

export const driftFindings = (run: Run): Finding[] => handlingsByGoal(run).flatMap(firstDrift);
