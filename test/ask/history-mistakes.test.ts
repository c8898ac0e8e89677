import assert from 'node:assert/strict';
import { test } from 'node:test';
import { run } from 'spancast';

const runWith = async (options) => run(() => 'Hi', options);

test("useChat's messages as `history` are refused, since the model would get them empty", async () => {
  const history = [{ role: 'user', parts: [{ type: 'text', text: 'My order is A17.' }] }];
  await assert.rejects(runWith({ history }), /history\[0\] must be a chat message.+fromUiMessages\(\)/);
  await runWith({ history: [{ ...history[0], content: 'My order is A17.' }] });
});

test('a `context` with no limit is told what is wrong with it', async () => {
  await assert.rejects(runWith({ context: { max: 8000 } }), /context has no option "max"/);
  await assert.rejects(runWith({ context: { summarize: true } }), /context\.maxTokens must be a number of tokens/);
});
