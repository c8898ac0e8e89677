// Times the built command from start to exit. On a busy machine the CPU time says more than the clock.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const BIN = fileURLToPath(new URL('../dist/esm/cli/src/bin.js', import.meta.url));
/** Linux hands a parent's peak down to its child's `maxRSS`, so the child's own is read where it can be. */
const REPORT = `data:text/javascript,${encodeURIComponent(`
  import { existsSync, readFileSync } from 'node:fs';
  process.on('exit', () => {
    const status = existsSync('/proc/self/status') ? readFileSync('/proc/self/status', 'utf8') : '';
    const peakKb = Number(/VmHWM:\\s*(\\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS);
    console.error(JSON.stringify({ ...process.cpuUsage(), peakKb }));
  });`)}`;

export const HEADING = '| command | clock | CPU | peak memory |\n|---|--:|--:|--:|';

/** Prints a row with the medians. */
export function timeCommand(args: string[], store: string, rounds = 5, what = args.join(' ')): void {
  const all = Array.from({ length: rounds }, () => {
    const start = performance.now();
    const options = { env: { SPANCAST_DIR: store }, maxBuffer: 1e9, encoding: 'latin1' } as const;
    const { status, stderr } = spawnSync(process.execPath, ['--import', REPORT, BIN, ...args], options);
    if (status !== 0) throw new Error(`spancast ${args.join(' ')} failed: ${stderr}`);
    const { user, system, peakKb } = JSON.parse(stderr.slice(stderr.lastIndexOf('{')));
    return { clock: (performance.now() - start) / 1000, cpu: (user + system) / 1e6, mb: (peakKb * 1024) / 1e6 };
  });
  const median = (figure: 'clock' | 'cpu' | 'mb'): number =>
    all.map((round) => round[figure]).sort((a, b) => a - b)[rounds >> 1] as number;
  console.log(
    `| ${what} | ${median('clock').toFixed(2)} s | ${median('cpu').toFixed(2)} s | ${median('mb').toFixed(0)} MB |`,
  );
}
