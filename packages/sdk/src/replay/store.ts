// Where recordings are kept, and how approvals are answered.

import { invalid } from '../errors/expect.js';
import type { ApprovalRequest } from '../scope/events.js';

/**
 * Keeps a list of lines for each run. A line is text with no line break, and means nothing to the store. A run id is
 * any text. A method that fails must do so in bounded time.
 */
export interface RecordingStore {
  /** Resolves once the line would survive a crash. Lines keep the order of the calls, awaited or not. */
  append(runId: string, line: string): Promise<void>;
  /** No lines for a run that the store does not have. */
  read(runId: string): Promise<readonly string[]>;
  /** Given `first`, it leaves a run that begins with another line: the id has been taken anew since it was read. */
  delete(runId: string, first?: string): Promise<void>;
}

export function checkRecordingStore(store: RecordingStore | undefined, owner: string): void {
  if (store === undefined || (typeof store?.append === 'function' && typeof store.read === 'function')) return;
  throw invalid(owner, 'recordings', "a store, such as folderRecordings('.spancast')", store);
}

/** A person's answer. `by` stands on the decision span, and the model is told the `reason` for a refusal. */
export type Approval = boolean | { readonly approved: boolean; readonly by?: string; readonly reason?: string };

/** Asks for an approval while the run waits. On `undefined` the run stops, to be resumed later. */
export type Approve = (
  request: ApprovalRequest,
  context: { readonly signal: AbortSignal },
) => Approval | undefined | PromiseLike<Approval | undefined>;
