// npm run bench -- [--rounds 3] [--only floor,spancast] [--jobs call,heap]
import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { node24 } from '../../test/support/servers/node24.js';
import { CONTESTANTS, install } from './install.js';

interface Row {
  readonly id: string;
  readonly label: string;
  readonly job: string;
  readonly mode?: string;
  /** Default: all contestants. */
  readonly who?: readonly string[];
}

const OURS = ['spancast'];
const WITH_FLOOR = ['floor', 'spancast'];
const ROWS: readonly Row[] = [
  { id: 'call', label: 'structured call, µs', job: 'call' },
  { id: 'budget', label: 'the same with a budget, µs', job: 'call', mode: 'budget', who: OURS },
  { id: 'store', label: 'the same with the local store and content, µs', job: 'call', mode: 'store', who: OURS },
  { id: 'pipeline', label: 'three stages, µs', job: 'pipeline' },
  { id: 'fanOut', label: 'fan-out of 1,000, ms', job: 'fanOut' },
  { id: 'growth', label: 'fan-out of 10,000, as a multiple of that', job: 'growth', who: WITH_FLOOR },
  { id: 'method', label: 'traced method that does nothing, µs', job: 'method', who: WITH_FLOOR },
  { id: 'untraced', label: 'the same with no provider, µs', job: 'method', mode: 'untraced', who: OURS },
  { id: 'heap', label: 'heap of 1,000 waiting runs, MB', job: 'heap' },
  { id: 'graph', label: 'graph whose critical path is 300 ms, ms', job: 'graph' },
  { id: 'import', label: 'import, ms', job: 'import' },
  { id: 'fenced', label: 'JSON in a code fence', job: 'fenced' },
  { id: 'reasoning', label: 'JSON after reasoning tags', job: 'reasoning' },
  { id: 'invalid', label: 'a reply that fails the schema', job: 'invalid' },
];

// The workers inherit nothing, and every SDK's own reporting is off.
const ENV = {
  NODE_ENV: 'production',
  DO_NOT_TRACK: '1',
  MASTRA_TELEMETRY_DISABLED: '1',
  MASTRA_OFFLINE: '1',
  MASTRA_AUTO_REFRESH_PROVIDERS: 'false',
  MASTRA_AUTO_REFRESH_PRICING: 'false',
  LANGSMITH_TRACING: 'false',
};

const { values } = parseArgs({
  options: { rounds: { type: 'string', default: '3' }, only: { type: 'string' }, jobs: { type: 'string' } },
});
const names = values.only?.split(',') ?? Object.keys(CONTESTANTS);
const rows = ROWS.filter(({ id }) => values.jobs?.split(',').includes(id) ?? true);
const unknown = names.find((name) => !(name in CONTESTANTS));
if (unknown || rows.length === 0) {
  throw new Error(`Choose --only from ${Object.keys(CONTESTANTS)}, and --jobs from ${ROWS.map(({ id }) => id)}.`);
}

const nodeBin = await node24();
const node = join(nodeBin, 'node');
const installed = new Map<string, Awaited<ReturnType<typeof install>>>();
for (const name of names) installed.set(name, await install(name, nodeBin));

// Contestants take turns within each round, so that a busy spell on the machine falls on all alike.
const samples = new Map<string, number[]>();
for (let round = 1; round <= Number(values.rounds); round++) {
  for (const { id, job, mode = 'traced', who = names } of rows) {
    for (const name of names.filter((candidate) => who.includes(candidate))) {
      const args = ['--expose-gc', 'main.mjs', job, job === 'import' ? `${CONTESTANTS[name]?.entry}` : mode];
      const printed = execFileSync(node, args, { cwd: installed.get(name)?.folder, env: ENV, timeout: 600_000 });
      const result = printed.toString().trim().split('\n').at(-1) ?? '';
      console.error(`round ${round} ${id} ${name} ${result}`);
      samples.set(`${id} ${name}`, [...(samples.get(`${id} ${name}`) ?? []), JSON.parse(result).value]);
    }
  }
}

const figure = (value: number | undefined): string =>
  value?.toLocaleString('en', { maximumSignificantDigits: 3 }) ?? '';
const median = (list: number[] = []): number | undefined => list.toSorted((a, b) => a - b)[Math.floor(list.length / 2)];
const line = (label: string, cell: (name: string) => string | undefined): string =>
  `| ${[label, ...names.map(cell)].join(' | ')} |`;

console.log(`Node ${execFileSync(node, ['--version']).toString().trim()}, ${cpus().length} × ${cpus()[0]?.model}\n`);
console.log(line('', (name) => CONTESTANTS[name]?.label));
console.log(line('---', () => '--:'));
for (const { id, label } of rows) console.log(line(label, (name) => figure(median(samples.get(`${id} ${name}`)))));
console.log(line('installed, MB', (name) => figure(installed.get(name)?.megabytes)));
