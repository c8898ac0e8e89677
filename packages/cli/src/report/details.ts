// What the page's script shows for a chosen step.

import type { Step } from '../../../traces/src/internal.js';
import {
  duration,
  exchangeOf,
  notesOf,
  pathOf,
  type Row,
  receiverOf,
  stripContent,
  titleOf,
  usage,
} from '../../../traces/src/internal.js';
import { printable } from '../printable.js';

const MAX_LINKS = 30;

/** A message and its receiver are one row, and go by one id. */
export const rowId = (step: Step): string => (receiverOf(step) ?? step).id;

/** Each text is a place in `texts`: prompts repeat each other, and would otherwise make up most of the file. */
export function detailsOf(rows: readonly Row[]): unknown {
  const places = new Map<string, number>();
  function place(text: string): number {
    if (!places.has(text)) places.set(text, places.size);
    return places.get(text) as number;
  }
  const steps = rows.map(({ step, message }) => {
    const own = exchangeOf(step);
    const briefing = message ? exchangeOf(message).filter(({ label }) => !own.some((one) => one.label === label)) : [];
    const facts = [duration((message ?? step).durationMs), ...(step.totals.calls > 0 ? usage(step.totals) : [])];
    const attributes = Object.entries(stripContent({ ...message?.span.attributes, ...step.span.attributes }));
    const detail = {
      title: place(titleOf(step)),
      path: place(pathOf(step)),
      facts: place(facts.join(' · ')),
      // The whole of an error is among the passages.
      notes: notesOf(step, message)
        .filter(({ tone }) => tone !== 'quiet')
        .map(({ text, tone }) => [tone, place(text.replace(/^(✗ failed): .*/s, '$1'))]),
      passages: [...briefing, ...own].map(({ label, text }) => [place(label), place(text)]),
      children: step.children.slice(0, MAX_LINKS).map(rowId),
      attributes: attributes.map(([key, value]) => [place(key), place(String(value))]),
    };
    return [step.id, detail] as const;
  });
  return { steps: Object.fromEntries(steps), texts: [...places.keys()].map(printable) };
}
