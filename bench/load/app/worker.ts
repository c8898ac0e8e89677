// One process of the application under test. It uses only what the package exports.
import { setTimeout as sleep } from 'node:timers/promises';
import { getHeapCodeStatistics, writeHeapSnapshot } from 'node:v8';
import { Redis } from 'ioredis';
import { Budget, configure, run } from 'spancast';
import { startTelemetry } from 'spancast/otel';
import { redisBudgets, redisRecordings } from 'spancast/redis';
import { limitOf, MAX_TOKENS } from '../plan.js';
import type { Answers, Commands, Question } from '../protocol.js';
import { until } from '../until.js';
import { helper } from './agents.js';
import { houseClient, IDLE_MS, MODEL } from './clients.js';
import { perform } from './jobs.js';
import { naiveQueue } from './queue.js';
import { settings } from './settings.js';
import { counts, onFault, spanCounter } from './witness.js';

configure({
  client: houseClient,
  model: MODEL,
  maxTokens: MAX_TOKENS,
  idleTimeoutMs: IDLE_MS,
  retry: { baseDelayMs: 5 },
  onFault,
});
const telemetry = startTelemetry({
  serviceName: settings.name,
  endpoint: `${settings.url}/v1/traces`,
  store: settings.store ?? false,
  content: settings.store ? 'all' : undefined,
  spanProcessors: [spanCounter],
});

const redis = new Redis({ host: '127.0.0.1', port: settings.redisPort });
const tokens = (tenant: string): number => limitOf(tenant, settings.jobs);
const stores = {
  budget: new Budget({ name: 'plan', tokens, perTenant: true, store: redisBudgets(redis) }),
  recordings: redisRecordings(redis),
};
const enqueue = naiveQueue(settings.lanes);

// A call that does not fit loads the tokenizer, which would later be taken for growth.
await run(() => helper('Hello'), { budget: { tokens: 1 } }).catch(() => {});

const count = (type: string): number => process.getActiveResourcesInfo().filter((one) => one === type).length;

const commands: Commands = {
  order: (order) => enqueue((release) => perform(order, stores, release)),
  moveRedis(port) {
    redis.options.port = port;
  },
  flush: () => telemetry.flush({ timeoutMs: 120_000 }),
  async holdings(snapshotFile) {
    // All but the connection to Redis are closing.
    await until(() => count('TCPSocketWrap') + count('Timeout') <= 1, 15_000);
    // What waits for a finalizer goes only in a later collection.
    for (let round = 0; round < 3; round++) await sleep(100).then(() => globalThis.gc?.());
    const code = getHeapCodeStatistics();
    const bytes = process.memoryUsage().heapUsed - code.code_and_metadata_size - code.bytecode_and_metadata_size;
    if (snapshotFile) writeHeapSnapshot(snapshotFile);
    return { heapMb: bytes / 1e6, sockets: count('TCPSocketWrap'), timers: count('Timeout') };
  },
  shutdown: () => telemetry.shutdown(),
};

let ready: Answers['answers'] = [];

/** The counts are a turn of the event loop old when they leave, which is as long as the store may hold a span back. */
function sendAnswers(): void {
  const message: Answers = { answers: ready, counts: counts() };
  ready = [];
  setImmediate(() => process.send?.(message));
}

process.on('message', (questions: Question[]) => {
  for (const [id, command, argument] of questions) {
    void Promise.resolve(commands[command](argument as never)).then((value) => {
      if (ready.push([id, value]) === 1) setImmediate(sendAnswers);
    });
  }
});
process.on('disconnect', () => process.exit());
process.send?.({ answers: [], counts: counts() } satisfies Answers);
