import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { ask, configure, role, tool } from 'spancast';
import { callsTool } from 'spancast/testing';
import { z } from 'zod';
import { recordEachTest, useModel } from '../support/setup.js';

recordEachTest();
const Ticket = z.object({
  topic: z.enum(['billing', 'shipping']),
  summary: z.string().transform((text) => text.length),
  due: z.date(),
  note: z.string().optional(),
  lines: z.array(z.object({ n: z.number() })),
});
const TEXT = '{"topic":"shipping","summary":"Lost","due":"2030-01-31","note":null,"lines":[{"n":12},{"n":3}]}';
const due = new Date('2030-01-31');
const CHECKED = { checked: true, value: { topic: 'shipping', summary: 4, due, lines: [{ n: 12 }, { n: 3 }] } };

const streaming = (options, tools = []) =>
  role({ instructions: 'Triage.', tools }, () => ask.stream('A7 is lost.', options))();

function byCharacter(...replies) {
  const generate = ({ onText }) => {
    const text = replies.shift();
    for (const character of text) onText(character);
    return { text };
  };
  configure({ model: { name: 'mine', generate } });
}

async function all(iterable, items = []) {
  for await (const item of iterable) items.push(item);
  return items;
}

test("unchecked values grow within the schema's input type, and the checked one comes last", async () => {
  for (const text of [TEXT, `Here it is:\n\`\`\`json\n${TEXT}\n\`\`\``]) {
    byCharacter(text);
    const partials = await all(streaming({ output: Ticket }).partials);
    assert.deepEqual(partials.pop(), CHECKED);
    assert.ok(partials.every(({ checked }) => checked === false));
    const seen = (key) => [...new Set(partials.map(({ value }) => JSON.stringify(value[key])))].slice(1);
    assert.deepEqual(seen('topic'), ['"shipping"']);
    assert.deepEqual(seen('summary'), ['""', '"L"', '"Lo"', '"Los"', '"Lost"']);
    assert.deepEqual([seen('due'), seen('note')], [[JSON.stringify(due)], []]);
    assert.deepEqual(partials.at(-1).value, { ...CHECKED.value, summary: 'Lost' });
  }
});

test('they come before the reply has ended, and leaving the loop aborts it', async () => {
  let aborted = false;
  const generate = async ({ onText, signal }) => {
    onText('{"summary":"Lo');
    await once(signal, 'abort');
    aborted = true;
  };
  const stream = streaming({ output: Ticket, model: { name: 'mine', generate } });
  for await (const { value } of stream.partials) if (value.summary === 'Lo') break;
  await assert.rejects(stream.result, { code: 'ABORTED' });
  assert.ok(aborted);
});

test('a list at the root has no wrapper, and a long one gives few copies', async () => {
  const value = Array.from({ length: 1000 }, (_, n) => `item ${n}`);
  byCharacter(JSON.stringify({ value }));
  const partials = await all(streaming({ output: z.array(z.string()) }).partials);
  assert.deepEqual(partials.at(-1), { checked: true, value });
  assert.ok(partials.length > 100 && partials.length < 400 && partials.every((one) => Array.isArray(one.value)));
});

test('after a failed check they start again, and a value that never passes is never checked', async () => {
  const check = ({ topic }) => (topic === 'billing' ? ['It is about shipping.'] : []);
  const wrong = TEXT.replace('shipping', 'billing');
  byCharacter(wrong, TEXT);
  const partials = await all(streaming({ output: Ticket, check }).partials);
  assert.deepEqual([...new Set(partials.map(({ value }) => value.topic))], [undefined, 'billing', 'shipping']);
  assert.deepEqual(
    partials.filter(({ checked }) => checked),
    [CHECKED],
  );

  byCharacter(wrong, wrong, wrong);
  const seen = [];
  await assert.rejects(all(streaming({ output: Ticket, check }).partials, seen), { code: 'CHECK_FAILED' });
  assert.ok(seen.length > 0 && seen.every(({ checked }) => !checked));
});

test('untidy JSON, and a tool call before it, still end in the checked value', async () => {
  byCharacter(TEXT.replace('"due"', "'due'"));
  assert.deepEqual((await all(streaming({ output: Ticket }).partials)).at(-1), CHECKED);
  useModel([{ ...callsTool('lookup'), content: 'Let me look [now].' }, TEXT]);
  const lookup = tool({ name: 'lookup', description: 'Finds', input: z.object({}) }, () => 'Lost.');
  const partials = await all(streaming({ output: Ticket, model: 'scripted' }, [lookup]).partials);
  assert.deepEqual([partials.at(-1), partials.at(-2).value.topic], [CHECKED, 'shipping']);
});

test('the text can be read beside them, and a wrong schema is thrown by their loop', async () => {
  byCharacter(TEXT);
  const stream = streaming({ output: Ticket });
  const [text, partials] = await Promise.all([all(stream), all(stream.partials)]);
  assert.deepEqual([text.join(''), partials.at(-1)], [TEXT, CHECKED]);
  await assert.rejects(all(streaming({ output: z.object({ a: z.map(z.string(), z.string()) }) }).partials), {
    code: 'UNSUPPORTED_SCHEMA',
  });
});
