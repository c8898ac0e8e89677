// What the agents of a conversation are told about handing it over.
import { own, type Worded } from '../model/wording.js';

export const transferName = (agent: string): string => `transfer_to_${agent}`;

/** A tool's description is in recordings as it stands, so rewording this makes them stale. */
export const transferDescription = (agent: string, description: string | undefined): string =>
  `Hands the conversation to ${agent}, who then answers the user.${description ? ` ${description}` : ''}`;

/** What an agent that gets the conversation back reads as the result of each hand-off so far. */
export const handedOver = (agent: string): Worded =>
  own(`The conversation went to ${agent}. Do not hand it the same way again.`, agent);

/** Stands in the history for the answer of a turn that did not end. */
export const NO_ANSWER = '(This turn was interrupted before it had an answer.)';

/** Stands in the history for the result of an effect that its turn did not see the end of. */
export const UNFINISHED =
  'The turn ended before this call had a result. It may have had its effect, or be waiting for an approval. ' +
  'Check before you call it again.';

/** Follows such a call once a resume has its result. */
export const lateResult = (tool: string, result: string): string =>
  `(The earlier call of ${tool} has ended since. This is its result, and no second call: ${result})`;

/** Stands in the history for the result of an effect that the program's own code began, which no model was meant to see. */
export const OWN_CALL = 'The application made this call. Its result is not shown. Check before you call it again.';

/** Stands where a server insists on a turn or a text, and there is none. */
export const FILLER = '…';

/** Answers a tool call that has no result in the history. */
export const RESULT_UNKNOWN = 'The result of this call is not known.';
