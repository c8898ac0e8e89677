// How a refusal by Spancast or a link, such as a spent budget, reaches the caller at once.
import { completeReply } from '../../model/model.js';
import { failedStream } from '../direct/outlet.js';
import { eventsOf } from './response.js';
import type { HttpRequest, Route } from './routes.js';

/** A stream up to its first output, which is a blank, as the server would have written it. */
function opening({ format, given, implied }: Route): Uint8Array | undefined {
  const raw = format.written?.(completeReply({ text: ' ' }, 'Spancast'), { ...given, ...implied });
  return raw && 'events' in raw ? Buffer.concat(raw.events.slice(0, 2).map(eventsOf(format).event)) : undefined;
}

/**
 * A client library sends its request again when `fetch` rejects, so it gets a response whose body fails. Any other
 * caller gets the rejection.
 */
export function refuse(error: unknown, route: Route | undefined, { headers }: Pick<HttpRequest, 'headers'>): Response {
  const isAiSdk = /\bai-sdk\b/.test(headers.get('user-agent') ?? '');
  const isLibrary = isAiSdk || headers.has('x-stainless-lang') || headers.has('x-goog-api-client');
  if (!isLibrary) throw error;
  // LangChain tries again on any error that has no such status.
  if (!Object(error).response)
    Reflect.defineProperty(Object(error), 'response', { value: { status: 402 }, configurable: true });
  // `streamText` hides an error that comes before the first output, and ends as if the model had said nothing.
  const body = failedStream(error, isAiSdk && route ? opening(route) : undefined);
  // Google's older library, which LangChain uses, would drop the cause, and leave a rejection that ends the process.
  if (/\bgenai-js\//.test(headers.get('x-goog-api-client') ?? '')) {
    body.pipeThrough = () => {
      throw error;
    };
  }
  return new Response(body, { headers: { 'content-type': 'application/json', 'x-should-retry': 'false' } });
}
