// A language model of the AI SDK whose calls go down the model chain.
import { ConfigError, SpancastError } from '../../errors/errors.js';
import { isSending } from '../../model/sending.js';
import { type Fields, fieldsOf, isFields, listOf } from '../../values/json.js';
import { abortOf, type DirectCall, directCall, type Failure } from '../direct/call.js';
import { INSTRUMENTED } from '../direct/intercept.js';
import { failedStream } from '../direct/outlet.js';
import type { ReplyReader } from '../wire/reader.js';
import { base64Of } from './blocks.js';
import { exchangeParts, type PartsLeftover } from './exchange.js';
import { formatOf } from './format.js';
import { type LanguageModel, providerOf, renamed, serverOf } from './language-model.js';

/** A part as JSON can hold it. The AI SDK takes a file's data as base64 too. */
function storable(part: unknown): unknown {
  const { data } = fieldsOf(part);
  if (data instanceof Uint8Array) return { ...fieldsOf(part), data: base64Of(data) };
  return isFields(data) && data.data instanceof Uint8Array ? { ...fieldsOf(part), data: storable(data) } : part;
}

/** The cache and recordings keep what a reader is given. The request and the response's headers are no part of that. */
const keeping = (reader: ReplyReader): ReplyReader => ({
  finished: false,
  chunk: (part) => reader.chunk(storable(part)),
  reply: () => reader.reply(),
  whole(result) {
    const { request: _request, response, content, ...rest } = fieldsOf(result);
    const { id, modelId, timestamp } = fieldsOf(response);
    reader.whole({ ...rest, content: listOf(content).map(storable), response: { id, modelId, timestamp } });
  },
});

/** A stored time is a string. */
function revived(holder: unknown): Fields {
  const { timestamp } = fieldsOf(holder);
  return typeof timestamp === 'string' ? { ...fieldsOf(holder), timestamp: new Date(timestamp) } : fieldsOf(holder);
}

/** The AI SDK's own error. A replayed one gets its marks again, by which the library knows whether to try once more. */
function ownError(thrown: unknown): unknown {
  const own = [thrown, fieldsOf(thrown).cause].find((error) => /^AI_/.test(String(fieldsOf(error).name)));
  if (!isFields(own)) return thrown;
  return Object.assign(own, {
    [Symbol.for('vercel.ai.error')]: true,
    [Symbol.for(`vercel.ai.error.${own.name}`)]: true,
  });
}

function errorFor({ error, byCaller, thrown }: Failure, signal: AbortSignal | undefined): unknown {
  if (byCaller) return abortOf(signal);
  return ownError(thrown ?? (error instanceof ConfigError ? error.cause : undefined)) ?? error;
}

/** A fork or a link may have changed the name, which is no option of a call. */
function askedAs(model: LanguageModel, name: string): LanguageModel {
  const other = renamed(model, name);
  if (other) return other;
  throw new ConfigError(
    'MISSING_MODEL',
    `Nothing was sent to "${name}". The model "${model.modelId}" is a wrapped one, which cannot be asked under another ` +
      'name. Change the model in your code, or put its middleware around instrument(model).',
  );
}

function start(
  model: LanguageModel,
  given: Fields,
  stream: boolean,
): DirectCall<unknown> & { live(): Fields; byLink(): boolean } {
  const { abortSignal, headers, ...options } = given;
  const signal = abortSignal as AbortSignal | undefined;
  let latest: PartsLeftover = {};
  let byLink = false;
  const call = directCall({
    server: serverOf(model),
    format: formatOf(model),
    provider: providerOf(model),
    path: 'the AI SDK',
    body: { ...options, model: model.modelId, stream },
    signal,
    retry: 'by the client',
    framing: { event: revived },
    send(wire, { model: name, ...body }, reader, leftover) {
      latest = leftover;
      return exchangeParts(askedAs(model, String(name)), wire, { ...body, headers }, keeping(reader), leftover);
    },
    errorFor(failure) {
      byLink = !(failure.error instanceof SpancastError);
      return errorFor(failure, signal);
    },
  });
  return { ...call, live: () => latest.result ?? {}, byLink: () => byLink };
}

async function doGenerate(model: LanguageModel, options: Fields): Promise<unknown> {
  const { opened, live } = start(model, options, false);
  const result = fieldsOf(fieldsOf(await opened).body);
  const { request, response } = live();
  return { ...result, request, response: { ...fieldsOf(response), ...revived(result.response) } };
}

async function doStream(model: LanguageModel, options: Fields): Promise<unknown> {
  const { opened, live, byLink } = start(model, options, true);
  const { stream } = await opened.then(fieldsOf, (error) => {
    // `streamText` hides an error that is thrown here, and ends as if the model had said nothing.
    if (error instanceof SpancastError || byLink()) return { stream: failedStream(error) };
    throw error;
  });
  return { ...live(), stream };
}

export function instrumentLanguageModel(model: LanguageModel): LanguageModel {
  if (INSTRUMENTED in model) return model;
  const own = {
    [INSTRUMENTED]: true,
    doGenerate: (options: never) => (isSending() ? model.doGenerate(options) : doGenerate(model, options)),
    doStream: (options: never) => (isSending() ? model.doStream(options) : doStream(model, options)),
  };
  // The model's getters, such as `provider`, may read its private fields.
  return new Proxy(model, {
    get: (target, key) => Reflect.get(Object.hasOwn(own, key) ? own : target, key),
    has: (target, key) => key in own || key in target,
  });
}
