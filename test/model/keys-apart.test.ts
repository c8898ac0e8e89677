// A gateway may serve two keys otherwise under one model's name. What one key teaches must not reach the other.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OpenAI } from 'openai';
import { ask, role, run } from 'spancast';
import { fails, says, scriptedModel } from 'spancast/testing';
import { recordEachTest } from '../support/setup.js';

recordEachTest();

const greet = role('Greet.', () => ask('Hi'));
const clientOf = (apiKey: string, fetch) => new OpenAI({ apiKey, baseURL: 'http://gateway.invalid/v1', fetch });

test('a field that is refused for one key is still sent for another', async () => {
  const strict = scriptedModel(({ temperature }) =>
    temperature === undefined ? 'Hello.' : fails(400, { content: "Unsupported parameter: 'temperature'" }),
  );
  const usual = scriptedModel(() => 'Hello.');
  await run(greet, { client: clientOf('key-of-one', strict.fetch), model: 'shared', temperature: 0 });
  await run(greet, { client: clientOf('key-of-other', usual.fetch), model: 'shared', temperature: 0 });
  assert.deepEqual(
    [strict, usual].map(({ requests }) => requests.map(({ temperature }) => temperature)),
    [[0, undefined], [0]],
  );
});

test("a dear model that has served one key is not reserved for another's calls", async () => {
  const { fetch } = scriptedModel(() => says('Hello.'));
  const dear = async (url, init) => Response.json({ ...(await (await fetch(url, init)).json()), model: 'o1-pro' });
  const [one, other] = [clientOf('key-of-one', dear), clientOf('key-of-other', fetch)];
  const small = { model: 'gpt-4o-mini', budget: { usd: 0.001 } };
  await run(greet, { client: one, model: 'gpt-4o-mini' });
  assert.equal((await run(greet, { client: other, ...small })).output, 'Hello.');
  await assert.rejects(run(greet, { client: one, ...small }), { code: 'BUDGET_EXCEEDED' });
});
