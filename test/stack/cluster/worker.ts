// A worker machine, as docs/scaling.md sets one up.
import { ask, configure, pipeline, role } from 'spancast';
import { serve } from 'spancast/bullmq';
import { startTelemetry } from 'spancast/otel';

const { REDIS_URL = '', PREFIX, TRACES, FAILOVER_MS = '4000' } = process.env;
const telemetry = TRACES ? startTelemetry({ store: TRACES, content: 'none' }) : undefined;
if (process.env.BILLS) configure({ onUsage: (event) => process.send?.(event) });
const draft = role({ name: 'drafter', instructions: 'You draft.' }, (task: string) => ask(`draft ${task}`));
const polish = role({ name: 'polisher', instructions: 'You polish.' }, (text: string) => ask(`polish ${text}`));
const members = {
  write: pipeline([draft, polish], { goal: false }),
  poison: () => process.kill(process.pid, 'SIGKILL'),
};

const worker = serve(members, {
  connection: REDIS_URL,
  prefix: PREFIX,
  failoverMs: Number(FAILOVER_MS),
  maxStalls: PREFIX === 'poison' ? 1 : 5,
});
process.once('SIGTERM', async () => {
  await worker.close({ graceMs: 100 });
  await telemetry?.shutdown();
  process.disconnect();
});
await worker.ready;
process.send?.('ready');
