// npm run bench -- [--rounds 5] [--warm-up 12] [--turn 50] [--allowance 30] [--only floor,spancast] [--jobs call,heap]
// See `Pace` for the three after the rounds. The tables go to stdout, and each figure to stderr as it is taken.
import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { node24 } from '../../test/support/servers/node24.js';
import { type Figure, runHeat } from './heat.js';
import { CONTESTANTS, type Installed, install } from './install.js';
import { CLIENT_HEATS, SDK_HEATS, SDKS } from './plan.js';
import { figuresTable, type Samples, shown, targetsTable } from './tables.js';

const { values } = parseArgs({
  options: {
    rounds: { type: 'string', default: '5' },
    'warm-up': { type: 'string', default: '12' },
    turn: { type: 'string', default: '50' },
    allowance: { type: 'string', default: '30' },
    only: { type: 'string' },
    jobs: { type: 'string' },
  },
});

function amount(option: 'rounds' | 'warm-up' | 'turn' | 'allowance'): number {
  const value = Number(values[option]);
  if (value > 0) return value;
  throw new Error(`--${option} takes a number above 0.`);
}

const rounds = amount('rounds');
const pace = { warmUpS: amount('warm-up'), turnMs: amount('turn'), allowanceS: amount('allowance') };
const HEATS = [...SDK_HEATS, ...CLIENT_HEATS];
const names = values.only?.split(',') ?? Object.keys(CONTESTANTS);
const ids = HEATS.flatMap(({ rows }) => rows.map(({ id }) => id));
const jobs = values.jobs?.split(',') ?? ids;
if (names.some((name) => !(name in CONTESTANTS)) || jobs.some((job) => !ids.includes(job))) {
  throw new Error(`Choose --only from ${Object.keys(CONTESTANTS)}, and --jobs from ${ids}.`);
}

const nodeBin = await node24();
const node = join(nodeBin, 'node');
const installed = new Map<string, Installed>();
for (const name of names) installed.set(name, await install(name, nodeBin));

const samples: Samples = new Map();
for (let round = 1; round <= rounds; round++) {
  for (const { rows, turns = 1, starts = 1 } of HEATS) {
    const entries = rows.flatMap(({ id, job = id, mode = 'traced', who = SDKS }) =>
      names
        .filter((name) => jobs.includes(id) && who.includes(name))
        .map((name) => ({
          key: `${id} ${name}`,
          folder: `${installed.get(name)?.folder}`,
          args: [job, job === 'import' ? `${CONTESTANTS[name]?.entry}` : mode],
        })),
    );
    for (let start = 0; start < starts; start++) {
      const figures = await runHeat(node, entries, turns, pace);
      for (const [index, { key }] of entries.entries()) {
        samples.set(key, [...(samples.get(key) ?? []), figures[index] as Figure]);
        console.error(`round ${round} ${key} ${shown(figures[index])}`);
      }
    }
  }
}

for (const [name, { megabytes }] of installed) if (SDKS.includes(name)) samples.set(`installed ${name}`, [megabytes]);
const sdkRows = [...SDK_HEATS.flatMap(({ rows }) => rows), { id: 'installed', label: 'installed, MB' }];
const clientRows = CLIENT_HEATS.flatMap(({ rows }) => rows);

const machine = `Node ${execFileSync(node, ['--version']).toString().trim()}, ${cpus().length} × ${cpus()[0]?.model}`;
const options = `--rounds ${rounds} --warm-up ${pace.warmUpS} --turn ${pace.turnMs} --allowance ${pace.allowanceS}`;
const tables = [figuresTable(sdkRows, samples), figuresTable(clientRows, samples), targetsTable(samples)];
console.log([`${machine}, ${options}`, ...tables].filter(Boolean).join('\n\n'));
