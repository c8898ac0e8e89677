// npm run fuzz -- [target]… [--seconds 30] [--seed N] [--cases N] [--size 100000]
import { mkdtempSync, readdirSync, rmdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { fuzz, TARGETS } from './fuzz.js';

/** On a run of the default size, work that grows with its square takes longer, and work that grows in line does not. */
const SLOW_MS = 3000;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: 'string', default: '30' },
    seed: { type: 'string', default: String(Date.now() % 1e9) },
    size: { type: 'string', default: '100000' },
    cases: { type: 'string', default: 'Infinity' },
  },
});
const plan = {
  seed: Number(values.seed),
  size: Number(values.size),
  cases: Number(values.cases),
  cpuSeconds: Number(values.seconds),
};
if (positionals.some((name) => !TARGETS.includes(name)) || !Object.values(plan).every((value) => value > 0)) {
  throw new Error(`Name any of ${TARGETS.join(', ')}, and give each option a number.`);
}

const keep = mkdtempSync(join(tmpdir(), 'spancast-findings-'));
for (const target of positionals.length > 0 ? positionals : TARGETS) {
  const { cases, refused, cpuMs, findings } = await fuzz(target, { ...plan, slowMs: SLOW_MS, keep });
  const seconds = Math.round(cpuMs / 1000);
  console.log(
    `${target}: ${cases} cases from seed ${plan.seed} in ${seconds} s, ${refused} refused, ${findings.length} findings`,
  );
  // One for each place that fails.
  for (const [, { seed, fault }] of new Map(
    findings.map((one) => [/^ +at .*/m.exec(one.fault)?.[0] ?? one.seed, one]),
  )) {
    console.log(`\nnpm run fuzz -- ${target} --seed ${seed} --size ${plan.size} --cases 1\n${fault}\n`);
  }
}
if (readdirSync(keep).length === 0) rmdirSync(keep);
else {
  console.log(`The inputs are in ${keep}.`);
  process.exitCode = 1;
}
