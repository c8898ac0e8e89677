// What a request's own fields tell: that it is for a model and not for mail or a chat with such a path, and what it does.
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

/** The path of Vertex AI's text embeddings, which share `predict` with its other models. */
export const PREDICTS_EMBEDDINGS =
  /(?<=\/publishers\/google\/models)\/(?<model>(text|gemini)[^/:]*embedding[^/:]*):predict$/;

/** What a request has the provider itself act on or store, if anything. Sending it twice would do that twice. */
export function hostedEffect(params: Readonly<Fields> | undefined): string | undefined {
  if (params?.mcp_servers || listOf(params?.tools).some(({ type }) => type === 'mcp')) return 'a hosted MCP server';
  return params?.conversation ? 'a stored conversation' : undefined;
}
