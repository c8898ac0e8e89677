import type { WatchedInput } from '../scope/inputs.js';
import { rewritingOf, rewritten } from '../scope/masks.js';
import { toText } from '../values/text.js';

/** Begins to note where `input` is sent. It is written as text only once a model is called. */
export function watch(input: unknown, isGoal: boolean): WatchedInput {
  let written: { readonly text: string | undefined } | undefined;
  const text = (): string | undefined => {
    try {
      written ??= { text: input === undefined ? undefined : toText(input) };
    } catch {
      written = { text: undefined };
    }
    return rewritten(written.text);
  };
  // Read when it is written, since a guard may have taken an attachment out by then.
  const value = { toJSON: (): unknown => rewritingOf(written?.text)?.value ?? input };
  return { text, value, isGoal, held: true, sentTo: [] };
}
