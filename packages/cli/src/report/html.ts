// Markup is made only by the `html` tag, which escapes all that is put into it.
import { printable } from '../printable.js';

export class Html {
  constructor(readonly markup: string) {}
}

type Content = Html | string | number | false | undefined | readonly Content[];

function toMarkup(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (typeof content === 'object') return content.map(toMarkup).join('');
  if (content === false || content === undefined) return '';
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function html(parts: TemplateStringsArray, ...contents: Content[]): Html {
  // The template's own indentation would be repeated for each of thousands of rows.
  return new Html(parts.map((part, index) => part.replace(/\n\s+/g, '\n') + toMarkup(contents[index])).join(''));
}

/** Data for a script element, which no text in it can close. */
export const jsonData = (value: unknown): Html => new Html(JSON.stringify(value).replaceAll('<', '\\u003c'));

export const share = (part: number, whole: number): string => `${(whole > 0 ? (part / whole) * 100 : 0).toFixed(3)}%`;
