// A request that passes no link, such as one for an image. It goes out as it is, once it is admitted, and its reply is
// overheard for what it has cost.
import { admission, type Overheard, type Pay } from '../../model/feature.js';
import { whileSending } from '../../model/sending.js';
import { holdOpen } from '../../scope/run-state.js';
import { currentScope } from '../../scope/scope.js';
import { type Fields, fieldsOf, parseJson, stringOf } from '../../values/json.js';
import { BodyParser } from '../wire/body.js';
import { bytesOf } from '../wire/connection.js';
import { rowOf } from '../wire/providers.js';
import { billIn, billInHeaders, usageOf } from '../wire/reader.js';
import { responseLike } from './response.js';
import { deploymentIn, withoutQuery } from './routes.js';

const MODEL_FIELD = /name="model"\r\n\r\n([^\r]+)/;

/** What a request that is no call of the chain must wait for, if anything. */
export function admissionOf(
  url: string,
  method: string | undefined,
  headers: RequestInit['headers'],
  body?: unknown,
): Promise<Pay | undefined> | undefined {
  if (method?.toUpperCase() !== 'POST') return undefined;
  return admission({
    url,
    headers: JSON.stringify(headers instanceof Headers ? [...headers] : (headers ?? {})),
    body: typeof body === 'string' ? body : undefined,
  });
}

/** Gives the body to send. An upload that is a stream names its model only on the way. */
function findModel<Body>(body: Body, found: (model: string) => void): Body {
  if (body instanceof ReadableStream) {
    const transform = (chunk: Uint8Array, onward: TransformStreamDefaultController): void => {
      const [, model] = MODEL_FIELD.exec(Buffer.from(chunk).toString('latin1')) ?? [];
      if (model) found(model);
      onward.enqueue(chunk);
    };
    return body.pipeThrough(new TransformStream({ transform })) as Body;
  }
  const fields = fieldsOf(typeof body === 'string' ? parseJson(body) : body);
  found(stringOf(body instanceof FormData ? body.get('model') : fields.model));
  return body;
}

/** What a body, or the event that ends a stream, says that its request has used. */
function usedIn(told: Fields, url: string): Omit<Overheard, 'model' | 'provider' | 'baseURL'> {
  const given = fieldsOf(told.usage);
  const count = (value: unknown): number | undefined => (typeof value === 'number' && value > 0 ? value : undefined);
  // Transcriptions spell it in the singular.
  const input = given.input_tokens_details ?? given.input_token_details;
  const usage = usageOf({ ...given, input_tokens_details: input });
  const drawn = url.includes('/images/') ? usage?.outputTokens : undefined;
  const images = {
    inputTokens: count(fieldsOf(input).image_tokens) ?? 0,
    outputTokens: count(fieldsOf(given.output_tokens_details).image_tokens) ?? drawn ?? 0,
  };
  return { ...billIn(told), usage, images, seconds: count(given.seconds) };
}

/** `response` anew. Its body is read whether or not the caller does so, and ends once `end` has had its usage. */
function overhear(response: Response, end: (told: Fields) => Promise<void>): Response {
  const bytes = bytesOf(response);
  let told: Fields = {};
  let parser: BodyParser | undefined = new BodyParser((_kind, value) => {
    if (fieldsOf(value).usage) told = fieldsOf(value);
  });
  async function relay(onward: ReadableStreamDefaultController): Promise<void> {
    for (let done = false; !done; ) {
      const next = await bytes.read();
      done = next.done === true;
      try {
        if (next.done) parser?.end();
        else parser?.add(next.value);
      } catch {
        // What to make of such a body is up to the caller.
        parser = undefined;
      }
      if (!next.done) onward.enqueue(next.value);
    }
  }
  let ended: Promise<void>;
  const body = new ReadableStream<Uint8Array>({
    start(onward) {
      ended = relay(onward).finally(() => end(told));
      holdOpen(currentScope().step, ended);
      return ended.then(() => onward.close());
    },
    cancel: async () => void (await Promise.allSettled([bytes.cancel(), ended])),
  });
  return responseLike(response, body);
}

interface Sent<Body> {
  readonly body: Body;
  readonly signal: AbortSignal | null | undefined;
}

/** Sends an admitted request. One that is to be paid for stops with its scope. A server's refusal costs nothing. */
export async function sendAdmitted<Body>(
  pay: Pay | undefined,
  url: string,
  given: Sent<Body>,
  send: (request: Sent<Body>) => Promise<Response>,
): Promise<Response> {
  if (!pay) return send(given);
  const signal = AbortSignal.any([given.signal ?? [], currentScope().signal ?? []].flat());
  let model = '';
  const body = findModel(given.body, (name) => {
    model = name;
  });
  const response = await whileSending(() => send({ body, signal })).catch(async (error) => {
    if (typeof fieldsOf(error).status !== 'number') await pay(undefined);
    throw error;
  });
  if (!response.ok) return response;
  const baseURL = withoutQuery(url);
  const end = (told: Fields): Promise<void> =>
    pay({
      model: model || (deploymentIn(baseURL) ?? 'unknown'),
      provider: rowOf({ baseURL }).name,
      baseURL,
      ...usedIn(told, baseURL),
      ...billInHeaders(response.headers),
    });
  if (response.body && /json|event-stream/.test(response.headers.get('content-type') ?? ''))
    return overhear(response, end);
  await end({});
  return response;
}
