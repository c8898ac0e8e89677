// A run as a model is to read it: the top suspects in full, and the other steps in the room that is left.
import { CONTENT, shorten } from '../../../sdk/src/internal.js';
import { isMember, messageAround, turnOf, who } from './blame/finding.js';
import type { Suspect } from './blame/index.js';
import { inCausalOrder, requestOf } from './blame/wrong/origins.js';
import { errorOf, inputOf, outputOf } from './content.js';
import { titleOf } from './describe.js';
import { resultOf, sourceOf } from './retention.js';
import type { Run } from './run.js';
import { movesOf, type Step, textAt } from './step.js';

const READ_IN_FULL = 3;
/** The lengths to which a text may be cut, the longest first. */
const LENGTHS = Array.from({ length: 12 }, (_, halvings) => 81_920 / 2 ** halvings);
const SHORTEST = LENGTHS.at(-1) as number;

export interface Dossier {
  /** The record numbers them from 1. */
  readonly turns: readonly Step[];
  readonly record: object;
  /** Of the record as JSON. It is more than the room only where nothing smaller would do. */
  readonly bytes: number;
}

/** The end of a long text often holds its result, or its error. */
const cutTo = (length: number, text: string | undefined): string | undefined =>
  text && text.length > length ? shorten(text, length / 2) + [...text.slice(-length / 2)].slice(1).join('') : text;

function entryOf(step: Step, request: string, length: number): object {
  const cut = (text: string | undefined): string | undefined => cutTo(length, text);
  const tools = movesOf(step)
    .filter(({ kind }) => kind === 'tool')
    .map((tool) => ({
      name: titleOf(tool).replace(/^tool /, ''),
      arguments: cut(inputOf(tool)),
      result: cut(outputOf(tool)),
      error: cut(errorOf(tool)),
    }));
  return {
    agent: who(step),
    task: cut(textAt(messageAround(step) ?? step, CONTENT.task)),
    input: sourceOf(step) === request ? '(the request)' : cut(sourceOf(step)),
    tools: tools.length > 0 ? tools : undefined,
    output: cut(resultOf(step)),
    error: cut(errorOf(step)),
  };
}

export function dossierOf(run: Run, suspects: readonly Suspect[], room: number): Dossier {
  const turns = inCausalOrder(run).filter(isMember);
  const steps = new Map(run.steps.map((step) => [step.id, step]));
  const suspected = new Set(suspects.map(({ spanId }) => turnOf(steps.get(spanId) as Step)).filter(isMember));
  const top = [...suspected].slice(0, READ_IN_FULL);
  const request = requestOf(run);

  /** With no length for the others, they are left out. */
  function written(topLength: number, otherLength?: number): Dossier {
    const entries = turns.flatMap((step, index) => {
      const length = top.includes(step) ? topLength : otherLength;
      return length === undefined ? [] : [{ step: index + 1, ...entryOf(step, request, length) }];
    });
    const record = { request: cutTo(Math.max(topLength, 4 * SHORTEST), request), steps: entries };
    return { turns, record, bytes: Buffer.byteLength(JSON.stringify(record)) };
  }

  const least = top.length > 0 ? undefined : SHORTEST;
  const topLength = LENGTHS.find((length) => written(length, least).bytes <= room) ?? SHORTEST;
  const otherLength = LENGTHS.find((length) => length <= topLength && written(topLength, length).bytes <= room);
  return written(topLength, otherLength ?? least);
}
