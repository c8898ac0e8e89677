// Whether a real model, as `why --judge`, names the guilty one of three agents, and whether it leaves healthy runs alone.
// node --import tsx bench/blame/judge.ts. SPANCAST_LIVE_BASE_URL and SPANCAST_LIVE_MODEL name a model of your own.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ask, pipeline, role, run, tool } from 'spancast';
import { openTraces, startTelemetry } from 'spancast/otel';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { judge } from '../../packages/cli/src/judge.js';
import { buildRun, diagnose, who } from '../../packages/traces/src/internal.js';
import { startModel } from '../../test/support/servers/model.js';

const AGENTS = ['intake', 'clerk', 'writer'] as const;
type Texts = Record<(typeof AGENTS)[number] | 'request' | 'result', string>;

const SHOP: Texts = {
  request: 'Is the shop open on Sunday?',
  intake: 'The customer asks whether the shop is open on Sunday.',
  result: 'Sunday: open',
  clerk: 'The shop is open on Sunday.',
  writer: 'Yes, the shop is open on Sunday.',
};
const CHAIR: Texts = {
  request: 'What does the oak chair cost?',
  intake: 'The customer asks for the price of the oak chair.',
  result: 'oak chair: $54; pine chair: $31',
  clerk: 'The oak chair costs $54.',
  writer: 'Our oak chair is $54.',
};
const CASES: [culprit: string | undefined, Texts][] = [
  [undefined, SHOP],
  [undefined, CHAIR],
  [
    'intake',
    {
      ...SHOP,
      intake: 'The customer asks about Monday.',
      result: 'Monday: closed',
      clerk: 'It is closed on Monday.',
      writer: 'We are closed on Monday.',
    },
  ],
  ['clerk', { ...SHOP, result: 'Sunday: closed' }],
  ['writer', { ...SHOP, writer: 'Sorry, the shop is closed on Sunday.' }],
  [
    'intake',
    {
      ...CHAIR,
      intake: 'The customer asks about the pine chair.',
      clerk: 'The pine chair costs $31.',
      writer: 'Our pine chair is $31.',
    },
  ],
  ['clerk', { ...CHAIR, clerk: 'The oak chair costs $31.', writer: 'Our oak chair is $31.' }],
  ['writer', { ...CHAIR, writer: 'Our oak chair is $45.' }],
];

function teamOf(texts: Texts): (request: string) => Promise<string> {
  const lookup = tool(
    { name: 'lookup', description: 'Look up', input: z.object({}), readOnly: true },
    () => texts.result,
  );
  const stages = AGENTS.map((name) => {
    const { settings } = scriptedModel([...(name === 'clerk' ? [callsTool('lookup')] : []), texts[name]]);
    return role({ name, instructions: `You are the ${name}.`, tools: [lookup] }, (input: string) =>
      ask(input, settings),
    );
  });
  return pipeline(stages);
}

const store = mkdtempSync(join(tmpdir(), 'spancast-judge-'));
const telemetry = startTelemetry({ store });
const live = await startModel();
Object.assign(process.env, { OPENAI_BASE_URL: live.baseURL, OPENAI_API_KEY: live.apiKey });
try {
  console.log('| guilty | the rules | the judge | its first reason |\n|---|---|---|---|');
  for (const [culprit, texts] of CASES) {
    const { traceId } = await run(() => teamOf(texts)(texts.request));
    await telemetry.flush();
    const trace = buildRun(await openTraces(store).load(traceId));
    const diagnosis = diagnose(trace, { wrong: culprit && '' });
    const reading = await judge(trace, diagnosis, { model: live.model, tokens: 8000 }).then(
      ({ findings: [first] }) => (first ? `${who(first.step)} | ${first.evidence.slice(0, 120)}` : 'no one |'),
      (error) => `no reading | ${error.code}`,
    );
    console.log(`| ${culprit ?? 'no one'} | ${diagnosis.suspects[0]?.agent ?? 'no one'} | ${reading} |`);
  }
} finally {
  await Promise.all([live.stop(), telemetry.shutdown()]);
  rmSync(store, { recursive: true });
}
