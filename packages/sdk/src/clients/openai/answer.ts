// Keeps reasoning that a model writes into its text out of the answer.
import type { ReaderContext } from './reader.js';

const TAGS: readonly (readonly [open: string, close: string])[] = [
  ...['think', 'thinking', 'thought', 'reasoning', 'seed:think'].map((name) => [`<${name}>`, `</${name}>`] as const),
  ['[THINK]', '[/THINK]'],
  ['◁think▷', '◁/think▷'],
];

/** Some chat templates open the tag in the prompt, so that the reply only closes it. */
const LONE_CLOSE = /(?:^|\n)<\/think>[ \t]*\r?\n\s*/;

/**
 * The answer in a text that comes in pieces, the same wherever it is split. Only tags at the start hold reasoning:
 * further on they are something that the answer speaks of.
 */
export class Answer {
  /** The text as it came. */
  raw = '';
  #text = '';
  #answering = false;
  #sawReasoning = false;
  #blanks = '';
  /** What may be the start of a tag. */
  #held = '';
  #close: string | undefined;

  constructor(private readonly context: ReaderContext) {}

  add(piece: string): void {
    this.raw += piece;
    this.context.progress.received += piece.length;
    this.#give(this.#answering ? piece : this.#pastReasoning(this.#held + piece));
  }

  end(): string {
    if (!this.#answering && !this.#close) this.#give(this.#blanks + this.#held);
    const text = this.#text;
    const lone = text.includes('</think>') ? LONE_CLOSE.exec(text) : null;
    if (!lone || /<think>|```|^\s*[{[]/.test(text.slice(0, lone.index))) return text;
    return text.slice(lone.index + lone[0].length);
  }

  #give(text: string): void {
    if (text === '') return;
    this.#text += text;
    const { onText, progress } = this.context;
    if (!onText) return;
    progress.delivered = true;
    onText(text);
  }

  #pastReasoning(text: string): string {
    for (let rest = text; ; ) {
      if (this.#close) {
        const end = rest.indexOf(this.#close);
        if (end < 0) return this.#hold(rest.slice(-this.#close.length));
        rest = rest.slice(end + this.#close.length);
        this.#close = undefined;
      }
      const start = rest.trimStart();
      if (!this.#sawReasoning) this.#blanks += rest.slice(0, rest.length - start.length);
      const tag = TAGS.find(([open]) => start.startsWith(open));
      if (!tag) {
        if (TAGS.some(([open]) => open.startsWith(start))) return this.#hold(start);
        this.#answering = true;
        return this.#blanks + start;
      }
      this.#sawReasoning = true;
      this.#blanks = '';
      this.#close = tag[1];
      rest = start.slice(tag[0].length);
    }
  }

  #hold(text: string): string {
    this.#held = text;
    return '';
  }
}
