import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { pipeline } from 'spancast';
import { agent, workspace } from '../cli/support.js';
import { startLeashedModel } from '../support/servers/leash.js';
import { modelOrSkip } from '../support/servers/model.js';

const { live, skip } = await modelOrSkip(startLeashedModel);
const { record, spancast, spansOf } = workspace();
after(() => live.stop());

test("why --judge gets a real model's reading within its budget", { skip }, async (t) => {
  const team = pipeline([
    agent('reader', ['The shop is open on Sunday.']),
    agent('writer', ['The shop is closed on Sunday.']),
  ]);
  const id = await record(() => team('Is the shop open on Sunday?'));
  const env = { OPENAI_BASE_URL: live.baseURL, OPENAI_API_KEY: live.apiKey, SPANCAST_MODEL: live.model };
  const { code, stdout, stderr } = await spancast(['why', id, '--judge-tokens', '8000', '--json'], env);
  assert.equal(code, 0, stderr);
  const { suspects, judgeUsage } = JSON.parse(stdout);
  t.diagnostic(JSON.stringify(suspects));
  assert.ok(judgeUsage.totalTokens > 0 && judgeUsage.totalTokens <= 8000);
  const ids = (await spansOf(id)).map(({ spanId }) => spanId);
  for (const { kind, spanId } of suspects) assert.deepEqual([kind, ids.includes(spanId)], ['judged', true]);
});
