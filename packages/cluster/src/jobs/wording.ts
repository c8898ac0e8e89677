// Spancast's own words in what crosses, such as a ready reviewer's comment. Neither side keys a recording on them.

import { mapStrings, type Worded, worded } from '../../../sdk/src/internal.js';

const isData = (part: Worded['parts'][number]): part is string => typeof part === 'string';

/** The texts in `json` that this run has worded. The other side gives each to `said`. */
export function sayingsIn(json: unknown): Worded[] | undefined {
  const found = new Map<string, Worded>();
  mapStrings(json, (text) => {
    const saying = worded(text);
    if (!saying.parts.every(isData)) found.set(text, saying);
    return text;
  });
  return found.size > 0 ? [...found.values()] : undefined;
}

/** `json` with only the data of those texts. It is a stored format. */
export function withoutWording(json: unknown): unknown {
  return mapStrings(json, (text) =>
    worded(text)
      .parts.map((part) => (isData(part) ? part : part.intent))
      .filter(Boolean)
      .join('\n\n'),
  );
}
