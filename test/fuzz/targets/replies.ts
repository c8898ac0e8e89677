// What a model writes: loose JSON, JSON in prose, unfinished JSON, and the arguments of tools.
import assert from 'node:assert/strict';
import { ask, memoryRecordings, role, run, tool } from 'spancast';
import { recordSpans } from 'spancast/testing';
import { z } from 'zod';
import { LooseJson } from '../../../packages/sdk/src/values/loose-json.js';
import { completion, delta, serverThat, sse } from '../../clients/support.js';
import { type Dice, generated } from '../mutate.js';
import type { Sample } from '../target.js';

const Tree = z.object({
  name: z.string(),
  get children() {
    return z.array(Tree);
  },
});
const Order = z.object({
  id: z.union([z.number(), z.string()]),
  at: z.date().optional(),
  state: z.enum(['open', 'sent']),
  notes: z.record(z.string(), z.any()),
  tree: Tree.nullable(),
});
const ORDER = JSON.stringify({
  id: 17,
  at: '2026-01-31T10:00:00Z',
  state: 'sent',
  notes: { a: [1, 'two'] },
  tree: { name: 'a', children: [{ name: 'b', children: [] }] },
});
const TEXTS = [
  ORDER,
  `<think>Is it {"id": 1}?</think>\nHere it is [1]:\n\n\`\`\`json\n${ORDER}\n\`\`\`\nAnything else?`,
  "{id: 'A17', // the order\n state: “open”, notes: {a: None, b: .5,}, /* none */ tree: null}",
];

const find = tool({ name: 'find', description: 'Find', input: Order, readOnly: true }, (order) => order);
const spans = recordSpans();

/** With all that reads a reply in its turn: spans, a recording and a budget. */
async function answered<T>(replies: unknown[], work: () => Promise<T>): Promise<T> {
  spans.clear();
  const { settings } = serverThat(replies);
  const limits = { retry: { attempts: 1 }, budget: { tokens: 1e9 }, maxTokens: 100 };
  const member = role({ name: 'reader', instructions: 'Read.', tools: [find] }, work);
  return (await run(() => member(), { ...settings, ...limits, recordings: memoryRecordings() })).output;
}

const USAGE = { prompt_tokens: 10, completion_tokens: 10 };
const said = (message, reason = 'stop') => completion(message, reason, USAGE);
const streamOf = (pieces: string[]) => () =>
  sse([...pieces.map((content) => delta({ content })), { ...delta({}, 'stop'), usage: USAGE }]);

async function structured(text: string, dice: Dice): Promise<void> {
  const whole = await answered([said(text)], () => ask('Go', { output: Order }));
  assert.ok(Order.safeParse(whole).success);
  const last = await answered([streamOf(dice.split(text))], async () => {
    let partial: unknown;
    for await (partial of ask.stream('Go', { output: Order }).partials);
    return partial;
  });
  assert.deepEqual(last, { checked: true, value: whole });
}

async function plain(text: string, dice: Dice): Promise<void> {
  const whole = await answered([said(text), said('Done.')], () => ask('Go'));
  assert.equal(await answered([streamOf(dice.split(text)), streamOf(['Done.'])], () => ask.stream('Go').result), whole);
}

function asArguments(text: string): Promise<unknown> {
  const tool_calls = [{ id: 'c', type: 'function', function: { name: 'find', arguments: text } }];
  return answered([said({ content: null, tool_calls }, 'tool_calls'), said('Done.')], () => ask('Go'));
}

/** The loose reader takes all JSON as JSON does, and no beginning of a list for the whole. */
function loosely(text: string, dice: Dice): void {
  new LooseJson(text).read(0);
  const value = [generated(dice)];
  const json = JSON.stringify(value, null, dice.below(3));
  assert.deepEqual(new LooseJson(json).read(0), { ok: true, value, end: json.length });
  assert.equal(new LooseJson(json.slice(0, dice.below(json.length))).read(0).ok, false);
}

export const samples = (): Sample[] => [
  ...TEXTS.flatMap((text): Sample[] => [structured, structured, asArguments, loosely].map((read) => [text, read])),
  ['<think>Hm.</think>\nIt is `sent`, see find(id="A17").', plain],
  [`<tool_call>\n{"name": "find", "arguments": ${ORDER}}\n</tool_call>`, plain],
];
