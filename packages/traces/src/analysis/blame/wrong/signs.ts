// What a turn shows of itself, once the answer is known to be wrong.
import { ATTR, CONTENT } from '../../../../../sdk/src/internal.js';
import { inputOf, outputOf } from '../../content.js';
import { titleOf } from '../../describe.js';
import { groupBy } from '../../lists.js';
import { wordsOf } from '../../retention.js';
import { overlap, trigrams } from '../../similarity.js';
import { type Step, textAt } from '../../step.js';
import { type Finding, isCoordinating, messageAround, NAMED_BONUS, quote, who } from '../finding.js';
import { isRepeating } from '../loops.js';
import type { Inquiry, Turn } from './inquiry.js';
import { around, keysIn } from './values.js';

const DONE =
  "(?:\\b(?:I|we)(?: have|['’]ve)?|\\b(?:has|have) (?:now )?been|\\b(?:is|are) now)(?: (?:\\w+ly|just|also|now|already))?";
const EFFECTS =
  'sent|e-?mailed|booked|reserved|refunded|issued|cancell?ed|placed|ordered|scheduled|rescheduled|submitted|deleted|paid|charged|transferred|filed|escalated|processed';
const LOOKS =
  'verified|checked|reviewed|confirmed|searched|looked up|visited|examined|cross-referenced|contacted|tested';
const CLAIMS = {
  effect: new RegExp(
    `${DONE} (${EFFECTS})\\b|已经?(?:为您|成功)?(发送|退款|取消|预订|提交|删除|支付)|(送信|返金|キャンセル|予約|削除)(?:いた)?しました`,
    'i',
  ),
  look: new RegExp(
    `\\b(?:I|we)(?: have|['’]ve)?(?: (?:\\w+ly|just|also))? (${LOOKS})\\b|\\b(?:after|upon|having) (?:\\w+ly )?((?:review|check|search|verif|examin|inspect)\\w+)`,
    'i',
  ),
};
/** How a result says that there is none. A longer one has more to say. */
const NOTHING =
  /\[\s*\]|\{\s*\}|\bnot found\b|\bno (?:results?|match|data|rows|records)|\berror\b|\bcould not\b|\bfailed\b/i;
const MAX_EMPTY_LENGTH = 200;
const SAME_TASK = 0.6;
/** A longer input is material to work on. */
const MAX_TASK_LENGTH = 500;

const isCall = ({ kind, status }: Step): boolean => kind === 'tool' && status === 'ok';

const bonusFor = ({ complaint }: Inquiry, words: string): number => {
  const keys = keysIn(words);
  return complaint.some(({ key }) => keys.has(key)) ? NAMED_BONUS : 0;
};

function claimFinding(inquiry: Inquiry, { step, output }: Turn, match: RegExpExecArray, lack: string): Finding {
  const passage = around(output, match.index);
  return {
    kind: 'unbacked_claim',
    step,
    bonus: bonusFor(inquiry, match.slice(1).join(' ')),
    evidence: `${who(step)} says ${quote(passage)}, but ${lack}.`,
    fix: 'Give it the tool, and have code check for the result before the reply goes out.',
  };
}

/** The first turn to say that something was done, before any tool that could have done it or have known of it. */
function claimedEffect(inquiry: Inquiry): Finding[] {
  const turns = new Map(inquiry.turns.map((turn) => [turn.step, turn]));
  // Only an English verb shows by its form that it tells of the past.
  const results: string[] = [inquiry.request.replace(/\P{ASCII}/gu, '')];
  for (const step of inquiry.steps) {
    if (isCall(step) && step.span.attributes[ATTR.toolReadOnly] !== true) break;
    if (isCall(step)) results.push(outputOf(step) ?? '');
    const turn = turns.get(step);
    const match = turn && CLAIMS.effect.exec(turn.output);
    const verb = match?.slice(1).join('').toLowerCase() ?? '';
    if (!turn || !match || results.some((text) => text.toLowerCase().includes(verb))) continue;
    return [claimFinding(inquiry, turn, match, 'no tool that has an effect had succeeded')];
  }
  return [];
}

function claimedLooks(inquiry: Inquiry): Finding[] {
  const calls = groupBy(inquiry.steps.filter(isCall), who);
  return inquiry.turns.flatMap((turn) => {
    const match = CLAIMS.look.exec(turn.output);
    const hasLooked = calls.get(who(turn.step))?.some(({ index }) => index < turn.step.index + turn.step.size);
    return match && !hasLooked ? [claimFinding(inquiry, turn, match, 'it had no result from a tool')] : [];
  });
}

function isEmpty(call: Step): boolean {
  const result = outputOf(call);
  if (result === undefined || result.length > MAX_EMPTY_LENGTH) return false;
  const words = wordsOf(result).trim();
  // A tool that has an effect need not give anything back.
  if (/^(?:null|0)?$/.test(words)) return call.span.attributes[ATTR.toolReadOnly] !== false;
  return NOTHING.test(words) || /^\s*\{\s*"error"\s*:\s*["{t]/.test(result);
}

/** A tool that found nothing, and was not called again with more luck in that turn. */
function emptyResults({ steps }: Inquiry): Finding[] {
  const byTool = groupBy(steps.filter(isCall), (call) => `${call.parent?.id} ${call.span.name}`);
  return [...byTool.values()].flatMap((calls) => {
    const step = calls.at(-1) as Step;
    if (!isEmpty(step)) return [];
    const call = `${titleOf(step)} with ${quote(inputOf(step) ?? '')}`;
    const evidence = `${who(step)} called ${call}, got only ${quote(outputOf(step) ?? '')}, and went on.`;
    return [
      {
        kind: 'empty_result',
        step,
        evidence,
        fix: 'Check the arguments, and tell it what to do when nothing is found.',
      },
    ];
  });
}

/** The first worker whose result did not serve, so that it was given much the same task again. */
function askedAgain({ turns }: Inquiry): Finding[] {
  const taskOf = (step: Step): string => textAt(messageAround(step) ?? step, CONTENT.task) ?? inputOf(step) ?? '';
  const lastTurns = new Map<string, Step>();
  for (const { step } of turns) {
    const earlier = lastTurns.get(who(step));
    lastTurns.set(who(step), step);
    // The items of a list are alike, and a rework is judged with its review.
    const message = messageAround(step);
    const isMeant = message && (textAt(message, ATTR.messageType) === 'feedback' || isRepeating(message.parent));
    if (!earlier || isMeant || isCoordinating(step) || step.span.startMs < Math.floor(earlier.span.endMs)) continue;
    const [task, again] = [taskOf(earlier), taskOf(step)];
    if (task === '' || task.length > MAX_TASK_LENGTH || overlap(trigrams(task), trigrams(again)) < SAME_TASK) continue;
    const evidence = `${who(step)} was asked ${quote(task)}, and after its reply much the same again: ${quote(again)}.`;
    return [
      { kind: 'asked_again', step: earlier, evidence, fix: 'Check that it has the tools and the facts for that task.' },
    ];
  }
  return [];
}

export const signsIn = (inquiry: Inquiry): Finding[] =>
  [claimedEffect, claimedLooks, emptyResults, askedAgain].flatMap((find) => find(inquiry));
