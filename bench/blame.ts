// How often `spancast why` names the agent that was given a fault, and how often it suspects a healthy run.
// node --import tsx bench/blame.ts [--development] [--misses] [--keep FOLDER]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { openTraces, startTelemetry } from 'spancast/otel';
import { blame } from '../packages/traces/src/analysis/blame/index.js';
import { buildRun } from '../packages/traces/src/analysis/run.js';
import { FAULTS, type Fault } from './blame/cast.js';
import { DEVELOPMENT } from './blame/development.js';
import { HELD_OUT } from './blame/held-out.js';
import { HABITATS, runTrial, TOPOLOGIES, type Topology, type Trial } from './blame/trial.js';

const RUNS_PER_FAULT = 20;
const HEALTHY_RUNS = 200;

const { values: options } = parseArgs({
  options: { development: { type: 'boolean' }, misses: { type: 'boolean' }, keep: { type: 'string' } },
});
const scenarios = options.development ? DEVELOPMENT : HELD_OUT;
let seed = options.development ? 1 : 4_000_001;

/** The topologies take turns. A seed whose fault had no effect is passed over, before any blame is laid. */
async function trialsOf(count: number, fault?: Fault): Promise<Trial[]> {
  const topologies = (fault && HABITATS[fault]) || TOPOLOGIES;
  const trials: Trial[] = [];
  for (let turn = 0; trials.length < count; turn++) {
    const trial = await runTrial(scenarios, seed++, topologies[turn % topologies.length] as Topology, fault);
    if (trial) trials.push(trial);
  }
  return trials;
}

const dir = options.keep ?? mkdtempSync(join(tmpdir(), 'spancast-blame-'));
const telemetry = startTelemetry({ store: dir });
const trials = await trialsOf(HEALTHY_RUNS);
for (const fault of FAULTS) trials.push(...(await trialsOf(RUNS_PER_FAULT, fault)));
await telemetry.shutdown();

const store = openTraces(dir);
const results = await Promise.all(
  trials.map(async (trial) => {
    const run = buildRun(await store.load(trial.traceId));
    const agents = run.steps.filter(({ kind }) => kind === 'agent').sort((a, b) => a.span.startMs - b.span.startMs);
    const [top] = blame(run);
    return { ...trial, top, why: top?.agent, first: agents[0]?.actor?.agent, last: agents.at(-1)?.actor?.agent };
  }),
);
if (!options.keep) rmSync(dir, { recursive: true });

const faulty = results.filter(({ fault }) => fault);
function row(title: string, some: typeof results): string {
  const right = (guess: 'why' | 'first' | 'last'): string =>
    `${((100 * some.filter((one) => one[guess] === one.culprit).length) / some.length).toFixed(some === faulty ? 1 : 0)}%`;
  return `| ${[title, some.length, right('why'), right('first'), right('last')].join(' | ')} |`;
}
const header = (title: string): string =>
  `\n| ${title} | runs | \`why\` | first agent | last agent |\n|---|--:|--:|--:|--:|`;

console.log(header('planted fault'));
for (const kind of FAULTS)
  console.log(
    row(
      kind,
      faulty.filter(({ fault }) => fault === kind),
    ),
  );
console.log(row('**all**', faulty));
console.log(header('topology'));
for (const name of TOPOLOGIES)
  console.log(
    row(
      name,
      faulty.filter(({ topology }) => topology === name),
    ),
  );
const wrong = results.filter(({ why, culprit }) => why !== culprit);
const missed = wrong.filter(({ fault }) => fault);
console.log(
  `\nOf ${missed.length} misses, ${missed.filter(({ top }) => top).length} name another agent, and the rest no one.`,
);
console.log(`Healthy runs with a suspect: ${wrong.length - missed.length} of ${HEALTHY_RUNS}.`);
for (const { seed, topology, fault = 'healthy', culprit, traceId, top } of options.misses ? wrong : []) {
  console.log(
    `${traceId.slice(0, 8)} seed ${seed}, ${topology}, ${fault} in ${culprit}: ${top?.evidence ?? 'no suspect'}`,
  );
}
