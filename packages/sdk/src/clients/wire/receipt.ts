import type { Reply } from '../../model/model.js';
import { type Fields, fieldsOf, stringOf } from '../../values/json.js';
import { ReplyFault } from './failure.js';
import { type ReaderContext, type ReplyReader, usageOf } from './reader.js';

/** Reads a body that holds no text: embeddings, or the receipt for a response that is made in the background. */
export class ReceiptReader implements ReplyReader {
  finished = false;
  #body: Fields = {};

  constructor(
    private readonly context: ReaderContext,
    private readonly usageIn = (body: Fields) => usageOf(body.usage),
  ) {}

  whole(response: unknown): void {
    this.#body = fieldsOf(response);
    this.context.progress.usage = this.usageIn(this.#body);
    if (this.#body.error) throw ReplyFault.reported(response);
    this.finished = true;
  }

  chunk(chunk: unknown): void {
    throw ReplyFault.unreadable(chunk);
  }

  reply(): Reply {
    if (!this.finished) throw ReplyFault.cut();
    return {
      text: '',
      toolCalls: [],
      finishReason: 'stop',
      message: { role: 'assistant', content: '' },
      usage: this.context.progress.usage,
      id: stringOf(this.#body.id) || undefined,
      model: stringOf(this.#body.model) || undefined,
    };
  }
}
