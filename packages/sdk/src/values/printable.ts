// Text from a model or a trace stays text: it cannot move a cursor, set colours or turn the writing direction.

const UNSAFE = /[^\P{Cc}\n\t]|[\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Control characters are written out, as `\u001b`. */
export const printable = (text: string): string => text.replaceAll('\r\n', '\n').replace(UNSAFE, escaped);

/** JSON leaves some control characters as they are. Escaped, they parse to the same value. */
export const escapeJson = (json: string): string => json.replace(UNSAFE, escaped);

export const oneLine = (text: string): string => printable(text.replace(/[ \t\r\n]+/g, ' ').trim());
