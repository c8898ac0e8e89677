// A queue that is never empty starts each job in the scope of the last. That must not keep all earlier jobs in memory.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate as tick } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { ask, memoryRecordings, role, run, withScope } from 'spancast';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');

const model = { name: 'm', generate: () => ({ text: 'ok' }) };
const say = role({ instructions: 'Say.', model }, () => ask('Hello'));
const recordings = memoryRecordings();

const JOBS = 40;
const FORMS = {
  run: (options, body) => run(body, options),
  'a resumable run': (options, body) => run(body, { ...options, recordings, runId: crypto.randomUUID(), resume: true }),
  'withScope and run': (options, body) => withScope(options, () => run(body)),
  'run.stream': (options, body) => run.stream(body, options).result,
  'a served stream': (options, body) => run.stream(body, options).toResponse().text(),
};

for (const [name, start] of Object.entries(FORMS)) {
  test(`jobs of other tenants that begin with ${name} let go of those before them`, async () => {
    const kept = [];
    const alive = await new Promise((resolve, reject) => {
      const job = (index) => {
        const history = [{ role: 'user', content: `Job ${index}` }];
        kept.push(new WeakRef(history[0]));
        const body = async () => {
          await say();
          await tick();
          if (index < JOBS) return job(index + 1);
          await tick();
          collect();
          resolve(kept.filter((one) => one.deref()).length);
        };
        start({ tenant: `t${index % 3}`, history, budget: { tokens: 1e6 } }, body).catch(reject);
      };
      job(1);
    });
    assert.ok(alive >= 1 && alive <= 5, `${alive} of ${JOBS} jobs are in memory`);
  });
}
