// npm run bench -- [--rounds 5] [--only floor,spancast] [--jobs call,heap]
import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { node24 } from '../../test/support/servers/node24.js';
import { type Figure, runHeat } from './heat.js';
import { CONTESTANTS, type Installed, install } from './install.js';
import { HEATS, TARGETS, type Target } from './plan.js';

const { values } = parseArgs({
  options: { rounds: { type: 'string', default: '5' }, only: { type: 'string' }, jobs: { type: 'string' } },
});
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

/** By row and contestant. Figures at one index of a heat's lists were taken side by side. */
const samples = new Map<string, Figure[]>();
for (let round = 1; round <= Number(values.rounds); round++) {
  for (const { rows, turns = 1, starts = 1 } of HEATS) {
    const entries = rows.flatMap(({ id, job = id, mode = 'traced', who = names }) =>
      names
        .filter((name) => jobs.includes(id) && who.includes(name))
        .map((name) => ({
          key: `${id} ${name}`,
          folder: `${installed.get(name)?.folder}`,
          args: [job, job === 'import' ? `${CONTESTANTS[name]?.entry}` : mode],
        })),
    );
    for (let start = 0; start < starts; start++) {
      const figures = await runHeat(node, entries, turns);
      for (const [index, { key }] of entries.entries()) {
        samples.set(key, [...(samples.get(key) ?? []), figures[index] as Figure]);
        console.error(`round ${round} ${key} ${shown(figures[index])}`);
      }
    }
  }
}

function shown(value: Figure | undefined): string {
  return value?.toLocaleString('en', { maximumSignificantDigits: 3 }) ?? '';
}

function median<T extends Figure>(list: readonly T[] = []): T | undefined {
  return list.toSorted((a, b) => Number(a) - Number(b))[Math.floor(list.length / 2)];
}

/** Empty unless all that the target needs was measured. */
function ratiosOf({ row, against }: Target): number[] {
  const ours = (samples.get(`${row} spancast`) ?? []).map(Number);
  if (typeof against === 'number') return ours.map((value) => value / against);
  const others = against.who.map((name) => samples.get(`${against.row ?? row} ${name}`));
  if (others.includes(undefined)) return [];
  return ours.map((value, index) => value / Math.min(...others.map((list) => Number(list?.[index]))));
}

const print = (...cells: (string | undefined)[]): void => console.log(`| ${cells.join(' | ')} |`);

console.log(`Node ${execFileSync(node, ['--version']).toString().trim()}, ${cpus().length} × ${cpus()[0]?.model}\n`);
print('', ...names.map((name) => CONTESTANTS[name]?.label));
print('---', ...names.map(() => '--:'));
for (const { id, label } of HEATS.flatMap(({ rows }) => rows)) {
  if (jobs.includes(id)) print(label, ...names.map((name) => shown(median(samples.get(`${id} ${name}`)))));
}
print('installed, MB', ...names.map((name) => shown(installed.get(name)?.megabytes)));

console.log();
print('', 'at most', 'median', 'range', '');
print('---', '--:', '--:', '--:', '---');
for (const target of TARGETS) {
  const ratios = ratiosOf(target);
  const middle = median(ratios);
  if (middle === undefined) continue;
  const range = `${shown(Math.min(...ratios))} to ${shown(Math.max(...ratios))}`;
  print(target.label, shown(target.atMost), shown(middle), range, middle <= target.atMost ? 'met' : 'missed');
}
