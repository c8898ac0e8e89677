// A structured answer while it is being written.
import { isDeepStrictEqual } from 'node:util';
import { type Contract, contractOf } from '../output/contract.js';
import type { Schema } from '../values/schema.js';
import { Channel } from './channel.js';

/** `T` with any field yet to come, any list yet to grow, and its last string perhaps half written. */
export type Unfinished<T> = T extends Date
  ? T
  : T extends readonly (infer Item)[]
    ? Unfinished<Item>[]
    : T extends object
      ? { [Key in keyof T]?: Unfinished<T[Key]> }
      : T;

/** An unchecked value is of the schema's input type, since no default, transform or refinement has run on it. */
export type PartialOutput<Output, Input = Output> =
  { readonly checked: false; readonly value: Unfinished<Input> } | { readonly checked: true; readonly value: Output };

/** Stands between the texts of two replies. */
export const NEXT_REPLY = undefined;

/** Each value is a copy, so a long answer gives one only when it has grown by this share. */
const MIN_GROWTH = 0.02;

/** Gives `show` the value so far of each reply in `deltas`, whenever it has changed. */
async function readPartials(
  deltas: AsyncIterator<string | typeof NEXT_REPLY>,
  contract: Contract<unknown>,
  show: (value: unknown) => void,
): Promise<void> {
  const { parse } = await import('jsonriver');
  let shown: unknown;
  for (let ended = false; !ended; ) {
    let [isOpen, length, shownAt] = [true, 0, 0];
    const next = async (): Promise<string> => {
      const { done = false, value } = await deltas.next();
      [ended, isOpen] = [done, value !== NEXT_REPLY];
      return value ?? '';
    };
    async function* json(): AsyncGenerator<string> {
      while (isOpen) {
        const delta = length > 0 ? await next() : (await next()).replace(/^[^{[]*/, '');
        length += delta.length;
        if (delta) yield delta;
      }
    }
    try {
      for await (const soFar of parse(json())) {
        if (length - shownAt < length * MIN_GROWTH) continue;
        shownAt = length;
        const value = contract.unfinished(structuredClone(soFar));
        if (value === undefined || isDeepStrictEqual(value, shown)) continue;
        shown = value;
        show(structuredClone(value));
      }
    } catch {
      // Untidy JSON has no further partial values. The whole reply is still read and checked, and a failure is the result's.
    }
    while (isOpen) await next();
  }
}

/** The unchecked values in `deltas`, and then `result`. */
export function partialsOf<Output>(
  deltas: AsyncIterator<string | typeof NEXT_REPLY>,
  schema: Schema<Output>,
  result: Promise<Output>,
  abandon: () => void,
): AsyncIterator<PartialOutput<Output, unknown>> {
  const channel = new Channel<PartialOutput<Output, unknown>>();
  const work = async (): Promise<void> => {
    // For a schema that cannot be used, the result has the better error.
    const contract = await contractOf(schema, 'The output').catch(() => undefined);
    if (contract) await readPartials(deltas, contract, (value) => channel.push({ checked: false, value }));
    channel.push({ checked: true, value: await result });
  };
  return channel.read(work(), abandon);
}
