// The memory that 100,000 tenants of a budget take. The model is a script in this process.
// node --expose-gc --import tsx bench/budgets.ts
import { ask, Budget, configure, memoryBudgets, type RunOptions, role, run } from 'spancast';
import { scriptedModel } from 'spancast/testing';

const TENANTS = 100_000;
const WARM_UP_CALLS = 5000;

const model = scriptedModel(() => 'An answer.');
configure({ ...model.settings, prices: { scripted: { input: 1, output: 4 } } });
const answer = role('You answer briefly.', () => ask('What is a span?'));

async function call(options: RunOptions): Promise<void> {
  await run(answer, options);
  // The script's log of requests is not what is measured.
  (model.requests as unknown[]).length = 0;
}

function heapBytes(): number {
  if (!globalThis.gc) throw new Error('Run this with node --expose-gc.');
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

const plan = new Budget({ name: 'plan', usd: 1000, period: 'month', perTenant: true, store: memoryBudgets() });
for (let index = 0; index < WARM_UP_CALLS; index++) await call({ tenant: 'acme', budget: plan });

const before = heapBytes();
for (let tenant = 0; tenant < TENANTS; tenant++) await call({ tenant: `tenant-${tenant}`, budget: plan });
const megabytes = (heapBytes() - before) / 1e6;
const { spent } = await plan.status('tenant-0');
console.log(`${TENANTS} tenants: ${megabytes.toFixed(1)} MB of heap; the first still has its ${spent.tokens} tokens`);
