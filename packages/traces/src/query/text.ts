// Finding what was said. A word is looked for inside the text, so a language needs no spaces and no dictionary.
import { CONTENT } from '../../../sdk/src/internal.js';
import { folded } from './fold.js';

/** The attributes that are searched. Instructions and tools' definitions are not: every run has them. */
export const SAID: readonly string[] = [
  ...[CONTENT.goal, CONTENT.task, CONTENT.input, CONTENT.output, CONTENT.inputMessages, CONTENT.outputMessages],
  ...[CONTENT.toolArguments, CONTENT.toolResult, CONTENT.comment, CONTENT.unresolvedPoints, CONTENT.errorDetail],
  // OpenInference and the AI SDK.
  ...['input.value', 'output.value', 'ai.prompt', 'ai.response.text', 'ai.toolCall.args', 'ai.toolCall.result'],
];

/** What the conventions wrap a message in. */
const WRAPPING =
  /"(?:role|type|finish_reason|id)":"[\w-]*"(?=,"(?:parts|content|id|name|response)"|\})|"(?:parts|content|name|arguments|response)":/g;
const ESCAPE = /\\+(?:u([0-9a-fA-F]{4})|([nrt]))?/g;

/** Content is often JSON, and even JSON in JSON. A backslash counts for nothing, since it cannot be told how deep it is. */
const unescaped = (text: string): string =>
  text.replace(ESCAPE, (_escape, code, space) =>
    code ? String.fromCharCode(Number.parseInt(code, 16)) : space ? ' ' : '',
  );

export const wordsOf = (text: string): string[] => [...new Set(folded(unescaped(text)).split(/\s+/).filter(Boolean))];

/** Content, in the form in which those words are looked for. */
export const searchable = (content: string): string => folded(unescaped(content.replace(WRAPPING, ' ')));
