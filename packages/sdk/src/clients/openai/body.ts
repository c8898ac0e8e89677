// Reads a response's body. The client's own reader has no size limit, prints what it cannot parse, and finds
// nothing in the plain JSON with which some servers answer a request for a stream.
import { StringDecoder } from 'node:string_decoder';
import { parseJson } from '../../values/json.js';
import { ReplyFault } from './failure.js';

/** Characters in a whole body or in one event. JSON may spend six on one character of the reply. */
const MAX_JSON_LENGTH = 64_000_000;
/** Bytes in a stream, which spends some hundreds on each token. */
const MAX_STREAM_BYTES = 512_000_000;

const EVENT_FIELD = /^(data|event|id|retry|error)?:/;

export interface BodyListener {
  whole(body: unknown): void;
  chunk(event: unknown): void;
}

/** Takes bytes, split anywhere, and tells server-sent events from JSON by how they start. */
export class BodyParser {
  /** Whether the stream has said `[DONE]`. */
  done = false;
  readonly #decoder = new StringDecoder('utf8');
  #kind: 'events' | 'json' | undefined;
  /** The body so far or, in a stream, the line so far. */
  #text = '';
  #data = '';
  #afterReturn = false;
  #bytes = 0;

  constructor(private readonly listener: BodyListener) {}

  add(bytes: Uint8Array): void {
    this.#bytes += bytes.length;
    let text = this.#decoder.write(bytes);
    if (!this.#kind) {
      text = (this.#text + text).trimStart();
      this.#text = '';
      if (EVENT_FIELD.test(text)) this.#kind = 'events';
      else if (text.length > 'event:'.length) this.#kind = 'json';
    }
    if (this.#kind === 'events') this.#addLines(text);
    else this.#text += text;
    if (this.#text.length + this.#data.length > MAX_JSON_LENGTH || this.#bytes > MAX_STREAM_BYTES) {
      throw new ReplyFault('REPLY_TOO_LARGE');
    }
  }

  end(): void {
    if (this.done) return;
    if (this.#kind === 'events') {
      // A last event may lack its blank line. If it is not whole, the stream was cut.
      this.#line(this.#text);
      const event = parseJson(this.#data);
      if (event !== undefined) this.listener.chunk(event);
      return;
    }
    const body = parseJson(this.#text);
    if (body === undefined) throw this.#text.startsWith('{') ? ReplyFault.cut() : ReplyFault.unreadable(this.#text);
    this.listener.whole(body);
  }

  #addLines(text: string): void {
    if (text === '') return;
    const lines = (this.#afterReturn && text[0] === '\n' ? text.slice(1) : text).split(/\r\n?|\n/);
    this.#afterReturn = text.endsWith('\r');
    const unfinished = lines.pop() ?? '';
    for (const line of lines) {
      if (this.done) return;
      this.#line(this.#text + line);
      this.#text = '';
    }
    this.#text += unfinished;
  }

  #line(line: string): void {
    if (line.startsWith('data:')) this.#data += `${line.slice('data:'.length)}\n`;
    // Older llama.cpp servers report errors in a field of their own.
    else if (line.startsWith('error:')) throw ReplyFault.reported(parseJson(line.slice('error:'.length)) ?? line);
    // OpenRouter may follow its keep-alive comments with a plain JSON body.
    else if (line.startsWith('{') && parseJson(line) !== undefined) this.listener.whole(parseJson(line));
    else if (line === '') this.#dispatch();
  }

  #dispatch(): void {
    const data = this.#data.trim();
    this.#data = '';
    this.done = data === '[DONE]';
    if (data === '' || this.done) return;
    const event = parseJson(data);
    if (event === undefined) throw ReplyFault.unreadable(data);
    this.listener.chunk(event);
  }
}
