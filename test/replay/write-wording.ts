// Records each run of wording-runs.ts that has no sample yet. A sample that exists is never written again.
// npm run build && node --import tsx test/replay/write-wording.ts
import { existsSync, writeFileSync } from 'node:fs';
import { record } from './support.js';
import { OPTIONS, sampleOf, WORDING_RUNS } from './wording-runs.js';

for (const [name, work] of Object.entries(WORDING_RUNS)) {
  if (existsSync(sampleOf(name))) continue;
  const { error, recording } = await record(work, OPTIONS);
  if (error) throw error;
  const { calls, ...run } = recording;
  const lines = calls.map((call) => JSON.stringify(call)).join(',\n');
  writeFileSync(sampleOf(name), `${JSON.stringify(run).slice(0, -1)},"calls":[\n${lines}\n]}\n`);
}
