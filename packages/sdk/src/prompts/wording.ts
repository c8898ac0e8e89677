// Keeps Spancast's own words apart from the data in a text. Recordings are keyed on the data, so the words can improve.
import { currentScope } from '../core/scope.js';
import type { Message } from '../core/settings.js';
import { shared } from '../core/shared.js';

export interface Worded {
  /** What the model reads. */
  readonly text: string;
  /** The data in it. Recordings hold this, so a rewording must leave it as it is. */
  readonly intent: string;
  /** A text that this one gives parts of away. */
  readonly quotes?: string;
}

export type Text = string | Worded;

/** The intents of the plain strings that a run has passed through users' hands, such as a ready reviewer's comment. */
const intents = shared('intents', () => new WeakMap<object, Map<string, Worded>>());

/** A plain string is all data, unless this run has `said` it. */
export function worded(text: Text): Worded {
  if (typeof text !== 'string') return text;
  const journal = currentScope().run?.journal;
  return (journal && intents.get(journal)?.get(text)) ?? { text, intent: text };
}

/** A text that is all Spancast's. */
export const own = (text: string, intent = ''): Worded => ({ text, intent });

const intentOfAll = (texts: readonly Worded[]): string => texts.flatMap(({ intent }) => intent || []).join('\n\n');

/** A template whose fixed parts are Spancast's, and whose values are data. */
export function words(fixed: TemplateStringsArray, ...values: readonly Text[]): Worded {
  const parts = values.map(worded);
  return { text: String.raw({ raw: fixed }, ...parts.map(({ text }) => text)), intent: intentOfAll(parts) };
}

export function joined(texts: readonly Text[], separator: string): Worded {
  const parts = texts.map(worded);
  return { text: parts.map(({ text }) => text).join(separator), intent: intentOfAll(parts) };
}

/** The text as a plain string, for where the public API takes one. The run remembers its intent. */
export function said(saying: Worded): string {
  const journal = currentScope().run?.journal;
  if (journal) intents.set(journal, (intents.get(journal) ?? new Map()).set(saying.text, saying));
  return saying.text;
}

/** The `instructions` of one of Spancast's roles, with those that the user has added. */
export const instructing = (base: string, added: string | undefined) => (): string =>
  said(joined([own(base), ...(added ? [added] : [])], '\n\n'));

// A symbol, so that it follows a copy of the message and is never sent.
const INTENT: unique symbol = Symbol.for('spancast.intent');

type Marked = Message & { readonly [INTENT]?: Message['content'] };

/** `message`, marked with what its content would be without Spancast's words. */
export function withIntent<M extends Message>(message: M, intent: Message['content']): M {
  return intent === message.content ? message : { ...message, [INTENT]: intent };
}

export const hasWording = (message: Message): boolean => INTENT in message;

export function intentOf(message: Marked): Message {
  return INTENT in message ? ({ ...message, content: message[INTENT] } as Message) : message;
}
