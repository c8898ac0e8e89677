// What the readers of replies that are lists of blocks share.
import type { FinishReason, Reply } from '../../model/model.js';
import { type Fields, stringOf } from '../../values/json.js';
import { ReplyFault } from '../wire/failure.js';
import type { ReaderContext, ReplyReader } from '../wire/reader.js';
import { type Blocks, readBlocks } from './turns.js';

export const countOf = (value: unknown): number =>
  Number.isSafeInteger(value) && Number(value) > 0 ? Number(value) : 0;

export abstract class BlockReader implements ReplyReader {
  protected readonly blocks: Fields[] = [];
  protected readonly about: { -readonly [Key in 'id' | 'model' | 'serviceTier' | 'usd']?: Reply[Key] } = {};
  /** `stop` stands for `tool_calls` too. */
  protected finish: FinishReason | undefined;

  constructor(
    protected readonly context: ReaderContext,
    private readonly format: Blocks,
  ) {}

  abstract whole(response: unknown): void;
  abstract chunk(chunk: unknown): void;

  get finished(): boolean {
    return this.finish !== undefined;
  }

  protected note(key: 'id' | 'model' | 'serviceTier', value: unknown): void {
    if (stringOf(value)) this.about[key] = stringOf(value);
  }

  /** Counts output as received, and shows it if it is the answer's text. */
  protected heard(output: unknown, isAnswer: boolean): void {
    const { progress, onText } = this.context;
    const text = stringOf(output);
    progress.received += text.length;
    if (!isAnswer || !onText || text === '') return;
    progress.delivered = true;
    onText(text);
  }

  reply(): Reply {
    if (!this.finish) throw ReplyFault.cut();
    const said = readBlocks(this.format, this.blocks.filter(Boolean));
    const finishReason = this.finish === 'stop' && said.toolCalls.length > 0 ? 'tool_calls' : this.finish;
    return { ...said, ...this.about, finishReason, usage: this.context.progress.usage };
  }
}
