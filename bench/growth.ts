// What the store takes of the disk as a conversation or a tool loop grows. Each reply or result has about 1,600 characters.
// node --import tsx bench/growth.ts
import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ask, type RunOptions, role, run, tool } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { callsTool, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { seeded } from './random.js';

const random = seeded(1);
const prose = (words: number): string =>
  Array.from({ length: words }, () => random().toString(36).slice(2, 9)).join(' ');

async function conversation(turns: number): Promise<void> {
  const { settings } = scriptedModel(() => prose(200));
  const helper = role({ name: 'helper', instructions: 'You help.' }, (text: string) => ask(text));
  let history: NonNullable<RunOptions['history']> = [];
  for (let turn = 0; turn < turns; turn++) {
    const { messages } = await run(() => helper(prose(20)), { history, ...settings });
    history = [...history, ...messages];
  }
}

async function toolLoop(steps: number): Promise<void> {
  let page = 0;
  const { settings } = scriptedModel(() => (++page <= steps ? callsTool('read', { page }) : 'Done'));
  const read = tool(
    { name: 'read', description: 'Reads.', input: z.object({ page: z.number() }), readOnly: true },
    () => prose(200),
  );
  const reader = role({ name: 'reader', instructions: 'You read.', tools: [read] }, () =>
    ask('Read it all.', { maxSteps: 999 }),
  );
  await run(() => reader(), settings);
}

for (const work of [conversation, toolLoop]) {
  for (const steps of [50, 100, 200]) {
    const store = mkdtempSync(join(tmpdir(), 'spancast-bench-'));
    const telemetry = startTelemetry({ store });
    await work(steps);
    await telemetry.shutdown();
    const blocks = readdirSync(store, { recursive: true }).map((name) => statSync(join(store, String(name))).blocks);
    console.log(`${work.name} of ${steps}: ${((blocks.reduce((a, b) => a + b) * 512) / 1e6).toFixed(1)} MB`);
    rmSync(store, { recursive: true });
  }
}
