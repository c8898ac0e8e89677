import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after } from 'node:test';
import { fileURLToPath } from 'node:url';
import { type AskOptions, ask, currentRun, type RunOptions, reviewed, role, run, tool } from 'spancast';
import { openTraces, startTelemetry, type TelemetryOptions, type TraceSpan } from 'spancast/otel';
import { callsTool, fails, type ScriptStep, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { buildRun, type Run } from '../../packages/traces/src/analysis/run.js';
import { toOtlp } from '../../packages/traces/src/read/to-otlp.js';

export const BIN = fileURLToPath(new URL('../../dist/esm/cli/src/bin.js', import.meta.url));
export const Verdict = z.object({ passed: z.boolean(), comment: z.string().nullish() });

/** What a model could write to attack a page, a terminal or a spreadsheet. */
export const HOSTILE = `</script><img src=x onerror="document.title='pwned'"><!--\x1b[2J\x1b]0;pwned\x07\x9b31m\u202e\rend`;

/** A role on its own script. The last step answers every further request. */
export function agent<Output = string>(name: string, script: ScriptStep[], options: AskOptions<Output> = {}) {
  let next = 0;
  const { settings } = scriptedModel((request) => {
    const step = script[Math.min(next++, script.length - 1)] as ScriptStep;
    return typeof step === 'function' ? step(request) : step;
  });
  const search = tool(
    { name: 'search', description: 'Search', input: z.object({ q: z.string() }), readOnly: true },
    ({ q }) => {
      if (q === 'broken') throw new Error('The index is locked.');
      return [`About ${q}`];
    },
  );
  return role({ name, instructions: `You are the ${name}.`, tools: [search] }, (input: unknown) =>
    ask(input as string, { ...settings, ...options }),
  );
}

export const critic = (...verdicts: (string | true)[]) =>
  agent(
    'critic',
    verdicts.map((comment) => says(comment === true ? { passed: true } : { passed: false, comment })),
    { output: Verdict },
  );

/** A retry, a tool call, a rejection and a rework: 5 calls, 500 tokens in and 50 out. */
export function desk(answer = 'Tides follow the moon, twice a day.') {
  const usage = { inputTokens: 100, outputTokens: 10 };
  const script = [
    fails(503),
    { ...callsTool('search', { q: 'tides' }), usage },
    says('Tides follow the moon.', { usage }),
  ];
  const verdicts = [{ passed: false, comment: 'Say how often.' }, { passed: true }].map((one) => says(one, { usage }));
  return reviewed({
    worker: agent('writer', [...script, says(answer, { usage })]),
    reviewer: agent('critic', verdicts, { output: Verdict }),
  });
}

export interface Result {
  code: number;
  stdout: string;
  stderr: string;
}

/** A folder with a store that this process's runs go to, and the command to read it. */
export function workspace(options: TelemetryOptions = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'spancast-cli-'));
  const store = join(dir, '.spancast');
  const telemetry = startTelemetry({ serviceName: 'test', store, ...options });
  after(async () => {
    await telemetry.shutdown();
    rmSync(dir, { recursive: true, force: true });
  });

  /** Gives the trace's id, whether the run succeeds or fails. */
  async function record(work: () => unknown, runOptions: RunOptions = {}): Promise<string> {
    let traceId = '';
    const start = () => {
      traceId = currentRun()?.traceId ?? '';
      return work();
    };
    await run(start, { retry: { attempts: 3, baseDelayMs: 1 }, ...runOptions }).catch((error) => {
      if (!traceId || error?.name === 'ConfigError') throw error;
    });
    await telemetry.flush();
    return traceId;
  }

  const spansOf = async (traceId: string) => (await openTraces(store).load(traceId)).spans;

  function spancast(args: string[], env: Record<string, string> = {}): Promise<Result> {
    const options = { cwd: dir, env: { PATH: process.env.PATH, TZ: 'UTC', ...env }, maxBuffer: 1e8 };
    return new Promise((resolve) => {
      execFile(process.execPath, [BIN, ...args], options, (error, stdout, stderr) =>
        resolve({ code: Number(error?.code ?? 0), stdout, stderr }),
      );
    });
  }

  return {
    dir,
    store,
    record,
    spancast,
    json: async (...args: string[]) => JSON.parse((await spancast([...args, '--json'])).stdout),
    spansOf,
    runOf: async (work: () => unknown, runOptions?: RunOptions): Promise<Run> =>
      runOfSpans(await spansOf(await record(work, runOptions))),
    save(name: string, spans: TraceSpan[]): string {
      writeFileSync(join(dir, name), toOtlp(spans));
      return join(dir, name);
    },
  };
}

export const idOf = (number: number): string => number.toString(16).padStart(16, '0');

/** A span as another SDK, or a damaged file, might give it. */
export function span(id: number, parent: number | undefined, name: string, more: Partial<TraceSpan> = {}): TraceSpan {
  return {
    ...{ traceId: 'ab'.repeat(16), spanId: idOf(id), parentId: parent === undefined ? undefined : idOf(parent), name },
    ...{ spanKind: 'internal', startMs: 1000 + id, endMs: 2000, attributes: {}, events: [], links: [] },
    ...{ status: { code: 'unset' }, service: 'other', resource: { 'service.name': 'other' }, scope: { name: 'other' } },
    ...more,
  };
}

export const runOfSpans = (spans: TraceSpan[]): Run => buildRun({ traceId: 'ab'.repeat(16), spans, warnings: [] });

/** The tree that `show` printed, without its heading and its figures. */
export function treeOf(stdout: string): string {
  const [, , , header = '', ...rows] = stdout.trimEnd().split('\n');
  return rows.map((row) => row.slice(header.indexOf('step'))).join('\n');
}
