// Keeps Spancast's own words apart from the data in a text. Recordings are keyed on the data, so the words can improve.

import { currentScope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { entryOf } from '../values/collections.js';
import type { Message } from '../values/message.js';

/** Words of Spancast's, and what stands for them in a recording. */
interface Own {
  readonly text: string;
  readonly intent: string;
}

export interface Worded {
  /** What the model reads. */
  readonly text: string;
  /** A string is data. */
  readonly parts: readonly (string | Own)[];
  /** A text that this one gives parts of away. */
  readonly quotes?: string;
}

export type Text = string | Worded;

/** What a run has passed through users' hands as plain strings, such as a ready reviewer's comment. */
const sayings = shared('sayings', () => new WeakMap<object, Map<string, Worded>>());

// A run's list of secrets is the one thing that all the runs inside it share.
const saidIn = (): object | undefined => currentScope().run?.secrets;

export const data = (text: string): Worded => ({ text, parts: [text] });

/** A plain string is all data, unless this run has `said` it. */
export function worded(text: Text): Worded {
  if (typeof text !== 'string') return text;
  const run = saidIn();
  return (run && sayings.get(run)?.get(text)) ?? data(text);
}

/** A text that is all Spancast's. Recordings hold `intent` in its place, so a rewording must leave that as it is. */
export const own = (text: string, intent = ''): Worded => ({ text, parts: [{ text, intent }] });

export function joined(texts: readonly Text[], separator: string): Worded {
  const all = texts.map(worded);
  if (all.length === 1) return { text: all[0]?.text ?? '', parts: all[0]?.parts ?? [] };
  const between = own(separator).parts;
  const parts = all.flatMap(({ parts }, index) => (index > 0 ? [...between, ...parts] : parts));
  return { text: all.map(({ text }) => text).join(separator), parts };
}

/** A template whose fixed parts are Spancast's, and whose values are data. */
export const words = (fixed: TemplateStringsArray, ...values: readonly Text[]): Worded =>
  joined(
    fixed.flatMap((part, index) => [own(part), ...values.slice(index, index + 1)]),
    '',
  );

/** The text as a plain string, for where the public API takes one. The run remembers which of it is data. */
export function said(saying: Worded): string {
  const run = saidIn();
  if (run) entryOf(sayings, run, () => new Map()).set(saying.text, saying);
  return saying.text;
}

/** The `instructions` of one of Spancast's roles, with those that the user has added. */
export const instructing = (base: string, added: string | undefined) => (): string =>
  said(joined([own(base), ...(added ? [added] : [])], '\n\n'));

// A symbol, so that it follows a copy of the message and is never sent.
const WORDING: unique symbol = Symbol.for('spancast.wording');

type Marked = Message & { readonly [WORDING]?: readonly Worded[] };

const hasOwnWords = ({ parts }: Worded): boolean =>
  parts.some((part) => typeof part !== 'string' && part.text.trim() !== '');

/** `message`, marked with those of its texts that Spancast has worded. */
export function withWording<M extends Message>(message: M, texts: readonly Worded[]): M {
  const marks = texts.filter(hasOwnWords);
  return marks.length > 0 ? { ...message, [WORDING]: marks } : message;
}

export const hasWording = (message: Message): boolean => WORDING in message;

/** The messages that a link has made of `before`, each with its mark even if the link built it anew. */
export function keepingMarks(before: readonly Marked[], after: readonly Message[]): readonly Message[] {
  if (after === before || after.length !== before.length) return after;
  return after.map((message, index) =>
    hasWording(message) ? message : withWording(message, before[index]?.[WORDING] ?? []),
  );
}

const joinData = (pieces: readonly string[]): string => pieces.filter(Boolean).join('\n\n');

/** Spancast's words in a text, with those that follow one another as one. */
function passagesOf({ parts }: Worded): Own[] {
  const passages: Own[] = [];
  for (const [index, part] of parts.entries()) {
    if (typeof part === 'string') continue;
    const last = typeof parts[index - 1] === 'object' ? passages.pop() : undefined;
    passages.push(last ? { text: last.text + part.text, intent: joinData([last.intent, part.intent]) } : part);
  }
  return passages.filter(({ text }) => text.trim() !== '');
}

/** The data in a text. Where a link has changed it, that is whatever stands between Spancast's words. */
function dataIn(text: string, marks: readonly Worded[]): string {
  const same = marks.find((mark) => mark.text === text);
  if (same) return joinData(same.parts.map((part) => (typeof part === 'string' ? part : part.intent)));
  const pieces: string[] = [];
  let from = 0;
  for (const passage of marks.flatMap(passagesOf)) {
    const at = text.indexOf(passage.text, from);
    if (at < 0) continue;
    pieces.push(text.slice(from, at), passage.intent);
    from = at + passage.text.length;
  }
  return joinData([...pieces, text.slice(from)]);
}

/** `message` without Spancast's words. */
export function intentOf(message: Marked): Message {
  const { content, [WORDING]: marks } = message;
  if (!marks || !content) return message;
  if (typeof content === 'string') return { ...message, content: dataIn(content, marks) };
  const parts = content.map((part) => (part.type === 'text' ? { ...part, text: dataIn(part.text, marks) } : part));
  return { ...message, content: parts.filter((part) => part.type !== 'text' || part.text !== '') } as Message;
}
