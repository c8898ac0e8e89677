// The suspects of a run whose answer is known to be wrong. Each sign here is common in healthy runs too.
import type { Run } from '../../run.js';
import { type Finding, isCoordinating, quote, who } from '../finding.js';
import { droppedDemands } from './dropped.js';
import { followedValues } from './follow.js';
import { type Inquiry, inquiryInto } from './inquiry.js';
import { signsIn } from './signs.js';

/** Where nothing else shows, the one who gave the answer is still the place to start. */
function author({ turns, answer }: Inquiry): Finding[] {
  const turn = turns.find(({ output }) => output === answer) ?? turns.findLast(({ step }) => !isCoordinating(step));
  if (!turn) return [];
  const evidence = `${who(turn.step)} gave the last result, ${quote(turn.output)}. No worker shows a sign of a fault.`;
  return [{ kind: 'source', step: turn.step, evidence, fix: 'Say what is wrong, with --wrong "…", or add --judge.' }];
}

export function wrongFindings(run: Run, complaint: string): Finding[] {
  const inquiry = inquiryInto(run, complaint);
  const findings = [...followedValues(inquiry), ...signsIn(inquiry), ...droppedDemands(inquiry)];
  const isWorkers = ({ step }: Finding): boolean => step.kind !== 'workflow' && !isCoordinating(step);
  return findings.some(isWorkers) ? findings : [...author(inquiry), ...findings];
}
