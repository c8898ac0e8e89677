// npm run load -- [--runs 1000000] [--at-once 450] [--seed 1] [--even] [--snapshots folder]
// npm run load -- --without all|guard,guard [--control]
// Soaks Spancast's promises on loopback, and prints the results as Markdown. It exits with 1 if a promise is broken,
// or if a check does not notice that its guard is gone. It needs Linux, and micromamba for Redis.
import { parseArgs } from 'node:util';
import { FAULTS } from './faults.js';
import { ALL_SEATS } from './fleet.js';
import { DEFAULT_SHARES, evenly, KINDS } from './plan.js';
import { report } from './report.js';
import { soak } from './soak.js';
import { guardsNamed, without } from './without.js';

const { values } = parseArgs({
  options: {
    // Jobs, each of which makes one run or more.
    runs: { type: 'string', default: '1000000' },
    'at-once': { type: 'string', default: '450' },
    seed: { type: 'string', default: '1' },
    // As many jobs of each kind as of any other.
    even: { type: 'boolean', default: false },
    // Where to write heap snapshots, to find what grows.
    snapshots: { type: 'string' },
    without: { type: 'string' },
    control: { type: 'boolean', default: false },
  },
});

function whole(name: 'runs' | 'at-once' | 'seed', least: number): number {
  const value = Number(values[name]);
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new Error(`--${name} must be a whole number from ${least}, and is "${values[name]}".`);
}

const [jobs, atOnce, seed] = [whole('runs', 100), whole('at-once', 1), whole('seed', 0)];
const shares = values.even ? evenly(KINDS) : DEFAULT_SHARES;
// So that the servers and the scratch files go too.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

const { markdown, failures } =
  values.without === undefined
    ? report(
        await soak({
          jobs,
          atOnce,
          seed,
          shares,
          faults: FAULTS,
          seats: ALL_SEATS,
          patches: [],
          snapshots: values.snapshots,
          onProgress: console.error,
        }),
      )
    : await without(guardsNamed(values.without), { seed, control: values.control });
console.log(markdown);
for (const failure of failures) console.error(`FAILED ${failure}`);
process.exitCode = failures.length > 0 ? 1 : 0;
