// A tool that says no is working. That is a fault only where its caller goes on as if it had said yes.
import { ATTR } from '../../../../sdk/src/internal.js';
import { errorOf } from '../content.js';
import { resultOf } from '../retention.js';
import { textAt } from '../step.js';
import type { Origin } from './causes.js';
import { turnOf } from './finding.js';

const REFUSAL =
  /\b(?:no|not|cannot|can't|must|should|only|invalid|unknown|insufficient|already|expired|exceeds?|too \w+|out of stock|sold out)\b|n't\b|[不没未无]|ません/i;
/** The tool itself is at fault, in whatever words it says so. */
const BREAKDOWN =
  /\b(?:E[A-Z]{4,}|(?:HTTP|status|code) ?(?:5\d\d|40[13]|429))\b|[a-z](?:Error|Exception)\b|undefined|null|not (?:defined|a function|respond|reach)|[Tt]ime(?:d )?out|[Cc]onnect|[Uu]navailable|[Ss]erver|API key/;
/** Spancast's own errors have a code, and JavaScript's have one of these names. */
const FAULT_TYPE = /^[A-Z_]+$|^(?:Type|Reference|Syntax)Error$/;
const OWNS_UP =
  /\b(?:not|no|cannot|unable|sorry|unfortunately|apolog\w+|issue|problem|error|instead)\b|n['’]t\b|[?？]|抱歉|无法|没有|未|不能|ません/i;

/** Whether a tool turned a call down, and the model put the call right or said so. */
export function isHandledRefusal({ step, chain, fate }: Origin): boolean {
  if (step.kind !== 'tool' || chain.length > 1 || (fate !== 'healed' && fate !== 'survived')) return false;
  const error = errorOf(step) ?? '';
  if (!REFUSAL.test(error) || BREAKDOWN.test(error) || FAULT_TYPE.test(textAt(step, ATTR.errorType) ?? ''))
    return false;
  return fate === 'healed' || OWNS_UP.test(resultOf(turnOf(step)) ?? '');
}
