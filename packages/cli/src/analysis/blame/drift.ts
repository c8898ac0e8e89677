// The step that lost the goal. A low retention alone proves nothing: an answer, a label, a summary and a paraphrase
// all have one. So a step is held only to the part of the goal that it was given, and to what the result still lacks.
import { retention } from '../../../../sdk/src/quality/retention.js';
import { percent } from '../../format.js';
import { isData } from '../retention.js';
import type { Run } from '../run.js';
import { changedNumber } from './changed-number.js';
import { type Finding, quote, who } from './finding.js';
import { type Handling, handlingsByGoal } from './handling.js';

/** With fewer of the goal's terms in hand, their loss may be chance. */
const MIN_GIVEN = 3;
/** With fewer terms, an output is a label or a short answer, which may share no word with its question. */
const MIN_TERMS = { answer: 8, rewrite: 3, data: 10 };
/** An output that shares no more than this with the goal is about something else. */
const UNRELATED = { answer: 0.05, rewrite: 0.25 };
/** A rewrite keeps at least this much of its input. A summary keeps less, and may leave out a number. */
const REWRITE = 0.6;
/** An output that takes this much from tool results is an answer in their words. */
const GROUNDED = 0.3;
/** An output that is longer than its input by more than this adds to it. */
const RETELLING_GROWTH = 1.5;
/** A goal with more terms is a document, and a digest of it may leave out every number. */
const MAX_REQUEST_TERMS = 40;
const MIN_STEM = 5;
const TERMS_LISTED = 8;
const SCRIPTS = [/\p{sc=Latin}/gu, /\p{sc=Cyrillic}/gu, /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]/gu, /\p{L}/gu];

function termsIn(text: string): number {
  const { lostNumbers, lostTerms } = retention(text, '');
  return lostNumbers.length + lostTerms.length;
}

/**
 * The share of one text's terms that another holds, more leniently than `retention`, which knows only English grammar:
 * short words are left out, and a word with another ending counts.
 */
function shareOf(text: string, other: string): number {
  const { keptTerms, lostTerms, keptNumbers, lostNumbers } = retention(text, other);
  const isTelling = (term: string): boolean => !/^\p{Ll}{1,3}$/u.test(term);
  const lowered = other.toLowerCase();
  const inflected = lostTerms.filter(
    (term) =>
      term.length > MIN_STEM && lowered.includes(term.toLowerCase().slice(0, Math.max(MIN_STEM, term.length - 2))),
  );
  const kept = keptTerms.filter(isTelling).length + inflected.length + keptNumbers.length;
  const all = [...keptTerms, ...lostTerms].filter(isTelling).length + keptNumbers.length + lostNumbers.length;
  return all === 0 ? 0 : kept / all;
}

/** The main script of a text. One that differs from its input's marks a translation. */
function scriptOf(text: string): number {
  const counts = SCRIPTS.map((script) => text.match(script)?.length ?? 0);
  return counts.findIndex((letters) => letters * 2 >= (counts.at(-1) ?? 0));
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
  return change && `turned the goal's ${change.from} into ${change.to}, in ${quote(change.context)}`;
}

function leftSubject(handling: Handling): string | undefined {
  const { writing, input, output, toolResults, before, given, lost, gone, isAnswer, isInResult } = handling;
  const mode = isAnswer ? 'answer' : 'rewrite';
  const wasMadeGood = gone.length * 2 < lost.length && !isInResult;
  // A task may be worded quite apart from the goal, and an answer is held to both.
  const [held, share] = isAnswer
    ? [termsIn(input), Math.max(shareOf(input, output), shareOf(writing.goal, output))]
    : [given.length, 1 - lost.length / given.length];
  if (held < MIN_GIVEN || share > UNRELATED[mode] || wasMadeGood) return undefined;
  if (output.trim() === '') return isAnswer && !handling.isHandedOn ? undefined : 'gave an empty result';
  // Numbers are what a free paraphrase or a translation still has in common with its source.
  const { keptNumbers } = before;
  const isRetold =
    keptNumbers.length > 0 ? keptNumbers.some((one) => !lost.includes(one)) : scriptOf(input) !== scriptOf(output);
  if (isRetold || termsIn(output) < MIN_TERMS[isData(writing.output) ? 'data' : mode]) return undefined;
  // A summary of a long goal holds little of it, but little else.
  const drawnFrom = (text: string): number => shareOf(output, text);
  const isOnSubject = drawnFrom(isAnswer ? `${writing.goal}\n${input}` : writing.goal) > UNRELATED.rewrite;
  return isOnSubject || drawnFrom(toolResults) >= GROUNDED ? undefined : `left the subject, with ${quote(output)}`;
}

function droppedNumbers(handling: Handling): string | undefined {
  const { writing, input, output, before, given, lost, goneNumbers, isAnswer, isHandedOn } = handling;
  // An answer need not repeat the numbers of its question.
  if (goneNumbers.length === 0 || (isAnswer && !isHandedOn)) return undefined;
  const isRewrite = !(isAnswer && output.length > 2 * input.length) && retention(input, output).score >= REWRITE;
  const isDigest = given.length > MAX_REQUEST_TERMS && retention(output, input).score >= REWRITE;
  const isVague =
    goneNumbers.length === before.keptNumbers.length &&
    lost.length * 2 >= given.length &&
    writing.retention.score <= before.score / 2 &&
    termsIn(output) >= MIN_TERMS[isData(writing.output) ? 'data' : 'rewrite'] &&
    !isDigest;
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
