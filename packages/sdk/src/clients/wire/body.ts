// Reads a response's body. The client's own reader has no size limit, prints what it cannot parse, and finds
// nothing in the plain JSON with which some servers answer a request for a stream.
import { StringDecoder } from 'node:string_decoder';
import { createParser, type EventSourceParser, type ParseError } from 'eventsource-parser';
import { parseJson } from '../../values/json.js';
import { ReplyFault } from './failure.js';

/** Characters in a whole body or in one event. JSON may spend six on one character of the reply. */
const MAX_JSON_LENGTH = 64_000_000;
/** Bytes in a stream, which spends some hundreds on each token. */
const MAX_STREAM_BYTES = 512_000_000;

const EVENT_FIELD = /^(data|event|id|retry|error)?:/;

/** Takes bytes, split anywhere, and tells server-sent events from JSON by how they start. */
export class BodyParser {
  /** Whether the stream has said `[DONE]`. */
  done = false;
  readonly #decoder = new StringDecoder('utf8');
  /** Set once the body has turned out to be a stream. */
  #events: EventSourceParser | undefined;
  #isJson = false;
  #text = '';
  #bytes = 0;
  #ended = false;

  constructor(private readonly take: (kind: 'whole' | 'chunk', value: unknown) => void) {}

  add(bytes: Uint8Array): void {
    this.#bytes += bytes.length;
    this.#text += this.#decoder.write(bytes);
    if (!this.#events && !this.#isJson) {
      this.#text = this.#text.trimStart();
      if (EVENT_FIELD.test(this.#text)) this.#events = this.#eventParser();
      else this.#isJson = this.#text.length > 'event:'.length;
    }
    if (this.#text.length > MAX_JSON_LENGTH || this.#bytes > MAX_STREAM_BYTES) throw new ReplyFault('REPLY_TOO_LARGE');
    if (!this.#events) return;
    this.#events.feed(this.#text);
    this.#text = '';
  }

  end(): void {
    this.#ended = true;
    // A last event may lack its blank line.
    if (this.#events) {
      this.#events.feed('\n\n');
      return;
    }
    const body = parseJson(this.#text);
    if (body === undefined) throw ReplyFault.ofBody(this.#text);
    this.take('whole', body);
  }

  #eventParser(): EventSourceParser {
    return createParser({
      maxBufferSize: MAX_JSON_LENGTH,
      onEvent: ({ data }) => this.#event(data.trim()),
      onError: (error) => this.#stray(error),
    });
  }

  #event(data: string): void {
    this.done ||= data === '[DONE]';
    if (data === '' || this.done) return;
    const event = parseJson(data);
    if (event !== undefined) this.take('chunk', event);
    // Half an event at the end is a stream that was cut, which its reader will tell.
    else if (!this.#ended) throw ReplyFault.unreadable(data);
  }

  #stray({ type, field, value = '', line = '' }: ParseError): void {
    if (this.done) return;
    if (type === 'max-buffer-size-exceeded') throw new ReplyFault('REPLY_TOO_LARGE');
    // Older llama.cpp servers report errors in a field of their own.
    if (field === 'error') throw ReplyFault.reported(parseJson(value) ?? line);
    // OpenRouter may follow its keep-alive comments with a plain JSON body.
    if (line.startsWith('{') && parseJson(line) !== undefined) this.take('whole', parseJson(line));
  }
}
