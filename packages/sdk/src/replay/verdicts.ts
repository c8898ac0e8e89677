// Guards' verdicts that are not stored yet. A line cannot be taken back, and the next guard may mask what this one passed.
import { type Mask, masked, namedJson, outline, overlaps } from '../scope/masks.js';
import { canonical, digest, fieldsOf } from '../values/json.js';
import { toText } from '../values/text.js';
import type { RecordedCall } from './format.js';

interface Held {
  call: RecordedCall;
  /** The input as this guard left it. */
  readonly left: string;
  /** Puts the call on its span. */
  readonly note: (call: RecordedCall) => void;
}

export const outlineOf = (given: string, left: unknown): string => digest(outline(given, left));

export class HeldVerdicts {
  readonly #held: Held[] = [];

  add(call: RecordedCall, note: Held['note']): void {
    this.#held.push({ call, left: namedJson(fieldsOf(call.request).input), note });
    note(call);
  }

  /** Takes out of them what a later guard has. */
  mask(mask: Mask): void {
    for (const held of this.#held) {
      const { input: before, nth } = fieldsOf(held.call.request);
      if (namedJson(before) !== mask.from && !overlaps(toText(before), mask)) continue;
      const input = masked(before, [mask]);
      if (namedJson(input) === namedJson(before)) continue;
      const { calls, comment, ...verdict } = fieldsOf(held.call.result);
      const isPartial = verdict.replaced || undefined;
      const request = { input, outline: isPartial ? undefined : outlineOf(held.left, input), nth };
      const result = {
        ...verdict,
        isPartial,
        comment: masked(comment, [mask]),
        calls: (calls as unknown[])?.length ? undefined : calls,
      };
      held.call = { ...held.call, request, hash: digest(canonical(request)), result };
      held.note(held.call);
    }
  }

  take(): RecordedCall[] {
    return this.#held.splice(0).map(({ call }) => call);
  }
}
