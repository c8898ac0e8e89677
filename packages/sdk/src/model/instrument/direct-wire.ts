// The last link of a direct call: sends the caller's own body, and keeps the server's own words.
import { ModelError } from '../../core/errors.js';
import { ATTR, CONTENT } from '../../core/names.js';
import type { Reply, TracedCall } from '../call.js';
import { LIMIT_PARAMS } from '../need.js';
import type { Dialect } from '../providers.js';
import { exchange, type Send } from '../wires/exchange.js';
import { dialectFor, lessonFrom, remember } from '../wires/lessons.js';
import { type Fields, fieldsOf, listOf, type ReplyReader } from '../wires/reader.js';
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
function bodyFor({ endpoint: { api }, body }: Direct, { settings }: TracedCall, dialect: Dialect): Fields {
  const sent = { ...body };
  if (api && settings.maxTokens !== undefined) {
    const own = LIMIT_PARAMS.filter((name) => typeof body[name] === 'number');
    const usual = api === 'chat' ? dialect.tokenLimitField : 'max_output_tokens';
    for (const field of own.length > 0 ? own : [usual]) sent[field] = settings.maxTokens;
  }
  const cap = dialect.reasoningCap?.field;
  if (cap && settings.params?.[cap] !== undefined) sent[cap] = settings.params[cap];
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
function tap(direct: Direct, call: TracedCall, hidesUsage: boolean): ReplyReader {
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

function request(direct: Direct, call: TracedCall, body: Fields): Promise<Reply> {
  const leftover: Leftover = {};
  direct.leftover = leftover;
  const send: Send = async (client, options) => {
    try {
      const response = await client.request({ ...direct.options, ...options }).asResponse();
      if (direct.leftover === leftover) direct.outlet.source = response;
      return response;
    } catch (error) {
      leftover.thrown = error;
      throw error;
    }
  };
  return exchange(call, direct.path, body, tap(direct, call, wantsUsage(body) && !wantsUsage(direct.body)), send);
}

/** What the chain cannot see, since it stands in the body in a provider's own shape. */
function describe({ span }: TracedCall, { tools, response_format, text }: Fields): void {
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
async function sendWith(direct: Direct, call: TracedCall, dialect: Dialect, lessonsLeft: number): Promise<Reply> {
  const body = bodyFor(direct, call, dialect);
  try {
    return await request(direct, call, body);
  } catch (error) {
    const refused = error instanceof ModelError && !call.progress.billable && lessonsLeft > 0;
    const lesson = refused && lessonFrom({ error, body, dialect, call });
    if (!lesson) throw error;
    const changed = { ...dialect, ...lesson.change };
    if (JSON.stringify(bodyFor(direct, call, changed)) === JSON.stringify(body)) throw error;
    const reply = await sendWith(direct, call, changed, lessonsLeft - 1);
    remember(call, [lesson]);
    return reply;
  }
}

const ADDED_FIELDS = 2;

export function sendDirect(direct: Direct, call: TracedCall): Promise<Reply> {
  describe(call, direct.body);
  return sendWith(direct, call, dialectFor(call), ADDED_FIELDS);
}
