// When a team is worth it. The figures are in docs/evidence.md.
// node --import tsx bench/teams.ts [chains] [tokens] [scale] [live]
import { chains } from './teams/chains.js';
import { live } from './teams/live.js';
import { scale } from './teams/scale.js';
import { tokens } from './teams/tokens.js';

const PARTS = new Map(Object.entries({ chains, tokens, scale, live }));
const chosen = process.argv.length > 2 ? process.argv.slice(2) : [...PARTS.keys()];
const unknown = chosen.find((name) => !PARTS.has(name));
if (unknown) throw new Error(`There is no part "${unknown}". Choose from: ${[...PARTS.keys()].join(', ')}.`);

for (const name of chosen) {
  console.log(`\n## ${name}`);
  await PARTS.get(name)?.();
}
