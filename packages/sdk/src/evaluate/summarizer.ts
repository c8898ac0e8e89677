import { ask } from '../ask/ask.js';
import { expectNumber } from '../errors/expect.js';
import { summarizerInstructions } from '../prompts/reviews.js';
import { type ReadyRoleOptions, readyRole } from '../team/ready-role.js';
import type { Handoff } from '../topologies/supervisor.js';
import { isSchema, notSchema, type Schema } from '../values/schema.js';
import { shorten, toText } from '../values/text.js';
import { retention } from './retention.js';

const MAX_FACTS = 8;

export interface SummarizerOptions extends ReadyRoleOptions {
  /** Characters in a summary. A longer one is cut. Default 200. */
  maxLength?: number;
  /**
   * A zod schema for the key data. Default: up to eight facts by name, less any with a number that the output lacks.
   */
  data?: Schema;
}

interface Fact {
  readonly name: string;
  readonly value: string;
}

/** Later members cannot see the source, so a figure that it lacks is dropped here, where that can still be known. */
function factsFrom(source: string, facts: readonly Fact[]): Record<string, string> {
  const data = new Map<string, string>();
  for (const { name, value } of facts) {
    if (retention(value, source).lostNumbers.length > 0) continue;
    const earlier = data.get(name);
    data.set(name, earlier === undefined || earlier === value ? value : `${earlier}; ${value}`);
  }
  return Object.fromEntries(data);
}

/**
 * A ready `handoff`: a model writes a short summary and the key data. An output that is short already goes on with no
 * model call. It pays only for long outputs that are read several times.
 */
export function summarizer(options: SummarizerOptions = {}): (output: unknown) => Promise<Handoff> {
  const { maxLength = 200, data, ...settings } = options;
  expectNumber('summarizer()', 'maxLength', maxLength, { min: 1, whole: true });
  if (data !== undefined && (!isSchema(data) || data['~standard'].vendor !== 'zod')) {
    throw notSchema('summarizer()', 'data', data);
  }

  const condense = async (result: unknown): Promise<Handoff> => {
    const text = toText(result);
    if (!data && text.length <= maxLength) return { summary: text };
    const { z } = await import('zod');
    const facts = z.array(z.object({ name: z.string(), value: z.string() })).max(MAX_FACTS);
    const output = z.object({ summary: z.string().min(1), data: (data as typeof facts | undefined) ?? facts });
    const reply = await ask(text, { output });
    // Models cannot count characters, and asking again would cost more than the handoff saves.
    return { summary: shorten(reply.summary, maxLength), data: data ? reply.data : factsFrom(text, reply.data) };
  };
  return readyRole('summarizer', summarizerInstructions(maxLength), settings, condense, ['maxLength', 'data']);
}
