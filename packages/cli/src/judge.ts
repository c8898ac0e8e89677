// A model's reading of a run, for faults of meaning that no rule can see.
import { z } from 'zod';
import { ask, role, run, SpancastError, type Usage } from '../../sdk/src/index.js';
import type { Diagnosis, Finding, Run, Step } from '../../traces/src/internal.js';
import { count, dossierOf, noContentIn, plural, resultOf } from '../../traces/src/internal.js';
import { judgeInstructions } from './prompts.js';

interface JudgeOptions {
  readonly model: string | undefined;
  /** The budget, in tokens, for the reading and any retry. */
  readonly tokens: number;
}

export interface Judgement {
  readonly findings: readonly Finding[];
  readonly usage: Usage;
}

const MAX_REPLY_TOKENS = 1000;
/** For the instructions, the schema and the chat template. A budget counts a prompt's bytes, as an upper bound. */
const OVERHEAD_BYTES = 2500;

export async function judge(
  trace: Run,
  { suspects, wrong }: Diagnosis,
  { model, tokens }: JudgeOptions,
): Promise<Judgement> {
  const complaint = wrong ? { complaint: wrong } : {};
  const room = tokens - MAX_REPLY_TOKENS - OVERHEAD_BYTES - Buffer.byteLength(JSON.stringify(complaint));
  const { turns: steps, record, bytes } = dossierOf(trace, suspects, room);
  if (!steps.some((step) => resultOf(step) !== undefined)) {
    throw new SpancastError('NO_CONTENT', `No agent's output is there to read. ${noContentIn(trace)}`);
  }
  if (bytes > room) {
    throw new SpancastError(
      'BUDGET_EXCEEDED',
      `A run of ${plural(steps.length, 'step')} does not fit in ${count(tokens)} tokens. ` +
        `Give --judge-tokens ${tokens - room + bytes} or more.`,
    );
  }
  const instructions = judgeInstructions(wrong);
  const fault = z.object({ step: z.number().int().min(1).max(steps.length), evidence: z.string(), fix: z.string() });
  const read = role({ name: 'judge', instructions, maxTokens: MAX_REPLY_TOKENS }, () =>
    ask({ ...record, ...complaint }, { output: z.object({ faults: z.array(fault).max(3) }) }),
  );
  const { output, usage } = await run(read, { model, budget: { tokens } });
  const findings = output.faults.map(
    ({ step, evidence, fix }): Finding => ({
      kind: 'judged',
      step: steps[step - 1] as Step,
      evidence: `A model's reading: ${evidence}`,
      fix: fix.trim() || 'Read this step with "spancast show --log".',
    }),
  );
  return { findings, usage };
}
