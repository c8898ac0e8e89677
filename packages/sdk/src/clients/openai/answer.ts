// Keeps reasoning that a model writes into its text out of the answer.
import type { ReaderContext } from '../wire/reader.js';

const TAGS: readonly (readonly [open: string, close: string])[] = [
  ...['think', 'thinking', 'thought', 'reasoning', 'seed:think'].map((name) => [`<${name}>`, `</${name}>`] as const),
  ['[THINK]', '[/THINK]'],
  ['◁think▷', '◁/think▷'],
];

/** Some chat templates open the tag in the prompt, so that the reply only closes it. */
const LONE_CLOSE = /(?:^|\n)<\/think>[ \t]*\r?\n\s*/;
const NEAR_THE_END = 64;

/** What follows reasoning that the prompt has opened. Undefined where the text has none, or only speaks of the tag. */
export function afterLoneClose(text: string): string | undefined {
  const lone = LONE_CLOSE.exec(text);
  if (!lone || /<think>|```|^\s*[{[]/.test(text.slice(0, lone.index))) return undefined;
  return text.slice(lone.index + lone[0].length);
}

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

  /** The end of the text so far, while it is held back because it may be reasoning that the prompt has opened. */
  #unshown: string | undefined;

  constructor(private readonly context: ReaderContext) {
    if (context.opensThink) this.#unshown = '';
  }

  add(piece: string): void {
    this.raw += piece;
    this.context.progress.received += piece.length;
    this.#give(this.#answering ? piece : this.#pastReasoning(this.#held + piece));
  }

  end(): string {
    if (!this.#answering && !this.#close) this.#give(this.#blanks + this.#held);
    const answer = afterLoneClose(this.#text) ?? this.#text;
    if (this.#unshown !== undefined) this.#show(answer);
    return answer;
  }

  #give(text: string): void {
    this.#text += text;
    if (this.#unshown === undefined) {
      this.#show(text);
      return;
    }
    this.#unshown = this.#unshown.slice(-NEAR_THE_END) + text;
    const reasonedApart = this.#sawReasoning || this.context.progress.received > this.raw.length;
    const answer = reasonedApart ? this.#text : this.#unshown.includes('</think>') && afterLoneClose(this.#text);
    if (answer) this.#show(answer);
  }

  #show(text: string): void {
    const { onText, progress } = this.context;
    this.#unshown = undefined;
    if (!onText || text === '') return;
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
