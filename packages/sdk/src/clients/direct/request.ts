// The last link of a direct call: sends the caller's own body, and keeps the server's own words.
import { isDeepStrictEqual } from 'node:util';
import { LIMIT_PARAMS, type RawReply, type Reply } from '../../model/model.js';
import { ATTR, CONTENT } from '../../telemetry/names.js';
import type { OpenSpan } from '../../telemetry/span.js';
import { type Fields, fieldsOf, listOf } from '../../values/json.js';
import { chatBody } from '../openai/request.js';
import { ReplyFault } from '../wire/failure.js';
import { sendAndLearn } from '../wire/lessons.js';
import { mayCutPrompts, refuseCutPrompt } from '../wire/ollama.js';
import type { Dialect } from '../wire/providers.js';
import type { ReplyReader } from '../wire/reader.js';
import type { WireCall } from '../wire/wire-call.js';
import type { Format } from './format.js';
import type { Outlet } from './outlet.js';

/** What a request leaves for its caller. */
export interface Leftover {
  /** The client's own error. */
  thrown?: unknown;
  /** A failure that came with HTTP 200. The client makes of it what it always does. */
  raw?: RawReply;
  response?: Response;
}

/** Makes one request with the client's own means, and gives `reader` what comes back. */
export type Transport = (call: WireCall, body: Fields, reader: ReplyReader, leftover: Leftover) => Promise<Reply>;

export interface DirectRequest {
  readonly format: Format;
  /** In its plain form. */
  readonly body: Fields;
  readonly send: Transport;
  readonly outlet: Pick<Outlet, 'started' | 'sent' | 'event'>;
  /** Of the latest request. */
  leftover: Leftover;
}

/** The fields in which `body` limits its output. To a local server, -1 means no limit. */
export function limitFields(body: Fields): string[] {
  return LIMIT_PARAMS.filter((name) => typeof body[name] === 'number' && body[name] > 0);
}

export const wantsUsage = (body: Fields): boolean => fieldsOf(body.stream_options).include_usage === true;

/** The caller's body with the two things that counting needs: the output limits in force, and a stream's usage. */
function bodyFor(
  { format, body: given }: DirectRequest,
  body: Fields,
  { settings }: WireCall,
  dialect: Dialect,
): Fields {
  const { api, operation } = format;
  const sent = { ...body };
  if (operation === 'chat' && settings.maxTokens !== undefined) {
    const own = LIMIT_PARAMS.filter((name) => typeof body[name] === 'number');
    const usual = api === 'chat' ? dialect.tokenLimitField : api ? 'max_output_tokens' : 'max_tokens';
    // A limit that a link has put in `params` may lower `maxTokens`, as for any call.
    const added = limitFields(body).flatMap((field) => (body[field] === given[field] ? [] : [Number(body[field])]));
    for (const field of own.length > 0 ? own : [usual]) sent[field] = Math.min(settings.maxTokens, ...added);
  }
  if (api === 'chat' && body.stream && !dialect.omit.includes('stream_options')) {
    sent.stream_options = { ...fieldsOf(body.stream_options), include_usage: true };
  }
  return format.own?.(sent, given) ?? sent;
}

/** `event` as the caller would have had it. A chunk with no choices breaks code that did not ask for one. */
function withoutUsage(event: unknown): unknown {
  const { usage, ...rest } = fieldsOf(event);
  if (usage && listOf(rest.choices).length === 0) return undefined;
  return usage === null ? rest : event;
}

/** A reader that also passes on what it reads. */
class Tap implements ReplyReader {
  readonly #reader: ReplyReader;
  readonly #leftover: Leftover;
  readonly #events: unknown[] = [];
  #raw: RawReply = { events: this.#events };

  constructor(
    private readonly direct: DirectRequest,
    private readonly call: WireCall,
    private readonly hidesUsage: boolean,
  ) {
    this.#reader = direct.format.readerFor(call, direct.body);
    this.#leftover = direct.leftover;
  }

  get finished(): boolean {
    const { stream, n } = this.direct.body;
    // The reader follows the first choice alone.
    return this.#reader.finished && !(stream && Number(n) > 1);
  }

  get fingerprint(): string | undefined {
    return this.#reader.fingerprint;
  }

  whole(response: unknown): void {
    this.#raw = { body: response };
    this.#leftover.raw = this.#raw;
    this.#reader.whole(response);
    this.#leftover.raw = undefined;
  }

  chunk(chunk: unknown): void {
    const { direct, call } = this;
    this.#leftover.raw = { events: [chunk] };
    this.#reader.chunk(chunk);
    this.#leftover.raw = undefined;
    const event = this.hidesUsage ? withoutUsage(chunk) : chunk;
    if (event === undefined) return;
    this.#events.push(event);
    if (!direct.body.stream || !call.onText) return;
    call.progress.delivered = true;
    direct.outlet.event(event);
  }

  reply(): Reply {
    try {
      return { ...this.#reader.reply(), raw: this.#raw };
    } catch (error) {
      // The server's own report is among what has been read.
      if (error instanceof ReplyFault && !error.kind) {
        this.#leftover.raw = this.direct.outlet.started ? { events: [] } : this.#raw;
      }
      throw error;
    }
  }
}

/** What the chain cannot see, since it stands in the body in a provider's own shape. */
export function describe(span: OpenSpan, { tools, isJson }: ReturnType<Format['describe']>): void {
  if (isJson) span.set({ [ATTR.outputType]: 'json' });
  if (tools) span.set({ [ATTR.toolCount]: tools.length });
  if (!tools || !span.wantsContent) return;
  // Only these fields: a hosted tool's others may hold its credentials.
  const definitions = tools.map(({ type, name, description, parameters }) => ({ type, name, description, parameters }));
  span.content(CONTENT.toolDefinitions, definitions);
}

/** The caller's body as the links have left it. Whether it is a stream is the caller's choice alone. */
function linkedBody({ format, body }: DirectRequest, { request }: WireCall): Fields {
  const { direct: _own, ...params } = request.params ?? {};
  // By content, since a link may have changed a message in place.
  const isUnchanged = isDeepStrictEqual(request.messages, format.messagesOf(body));
  const prompt = isUnchanged
    ? Object.fromEntries(format.promptFields.map((field) => [field, body[field]]))
    : format.promptOf(request.messages, body);
  const inParams = params.temperature !== undefined && params.temperature !== body.temperature;
  const temperature = inParams ? params.temperature : request.temperature;
  return { model: body.model, ...prompt, ...params, temperature, stream: body.stream };
}

/** Where the server refuses a field that was added here, the request is worded anew. The caller's fields stay. */
export function sendDirect(direct: DirectRequest, call: WireCall): Promise<Reply> {
  const linked = linkedBody(direct, call);
  const { format } = direct;
  return sendAndLearn(
    call,
    (dialect) => bodyFor(direct, linked, call, dialect),
    async (body, dialect) => {
      direct.leftover = {};
      const reader = new Tap(direct, call, wantsUsage(body) && !wantsUsage(direct.body));
      const reply = await direct.send(call, body, reader, direct.leftover);
      if (format.operation !== 'chat' || !mayCutPrompts(dialect, reader)) return reply;
      await refuseCutPrompt(call, format.api === 'chat' ? body : chatBody(call, dialect), reply);
      return reply;
    },
  );
}
