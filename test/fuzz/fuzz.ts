// Runs a target's cases in a child process with a small heap, so that a hang or a blow-up is a finding like any other.
import { type ChildProcess, fork } from 'node:child_process';
import { mkdtempSync, renameSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compile } from '../../scripts/compile.mjs';
import type { Answer, Job } from './child.js';

export const TARGETS = ['replies', 'wires', 'recordings', 'traces', 'messages', 'cases'];

const HEAP_MB = 384;
const DEADLINE_MS = 30_000;

export interface Plan {
  /** Of the first case. Each next one has the next number. */
  readonly seed: number;
  /** The length of a long run of characters. */
  readonly size: number;
  /** It stops at whichever of the two comes first. */
  readonly cases?: number;
  readonly cpuSeconds?: number;
  /** A case that takes more CPU is a finding. */
  readonly slowMs?: number;
  /** A folder for the findings' inputs. */
  readonly keep?: string;
}

export interface Tally {
  cases: number;
  refused: number;
  cpuMs: number;
  readonly findings: { seed: number; fault: string }[];
}

let program: Promise<string[]> | undefined;

function answerOf(child: ChildProcess, job: Job): Promise<Answer> {
  return new Promise((resolve) => {
    let errors = '';
    const hear = (text: Buffer): void => {
      errors = (errors + text).slice(-5000);
    };
    const died = (): void => settle({ cpuMs: 0, fault: `It ${child.killed ? 'hung' : 'crashed'}.\n${errors}` });
    // The clean job loads the target and reads every sample.
    const timer = setTimeout(() => child.kill('SIGKILL'), job.clean ? 4 * DEADLINE_MS : DEADLINE_MS);
    function settle(answer: Answer): void {
      clearTimeout(timer);
      child.off('close', died).off('message', settle).stderr?.off('data', hear);
      resolve(answer);
    }
    child.on('close', died).on('message', settle).stderr?.on('data', hear);
    child.send(job);
  });
}

export async function fuzz(target: string, plan: Plan): Promise<Tally> {
  const { size, cases = Infinity, cpuSeconds = Infinity, slowMs = Infinity, keep } = plan;
  program ??= compile(['test/fuzz/child.ts']);
  const [script] = await program;
  const folder = mkdtempSync(join(tmpdir(), 'spancast-fuzz-'));
  const job = { target, size, file: join(folder, 'input') };
  const tally: Tally = { cases: 0, refused: 0, cpuMs: 0, findings: [] };
  let child: ChildProcess | undefined;
  try {
    for (let { seed } = plan; tally.cases < cases && tally.cpuMs < cpuSeconds * 1000; seed++) {
      if (!child?.connected) {
        const execArgv = [`--max-old-space-size=${HEAP_MB}`, '--enable-source-maps'];
        child = fork(script, { execArgv, env: { FUZZ_DIR: folder }, stdio: ['ignore', 'ignore', 'pipe', 'ipc'] });
        const { fault } = await answerOf(child, { ...job, seed, clean: true });
        if (fault) throw new Error(`A clean sample of "${target}" is not read: ${fault}`);
      }
      const { cpuMs, refused, ...answer } = await answerOf(child, { ...job, seed });
      tally.cases++;
      tally.refused += Number(refused ?? false);
      tally.cpuMs += cpuMs;
      const fault = answer.fault ?? (cpuMs > slowMs && `It took ${Math.round(cpuMs)} ms of CPU.`);
      if (!fault) continue;
      tally.findings.push({ seed, fault });
      if (keep) renameSync(job.file, join(keep, `${target}-${seed}`));
    }
    return tally;
  } finally {
    child?.kill();
    rmSync(folder, { recursive: true, force: true });
  }
}
