// What the agents of a conversation are told about handing it over.
import { own, type Worded } from '../model/wording.js';

export const transferName = (agent: string): string => `transfer_to_${agent}`;

/** A tool's description is in recordings as it stands, so rewording this makes them stale. */
export const transferDescription = (agent: string, description: string | undefined): string =>
  `Hands the conversation to ${agent}, who then answers the user.${description ? ` ${description}` : ''}`;

/** What the receiver reads as the result of the call that gave it the conversation. */
export const handedOver = (agent: string): Worded =>
  own(`You are now ${agent}. Deal with the user's last message yourself, as your instructions say.`, agent);

/** Stands in the history for the answer of a turn that did not end. */
export const NO_ANSWER = '(This turn was interrupted before it had an answer.)';
