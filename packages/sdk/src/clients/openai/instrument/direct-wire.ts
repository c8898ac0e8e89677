// The last link of a direct call: sends the caller's own body, and keeps the server's own words.
import { isDeepStrictEqual } from 'node:util';
import { ConfigError } from '../../../errors/errors.js';
import type { RawReply, Reply } from '../../../model/model.js';
import { LIMIT_PARAMS } from '../../../model/model.js';
import { ATTR, CONTENT } from '../../../telemetry/names.js';
import { type Fields, fieldsOf, listOf, stringOf } from '../../../values/json.js';
import { completionOf, responseOf } from '../completion.js';
import { exchange } from '../exchange.js';
import { sendAndLearn } from '../lessons.js';
import type { Dialect } from '../providers.js';
import type { ReplyReader } from '../reader.js';
import { send } from '../send.js';
import type { WireCall } from '../wire-call.js';
import type { Endpoint } from './endpoints.js';
import type { Outlet } from './outlet.js';

/** What a failed request leaves for its caller. */
export interface Leftover {
  /** The client's own error. */
  thrown?: unknown;
  /** A failure that came with HTTP 200. The client makes of it what it always does. */
  raw?: Reply['raw'];
}

export interface Direct {
  readonly endpoint: Endpoint;
  readonly path: string;
  readonly body: Fields;
  /** The caller's request options, such as headers. */
  readonly options: Fields;
  readonly outlet: Outlet;
  /** Of the latest request. */
  leftover: Leftover;
}

/** The fields in which `body` limits its output. To a local server, -1 means no limit. */
export function limitFields(body: Fields): string[] {
  return LIMIT_PARAMS.filter((name) => typeof body[name] === 'number' && body[name] > 0);
}

const wantsUsage = (body: Fields): boolean => fieldsOf(body.stream_options).include_usage === true;

/** The caller's body with the two things that counting needs: the output limits in force, and a stream's usage. */
function bodyFor(
  { endpoint: { api }, body: given }: Direct,
  body: Fields,
  { settings }: WireCall,
  dialect: Dialect,
): Fields {
  const sent = { ...body };
  if (api && settings.maxTokens !== undefined) {
    const own = LIMIT_PARAMS.filter((name) => typeof body[name] === 'number');
    const usual = api === 'chat' ? dialect.tokenLimitField : 'max_output_tokens';
    // A limit that a link has put in `params` may lower `maxTokens`, as for any call.
    const added = limitFields(body).flatMap((field) => (body[field] === given[field] ? [] : [Number(body[field])]));
    for (const field of own.length > 0 ? own : [usual]) sent[field] = Math.min(settings.maxTokens, ...added);
  }
  if (api === 'chat' && body.stream && !dialect.omit.includes('stream_options')) {
    sent.stream_options = { ...fieldsOf(body.stream_options), include_usage: true };
  }
  return sent;
}

/** `event` as the caller would have had it. A chunk with no choices breaks code that did not ask for one. */
function withoutUsage(event: unknown): unknown {
  const { usage, ...rest } = fieldsOf(event);
  if (usage && listOf(rest.choices).length === 0) return undefined;
  return usage === null ? rest : event;
}

/** A reader that also passes on what it reads. */
function tap(direct: Direct, call: WireCall, hidesUsage: boolean): ReplyReader {
  const { body, outlet, leftover } = direct;
  const reader = direct.endpoint.readerFor(call, body);
  const events: unknown[] = [];
  let raw: Reply['raw'] = { events };
  return {
    get finished() {
      // The reader follows the first choice alone.
      return reader.finished && !(body.stream && Number(body.n) > 1);
    },
    whole(response) {
      raw = { body: response };
      leftover.raw = raw;
      reader.whole(response);
      leftover.raw = undefined;
    },
    chunk(chunk) {
      leftover.raw = { events: [chunk] };
      reader.chunk(chunk);
      leftover.raw = undefined;
      const event = hidesUsage ? withoutUsage(chunk) : chunk;
      if (event === undefined) return;
      events.push(event);
      if (!body.stream || !call.onText) return;
      call.progress.delivered = true;
      outlet.event(event);
    },
    reply: () => ({ ...reader.reply(), raw }),
  };
}

function request(direct: Direct, call: WireCall, body: Fields): Promise<Reply> {
  const leftover: Leftover = {};
  direct.leftover = leftover;
  const sendOwn: typeof send = async (client, options, connection) => {
    try {
      const response = await send(client, { ...direct.options, signal: undefined, ...options }, connection);
      if (direct.leftover === leftover) direct.outlet.source = response;
      return response;
    } catch (error) {
      leftover.thrown = error;
      throw error;
    }
  };
  return exchange(call, direct.path, body, tap(direct, call, wantsUsage(body) && !wantsUsage(direct.body)), sendOwn);
}

/** What the chain cannot see, since it stands in the body in a provider's own shape. */
function describe({ span }: WireCall, { tools, response_format, text }: Fields): void {
  if (!span) return;
  const format = fieldsOf(response_format ?? fieldsOf(text).format).type;
  if (format === 'json_schema' || format === 'json_object') span.set({ [ATTR.outputType]: 'json' });
  if (!Array.isArray(tools)) return;
  span.set({ [ATTR.toolCount]: tools.length });
  if (!span.wantsContent) return;
  // Only these fields: a hosted tool's others may hold its credentials.
  const definitions = listOf(tools).map((tool) => {
    const { name, description, parameters } = fieldsOf(tool.function ?? tool);
    return { type: tool.type, name, description, parameters };
  });
  span.content(CONTENT.toolDefinitions, definitions);
}

/** The caller's body as the links have left it. Whether it is a stream is the caller's choice alone. */
function linkedBody({ endpoint, body }: Direct, { request }: WireCall): Fields {
  const { direct: _own, ...params } = request.params ?? {};
  const { model, messages, instructions, input, stream } = body;
  // By content, since a link may have changed a message in place.
  const isUnchanged = isDeepStrictEqual(request.messages, endpoint.messagesOf(body));
  const prompt = isUnchanged ? { messages, instructions, input } : endpoint.promptOf(request.messages, body);
  const inParams = params.temperature !== undefined && params.temperature !== body.temperature;
  return { model, ...prompt, ...params, temperature: inParams ? params.temperature : request.temperature, stream };
}

/** Where the server refuses a field that was added here, the request is worded anew. The caller's fields stay. */
export function sendDirect(direct: Direct, call: WireCall): Promise<Reply> {
  const linked = linkedBody(direct, call);
  describe(call, linked);
  return sendAndLearn(
    call,
    (dialect) => bodyFor(direct, linked, call, dialect),
    (body) => request(direct, call, body),
  );
}

/** What the caller is still to get of `reply`. It has no `raw` if a link has made or changed it. */
export function restOf(reply: Reply, { endpoint, body, outlet }: Direct): RawReply {
  if (reply.raw) return outlet.started ? { events: [] } : reply.raw;
  const [model, streamed] = [stringOf(body.model), Boolean(body.stream)];
  if (endpoint.api === 'chat' && !outlet.started) return completionOf(reply, model, streamed, wantsUsage(body));
  if (endpoint.api && !outlet.started) return responseOf(reply, model, streamed);
  throw new ConfigError(
    'INVALID_OPTION',
    endpoint.api
      ? 'A link has changed a reply that its caller has been streamed already. To hold the stream back until the link ' +
          'has the whole reply, pass on { ...call, onText: undefined }.'
      : 'A link has made or changed the reply to a call for embeddings, which holds no text. Give back what next() gave.',
  );
}
