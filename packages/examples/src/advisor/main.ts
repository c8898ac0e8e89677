// npm start -- "a question of your own"
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { type RunEvent, run } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { chooseModel } from '../choose-model.js';
import { offlineModel } from './offline-model.js';
import { advise } from './team.js';

const EXAMPLE =
  'I need a light laptop under $1,200 and noise-cancelling headphones. Can I return them if I change my mind?';
const OFFLINE = `offline. These are a few rules for English questions, not an LLM.
          For a real model, set OPENAI_API_KEY, DEEPSEEK_API_KEY or OPENAI_BASE_URL (SPANCAST_MODEL names the model).`;

// A model's words must not steer the terminal.
const printable = (text: string): string => text.replace(/[^\P{Cc}\n\t]/gu, '');

function progressOf(event: RunEvent): string | undefined {
  if (event.type === 'tool' && event.status === 'started') return `${event.agent} calls ${event.name}`;
  if (event.type !== 'step' || event.status !== 'ok') return undefined;
  if (event.kind === 'decision')
    return event.choice === 'finish' ? 'supervisor has enough' : `supervisor sends ${event.choice}`;
  if (event.kind === 'agent' && event.name === 'writer') return 'writer has an answer';
  if (event.kind === 'review' && event.name === 'research')
    return event.passed ? 'reviewer passes it' : 'reviewer sends it back';
  return undefined;
}

function showTrace(traceId: string): void {
  const require = createRequire(import.meta.url);
  const manifest = require.resolve('spancast/package.json');
  spawnSync(process.execPath, [join(dirname(manifest), require(manifest).bin.spancast), 'show', traceId], {
    stdio: 'inherit',
  });
  console.log('\nFor its prompts, replies and timeline in the browser: npx spancast studio');
}

async function main(question: string): Promise<void> {
  const model = await chooseModel();
  console.log(`Model:    ${model?.label ?? OFFLINE}\nQuestion: ${printable(question)}\n`);

  const telemetry = startTelemetry({ serviceName: 'advisor', store: true });
  const stream = run.stream(() => advise(question), {
    name: 'advisor',
    budget: { tokens: 200_000 },
    ...(model?.settings ?? { client: offlineModel().client, model: 'offline-rules' }),
  });
  try {
    for await (const event of stream) {
      const line = progressOf(event);
      if (line) console.log(`  · ${line}`);
    }
    const { output, degraded } = await stream.result;
    console.log(`\nAnswer${degraded ? ' (degraded: it did not pass in full)' : ''}:\n${printable(output)}`);
  } catch (error) {
    console.error(`\nThe run failed: ${printable(String(error))}`);
    process.exitCode = 1;
  }
  await telemetry.shutdown();
  console.log(`\nTrace id: ${stream.traceId}\n`);
  showTrace(stream.traceId);
}

main(process.argv.slice(2).join(' ').trim() || EXAMPLE).catch((error) => {
  console.error(String(error));
  process.exitCode = 1;
});
