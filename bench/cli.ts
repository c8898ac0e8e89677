// The built command's time from start to exit, on a store of 10,000 runs and on one run of 20,000 spans.
// npm run build && node --import tsx bench/cli.ts [FOLDER to keep the store in]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ask, each, role, run } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { scriptedModel } from 'spancast/testing';
import { HEADING, timeCommand } from './command.js';

const RUNS = 10_000;
/** A message, an agent and a call for each, and two spans around them all. */
const ITEMS = 6666;
const GOAL = 'File each of the claims under its policy, and note those above 500 euros.';

const kept = process.argv[2];
const dir = kept ?? mkdtempSync(join(tmpdir(), 'spancast-bench-'));
const telemetry = startTelemetry({ store: dir });
const { settings } = scriptedModel(
  ({ messages }) => `Filed under its policy: ${String(messages.at(-1)?.content).slice(-120)}`,
);
const clerk = role({ name: 'clerk', instructions: 'You file insurance claims.' }, (claim: string) => ask(claim));
const claim = (number: number): string =>
  `Claim ${number}: a burst pipe soaked the kitchen floor, and the repair cost 420 euros.`;
const claims = Array.from({ length: ITEMS }, (_, number) => claim(number));
const { traceId: large } = await run(() => each(clerk, { concurrency: 16 })(claims), { goal: GOAL, ...settings });
for (let number = 1; number < RUNS; number++) await run(() => clerk(claim(number)), settings);
await telemetry.shutdown();

const time = (what: string, ...args: string[]): void => timeCommand(args, dir, 5, what);

console.log(HEADING);
time('--version', '--version');
time(`list, ${RUNS} runs`, 'list');
time(`list --all, ${RUNS} runs`, 'list', '--all');
time(`cost, ${RUNS} runs`, 'cost');
for (const command of [['show'], ['why'], ['diff', large], ['view', '-o', '-']]) {
  time(`${command[0]}, ${ITEMS * 3 + 2} spans`, ...command, large);
}
if (!kept) rmSync(dir, { recursive: true });
