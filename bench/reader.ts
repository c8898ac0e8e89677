// The time to read hostile replies of 1 MB and of 4 MB. Linear time shows as a ratio near 4.
// npx tsx bench/reader.ts
import { z } from 'zod';
import { contractOf } from '../packages/sdk/src/output/contract.js';

const contract = await contractOf(z.object({ a: z.array(z.int()).optional() }), 'bench');

/** What a reply starts with, and what it then repeats. */
const REPLIES: Record<string, [string, string]> = {
  'open brackets': ['', '['],
  'brackets in prose': ['', '[a {b '],
  'small values': ['', '{} x'],
  'broken values': ['', '{"a":x}\n'],
  'stray quotes': ['{"a":"', '" x'],
  blanks: ['{"a":"x"', ' '],
  'open comments': ['', '{/*'],
  digits: ['[', '1'],
  'reasoning tags': ['', '<think>{}</think>'],
  fences: ['', '```json\n'],
  'one long list': ['So: {a:[', '1,'],
};

async function msFor([start, unit]: [string, string], length: number): Promise<number> {
  const text = `${start}${unit.repeat(length / unit.length)}x`;
  const before = process.cpuUsage();
  await contract.read(text);
  const { user, system } = process.cpuUsage(before);
  return Math.round((user + system) / 1000);
}

const rows: Record<string, object> = {};
for (const [name, reply] of Object.entries(REPLIES)) {
  rows[name] = { '1 MB, CPU ms': await msFor(reply, 1e6), '4 MB, CPU ms': await msFor(reply, 4e6) };
}
console.table(rows);
