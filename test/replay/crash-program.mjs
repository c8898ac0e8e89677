// A run of 20 model calls and 6 tool calls. It takes the sdk as an argument, so that it runs on either build.
import { z } from 'zod';

export function crashRun({ ask, each, pipeline, role, tool }, baseURL) {
  const pay = tool(
    { name: 'pay', description: 'Pay', input: z.object({ step: z.string() }) },
    async ({ step }, { idempotencyKey }) => {
      const body = JSON.stringify({ step, idempotencyKey });
      return (await fetch(`${baseURL}/pay`, { method: 'POST', body })).text();
    },
  );
  const step = (name, tools) => role({ name, instructions: name, tools }, (input) => ask(JSON.stringify(input)));
  const paying = [1, 2, 3, 4, 5, 6].map((n) => step(`payer${n}`, [pay]));
  const plain = [1, 2, 3, 4, 5].map((n) => step(`plain${n}`));
  const fanOut = pipeline([(text) => [1, 2, 3].map((n) => `${text} ${n}`), each(step('parallel'))]);
  return () => pipeline([...paying.slice(0, 3), fanOut, ...plain, ...paying.slice(3)])('go');
}

if (process.env.CRASH_DIR) {
  const { CRASH_DIR: dir, OPENAI_BASE_URL: baseURL } = process.env;
  const sdk = await import('spancast');
  (await import('spancast/otel')).startTelemetry({ store: dir });
  await sdk.run(crashRun(sdk, baseURL), { runId: 'job', recordings: sdk.folderRecordings(dir) });
}
