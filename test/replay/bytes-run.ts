// The run behind test/formats/recording-v1/bytes.json. Version 1 spelt bytes and content parts out in its prompts.
import { ask, pipeline, role, tool } from 'spancast';
import { callsTool, type ScriptStep } from 'spancast/testing';
import { z } from 'zod';

const url = 'data:image/png;base64,iVBORw0KGgoAAAANSUhEUg==';
const photo = { type: 'image_url', image_url: { url } };
const parts = [{ type: 'text', text: 'What is this?' }, photo];

export const VALUES: Record<string, unknown> = {
  buffer: { scan: Buffer.from('scan') },
  bytes: new Uint8Array([1, 2, 3]),
  url,
  parts,
  texts: [{ type: 'text', text: 'Only text.' }],
  data: { order: 7, photo },
};

const input = z.object({ kind: z.string() });
const load = tool({ name: 'load', description: 'Loads it', input, readOnly: true }, ({ kind }) => VALUES[kind]);
const loader = role({ name: 'loader', instructions: 'Load.', tools: [load] }, (kind: string) => ask(kind));
const viewer = role({ name: 'viewer', instructions: 'View.' }, (kind: string) => ask(VALUES[kind] as object));

export async function bytesRun(): Promise<string[]> {
  const said: string[] = [];
  for (const kind of Object.keys(VALUES)) {
    said.push(await loader(kind), await viewer(kind), await pipeline([viewer], { goal: 'Sort the post.' })(kind));
  }
  return said;
}

export const bytesScript: ScriptStep = ({ messages }) =>
  messages[0]?.content === 'Load.' && messages.length === 2
    ? callsTool('load', { kind: messages[1]?.content })
    : 'Seen.';
