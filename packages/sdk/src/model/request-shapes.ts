// Tells a request to a model from one to another service with such a path: mail, forms, an application's own chat.
import { type Fields, fieldsOf, listOf } from '../values/json.js';

/** A chat page's messages have `parts`. */
export const hasMessages = ({ messages }: Fields): boolean =>
  Array.isArray(messages) && !listOf(messages).some(({ parts }) => parts);

/** Anthropic's Messages API, which requires a limit. A request to count tokens has none. */
export const asksForMessage = (body: Fields): boolean => hasMessages(body) && typeof body.max_tokens === 'number';

/** OpenAI's Responses API. A stored prompt may name the model. */
export const asksForResponse = ({ model, prompt, input, conversation, previous_response_id }: Fields): boolean =>
  typeof fieldsOf(prompt).id === 'string' ||
  (typeof model === 'string' && (input ?? conversation ?? previous_response_id) !== undefined);
