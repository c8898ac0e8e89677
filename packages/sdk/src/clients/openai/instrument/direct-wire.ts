// The last link of a direct call: sends the caller's own body, and keeps the server's own words.
import { ConfigError, ModelError } from '../../../errors/errors.js';
import type { RawReply, Reply } from '../../../model/model.js';
import { LIMIT_PARAMS } from '../../../model/model.js';
import { ATTR, CONTENT } from '../../../telemetry/names.js';
import { type Fields, fieldsOf, listOf, stringOf } from '../../../values/json.js';
import type { Message } from '../../../values/message.js';
import { completionOf } from '../completion.js';
import { exchange } from '../exchange.js';
import { dialectFor, lessonFrom, remember } from '../lessons.js';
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
function bodyFor({ endpoint: { api } }: Direct, body: Fields, { settings }: WireCall, dialect: Dialect): Fields {
  const sent = { ...body };
  if (api && settings.maxTokens !== undefined) {
    const own = LIMIT_PARAMS.filter((name) => typeof body[name] === 'number');
    const usual = api === 'chat' ? dialect.tokenLimitField : 'max_output_tokens';
    for (const field of own.length > 0 ? own : [usual]) sent[field] = settings.maxTokens;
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
      if (!body.stream) return;
      call.progress.delivered = true;
      outlet.event(event);
    },
    reply: () => ({ ...reader.reply(), raw }),
  };
}

function request(direct: Direct, call: WireCall, body: Fields): Promise<Reply> {
  const leftover: Leftover = {};
  direct.leftover = leftover;
  const sendOwn: typeof send = async (client, options) => {
    try {
      const response = await send(client, { ...direct.options, ...options });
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

/** Where the server refuses a field that was added here, the request is worded anew. The caller's fields stay. */
async function sendWith(
  direct: Direct,
  given: Fields,
  call: WireCall,
  dialect: Dialect,
  lessonsLeft: number,
): Promise<Reply> {
  const body = bodyFor(direct, given, call, dialect);
  try {
    return await request(direct, call, body);
  } catch (error) {
    const refused = error instanceof ModelError && !call.progress.billable && lessonsLeft > 0;
    const lesson = refused && lessonFrom({ error, body, dialect, call });
    if (!lesson) throw error;
    const changed = { ...dialect, ...lesson.change };
    if (JSON.stringify(bodyFor(direct, given, call, changed)) === JSON.stringify(body)) throw error;
    const reply = await sendWith(direct, given, call, changed, lessonsLeft - 1);
    remember(call, [lesson]);
    return reply;
  }
}

const ADDED_FIELDS = 2;

/** The caller's body as the links have left it. `messages` are those that were read from it. */
function linkedBody({ endpoint, body }: Direct, messages: readonly Message[], { request }: WireCall): Fields {
  const { direct: _own, ...params } = request.params ?? {};
  const { model, messages: chat, instructions, input } = body;
  const prompt =
    request.messages === messages ? { messages: chat, instructions, input } : endpoint.promptOf(request.messages, body);
  return {
    model,
    ...prompt,
    ...params,
    ...(request.temperature !== undefined && { temperature: request.temperature }),
  };
}

export function sendDirect(direct: Direct, messages: readonly Message[], call: WireCall): Promise<Reply> {
  const body = linkedBody(direct, messages, call);
  describe(call, body);
  return sendWith(direct, body, call, dialectFor(call), ADDED_FIELDS);
}

/** What the caller gets of a reply that a link has made or changed. */
export function rawOf(reply: Reply, { endpoint, body }: Direct): RawReply {
  if (endpoint.api === 'chat') return completionOf(reply, stringOf(body.model), Boolean(body.stream));
  throw new ConfigError(
    'INVALID_OPTION',
    "A link has made or changed the reply to an instrumented client's own call, which works for chat completions alone. " +
      'Give back what next() gave.',
  );
}
