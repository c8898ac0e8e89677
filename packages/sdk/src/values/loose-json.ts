// JSON as models write it. The reader forgives slips of notation, and never supplies what is missing: libraries that
// repair JSON close an open value, so half an answer would pass. It makes one pass, so its time is linear in the text.

/** Characters of text, reasoning and tool calls in one reply. */
export const MAX_REPLY_LENGTH = 8_000_000;
/** Levels of lists and objects in one value. */
export const MAX_DEPTH = 100;

/** What should have stood where a reading failed. prompts/problems.ts has the words. */
export type Expected =
  | 'value'
  | 'key'
  | 'colon'
  | 'objectGoesOn'
  | 'listGoesOn'
  | 'commaBeforeKey'
  | 'closingQuote'
  | 'escapedQuote'
  | 'fewerLevels';

export type Reading =
  | { readonly ok: true; readonly value: unknown; readonly end: number }
  | {
      readonly ok: false;
      readonly expected: Expected;
      readonly end: number;
      /** Brackets that were open at `end`. */
      readonly depth: number;
      /** Whether enough was read to tell that this is JSON, and not prose in brackets. */
      readonly meant: boolean;
    };

const FAILED = Symbol('failed');
const QUOTES: Readonly<Record<string, string>> = { '"': '"', "'": "'", '“': '”', '‘': '’' };
const ESCAPES: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
const WORDS = new Map(
  Object.entries({ true: true, false: false, null: null, True: true, False: false, None: null, undefined: null }),
);

const BLANKS = /[\s\u200b]*/y;
const REST_OF_LINE = /[^\r\n]*/y;
const NUMBER = /[+-]?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?(?![\w.])/y;
const NAME = /[\p{L}\p{M}\p{N}_$-]{1,200}/uy;
const HEX = /[\da-fA-F]{4}/y;
/** What follows a quote that ends a string, and does not follow one that a model forgot to escape. */
const AFTER_STRING = /[ \t]*(?:[,，\]}\r\n]|\/[/*]|$)|[ \t]+["'#]/y;

export class LooseJson {
  #at = 0;
  #depth = 0;
  #meant = false;
  #expected: Expected = 'value';

  constructor(private readonly text: string) {}

  /** Reads the value that starts at `start`. */
  read(start: number): Reading {
    this.#at = start;
    this.#depth = 0;
    this.#meant = false;
    const value = this.#value();
    if (value !== FAILED) return { ok: true, value, end: this.#at };
    return { ok: false, expected: this.#expected, end: this.#at, depth: this.#depth, meant: this.#meant };
  }

  // Not an exception: a text may hold a million brackets that lead nowhere.
  #fail(expected: Expected): typeof FAILED {
    this.#expected = expected;
    return FAILED;
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const found = pattern.exec(this.text)?.[0];
    this.#at += found?.length ?? 0;
    return found;
  }

  #take(characters: string): boolean {
    const next = this.text[this.#at];
    if (next === undefined || !characters.includes(next)) return false;
    this.#at++;
    return true;
  }

  /** Skips blanks and comments, and tells whether there were any. */
  #skip(): boolean {
    const { text } = this;
    const start = this.#at;
    for (;;) {
      this.#match(BLANKS);
      if (text.startsWith('//', this.#at) || text.startsWith('# ', this.#at)) this.#match(REST_OF_LINE);
      else if (text.startsWith('/*', this.#at)) {
        const end = text.indexOf('*/', this.#at + 2);
        this.#at = end < 0 ? text.length : end + 2;
      } else return this.#at > start;
    }
  }

  #value(): unknown {
    const first = this.text[this.#at] ?? '';
    if (first === '{' || first === '[') return this.#container(first === '{');
    if (first in QUOTES) return this.#string(false);
    const number = this.#match(NUMBER);
    if (number !== undefined) return Number(number);
    const word = this.#match(NAME) ?? '';
    if (WORDS.has(word)) return WORDS.get(word);
    this.#at -= word.length;
    return this.#fail('value');
  }

  #container(isObject: boolean): unknown {
    if (this.#depth >= MAX_DEPTH) {
      this.#meant = true;
      return this.#fail('fewerLevels');
    }
    const close = isObject ? '}' : ']';
    const items: unknown[] = [];
    this.#at++;
    this.#depth++;
    this.#skip();
    while (!this.#take(close)) {
      const item = isObject ? this.#entry() : this.#value();
      if (item === FAILED) return FAILED;
      items.push(item);
      if (typeof item !== 'number') this.#meant = true;
      const spaced = this.#skip();
      if (this.#take(',，')) this.#skip();
      // Without its comma, `1 000` in a list could be one number or two.
      else if (this.text[this.#at] !== close && (!spaced || typeof item === 'number')) {
        return this.#fail(isObject ? 'objectGoesOn' : 'listGoesOn');
      }
    }
    this.#depth--;
    // `fromEntries` defines keys, so that `__proto__` is a key like any other.
    return isObject ? Object.fromEntries(items as [string, unknown][]) : items;
  }

  #entry(): [string, unknown] | typeof FAILED {
    const quoted = (this.text[this.#at] ?? '') in QUOTES;
    const key = quoted ? this.#string(true) : (this.#match(NAME) ?? this.#fail('key'));
    if (key === FAILED) return FAILED;
    if (quoted) this.#meant = true;
    this.#skip();
    if (!this.#take(':：')) return this.#fail('colon');
    this.#meant = true;
    this.#skip();
    const value = this.#value();
    return value === FAILED ? FAILED : [key, value];
  }

  #string(isKey: boolean): string | typeof FAILED {
    const { text } = this;
    const close = QUOTES[text[this.#at] ?? ''];
    let value = '';
    let from = ++this.#at;
    let innerQuotes = 0;
    while (this.#at < text.length) {
      const character = text[this.#at++];
      if (character === '\\') {
        value += text.slice(from, this.#at - 1) + this.#escaped();
        from = this.#at;
      } else if (character === close) {
        AFTER_STRING.lastIndex = this.#at;
        if (isKey || this.#depth === 0 || AFTER_STRING.test(text)) {
          // Quotes inside come in pairs. If they do not, it is anyone's guess where the string ends.
          const paired = close !== '"' || innerQuotes % 2 === 0;
          return paired ? value + text.slice(from, this.#at - 1) : this.#fail('escapedQuote');
        }
        if (text[this.#at] === ':') return this.#fail('commaBeforeKey');
        innerQuotes++;
        this.#meant ||= close === '"';
      }
    }
    this.#meant = true;
    return this.#fail('closingQuote');
  }

  #escaped(): string {
    const character = this.text[this.#at] ?? '';
    this.#at += character.length;
    const hex = character === 'u' ? this.#match(HEX) : undefined;
    if (hex) return String.fromCharCode(Number.parseInt(hex, 16));
    // An unknown escape keeps its backslash, as in a path or a regular expression.
    return ESCAPES[character] ?? ('"\'\\/'.includes(character) ? character : `\\${character}`);
  }
}
