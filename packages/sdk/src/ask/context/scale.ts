// Weighs messages in tokens, and cuts texts to a weight.
import { HOOKS } from '../../model/feature.js';
import { joined, type Worded, withWording } from '../../model/wording.js';
import { cutNote } from '../../prompts/context.js';
import type { Message, Part } from '../../values/message.js';
import { shorten, toText } from '../../values/text.js';
import type { Turn } from './turns.js';

/** What a chat template adds to a message. */
const MESSAGE_TOKENS = 8;
/** What the large providers count at most, at their usual detail. A budget's bounds would leave room for nothing else. */
const IMAGE_TOKENS = 1600;
/** Of base64, for speech at 8 kHz or 32 kbit/s, and 32 tokens a second. */
const AUDIO_CHARACTERS_PER_TOKEN = { wav: 640, mp3: 160 };
/** A text with more characters than this for each token of the limit is over it, and need not be counted. */
const MAX_CHARACTERS_PER_TOKEN = 10;
/** The note under a result that was cut, and so the least that one can weigh. */
export const NOTE_TOKENS = 64;

export const sum = (numbers: readonly number[]): number => numbers.reduce((total, one) => total + one, 0);

export class Scale {
  readonly #known = new Map<string, number>();

  private constructor(
    private readonly count: (part: Part) => number,
    private readonly limit: number,
  ) {}

  /** It goes by the name alone, so that a replay, which has no server, cuts where the run did. */
  static async open(model: string, limit: number): Promise<Scale> {
    const traits = HOOKS.traitsNamed[0]?.(model) ?? {};
    const count = await HOOKS.tokenCounter[0]?.(model, traits);
    return new Scale(count ?? ((part) => Buffer.byteLength(toText([part]))), limit);
  }

  text(text: string): number {
    if (text.length > this.limit * MAX_CHARACTERS_PER_TOKEN) return text.length;
    if (!this.#known.has(text)) this.#known.set(text, this.count({ type: 'text', text }));
    return this.#known.get(text) as number;
  }

  /** Without its attachments. */
  words(messages: readonly Message[]): number {
    const texts = messages.flatMap(({ content, ...rest }) => [
      ...(Array.isArray(content)
        ? content.flatMap((part) => (part.type === 'text' ? part.text : []))
        : [content ?? '']),
      ...('tool_calls' in rest && rest.tool_calls ? [JSON.stringify(rest.tool_calls)] : []),
    ]);
    return messages.length * MESSAGE_TOKENS + sum(texts.map((text) => this.text(text)));
  }

  whole(messages: readonly Message[]): number {
    const weigh = (part: Part): number => {
      if (part.type === 'image_url') return IMAGE_TOKENS;
      if (part.type !== 'input_audio') return part.type === 'file' ? this.count(part) : 0;
      const { data, format } = part.input_audio;
      return Math.ceil(data.length / (AUDIO_CHARACTERS_PER_TOKEN[format] ?? AUDIO_CHARACTERS_PER_TOKEN.mp3));
    };
    const parts = messages.flatMap(({ content }) => (Array.isArray(content) ? (content as Part[]) : []));
    return this.words(messages) + sum(parts.map(weigh));
  }

  /** The start of `text` that weighs at most `tokens`. */
  clip(text: string, tokens: number): string {
    let start = shorten(text, Math.max(1, tokens * MAX_CHARACTERS_PER_TOKEN));
    for (let weight = this.text(start); weight > tokens; weight = this.text(start)) {
      const length = Math.floor((start.length * tokens) / weight);
      if (length <= 1) return '';
      start = shorten(start, length);
    }
    return start;
  }

  /** The start of `text` and a note that says so, which weigh about `tokens` together. */
  cut(text: string, tokens: number): Worded {
    const start = this.clip(text, tokens - NOTE_TOKENS);
    return joined([start, cutNote(start.length, text.length)], '\n');
  }

  /** `turn` with its longest tool results cut, so that its words weigh at most `tokens` where that can be. */
  withResultsCut(turn: Turn, tokens: number): Turn {
    const isResult = ({ role }: Message): boolean => role === 'tool';
    const weights = turn.filter(isResult).map((message) => this.words([message]));
    let room = tokens - this.words(turn.filter((message) => !isResult(message)));
    if (sum(weights) <= room) return turn;
    // The short ones stay whole, and the others share what those leave.
    for (weights.sort((a, b) => b - a); (weights.at(-1) as number) <= room / weights.length; )
      room -= weights.pop() as number;
    const share = Math.max(2 * NOTE_TOKENS, Math.floor(room / weights.length));
    return turn.map((message) => {
      if (!isResult(message) || this.words([message]) <= share) return message;
      const told = this.cut(toText(message.content), share);
      return withWording({ ...message, content: told.text }, [told]);
    });
  }
}
