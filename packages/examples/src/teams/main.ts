// npx tsx packages/examples/src/teams/main.ts <example> ["an input of your own"]
import { run } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { chooseModel } from '../choose-model.js';
import { EXAMPLES } from './examples.js';

// A model's words must not steer the terminal.
const print = (text: string): void => console.log(text.replace(/[^\P{Cc}\n\t]/gu, ''));

async function main([name = '', ...words]: readonly string[]): Promise<void> {
  const example = EXAMPLES.get(name);
  if (!example) throw new Error(`Name an example: ${[...EXAMPLES.keys()].join(', ')}.`);
  const model = await chooseModel();
  if (!model) throw new Error('This example needs a model. Set OPENAI_API_KEY, DEEPSEEK_API_KEY or OPENAI_BASE_URL.');
  const input = words.join(' ').trim() || example.input;
  print(`Model: ${model.label}\nInput: ${input}\n`);

  const telemetry = startTelemetry({ serviceName: 'examples', store: true });
  const stream = run.stream(() => example.team(input), { name, budget: { tokens: 100_000 }, ...model.settings });
  try {
    for await (const event of stream) {
      if (event.type !== 'step' || event.status !== 'ok') continue;
      if (event.kind === 'message') print(`  · ${event.name} is done`);
      if (event.kind === 'review') print(`  · ${event.name} ${event.passed ? 'passes' : 'is sent back'}`);
      if (event.kind === 'decision') print(`  · ${event.name}: ${event.choice}`);
    }
    const { output, usage, degraded } = await stream.result;
    print(`\n${typeof output === 'string' ? output : JSON.stringify(output, null, 2)}\n`);
    print(`${usage.totalTokens} tokens in ${usage.calls} calls${degraded ? ', degraded' : ''}.`);
  } finally {
    await telemetry.shutdown();
    print(`For the trace: npx spancast show ${stream.traceId}`);
  }
}

main(process.argv.slice(2)).catch((error) => {
  console.error(String(error).replace(/\p{Cc}/gu, ' '));
  process.exitCode = 1;
});
