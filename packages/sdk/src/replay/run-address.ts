// Whose a run is, and so where it is found again.
import type { ApprovalRequest } from '../scope/events.js';
import type { Journal } from './journal.js';

/** The conversation that the run began in, whoever goes on with it. Its ids are made from that. */
export function conversationOfRun({ recorder, span }: Journal): string | undefined {
  return (recorder?.player?.recording ?? span?.spec.scope)?.conversationId;
}

/** What finds the run again in its store. */
export function addressOfRun(journal: Journal): Pick<ApprovalRequest, 'runId' | 'tenant' | 'conversationId'> {
  const tenant = journal.span?.spec.scope.tenant;
  const conversationId = conversationOfRun(journal);
  return { runId: journal.runId, ...(tenant && { tenant }), ...(conversationId && { conversationId }) };
}
