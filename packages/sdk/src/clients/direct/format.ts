// What differs between the forms in which an application's own calls ask a model, and get its reply.
import type { ModelCall } from '../../model/call.js';
import type { RawReply, Reply } from '../../model/model.js';
import type { Fields } from '../../values/json.js';
import type { Message } from '../../values/message.js';
import type { ReaderContext, ReplyReader } from '../wire/reader.js';

/**
 * Its functions see a body in its plain form, which has `model`, `stream`, `temperature`, `n` and a limit such as
 * `max_tokens` at its top.
 */
export interface Format {
  readonly operation: ModelCall['operation'];
  /** Set for the formats that have dialects. */
  readonly api?: 'chat' | 'responses';
  /** For a server that no table knows. */
  readonly provider?: string;
  /** The fields that hold the prompt. */
  readonly promptFields: readonly string[];
  /** The prompt as chat messages, which spans show, links change and budgets measure. */
  messagesOf(body: Fields): Message[];
  /** The prompt's fields, for messages that a link has changed. */
  promptOf(messages: readonly Message[], body: Fields): Fields;
  /** The tools on offer, and whether the reply is to be JSON. */
  describe(body: Fields): { readonly tools: readonly Fields[] | undefined; readonly isJson: boolean };
  /** The plain form of a body, where that is not the body itself. */
  plain?(body: Fields): Fields;
  /** The body to send for a plain one. `given` is the caller's, also plain. */
  own?(body: Fields, given: Fields): Fields;
  readerFor(context: ReaderContext, body: Fields): ReplyReader;
  /** A link's reply as the server would have written it. */
  written?(reply: Reply, body: Fields): RawReply;
}
