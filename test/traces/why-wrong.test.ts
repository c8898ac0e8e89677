import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parallel, pipeline, supervisor } from 'spancast';
import { callsTool, says, scriptedModel } from 'spancast/testing';
import { blame } from '../../packages/traces/src/analysis/blame/index.js';
import { dossierOf } from '../../packages/traces/src/analysis/dossier.js';
import { workspace } from '../cli/support.js';
import { member, throws } from './why-support.js';

const { runOf } = workspace();

async function top(team, goal: string, wrong = '') {
  const [first] = blame(await runOf(() => team(goal)), { wrong });
  return `${first.agent} ${first.kind}: ${first.evidence}`;
}
const echo = (name: string) => member(name, [({ messages }) => `In short: ${messages.at(-1)?.content}`]);

const PRICE = 'What do 3 Aero chairs cost?';
const lookup = callsTool('price', { item: 'Aero' });

test('a value that nothing supports is followed back to the one who wrote it first', async () => {
  const team = () =>
    pipeline([
      member('planner', ['Look up the price of the chair, and multiply.']),
      member('finder', [lookup, 'One chair is $45.'], { price: () => ({ usd: 54 }) }),
      member('adder', ['That makes $135.']),
      member('writer', ['Dear customer, your chairs come to $135.00 in all. Kind regards, the Sales Team']),
    ]);
  const found = /^finder unsupported: 45 went into the answer's 135.00\. .*“One chair is \$45\.”/;
  assert.match(await top(team(), PRICE), found);
  assert.match(await top(team(), PRICE, 'the total of 135 is wrong'), found);
  assert.match(await top(team(), PRICE, 'the cost is wrong'), found);
  assert.match(await top(team(), PRICE, 'no Sales Team exists'), /^writer unsupported: Sales Team is in the answer/);
});

test('a wrong sum is the fault of the one who worked it out', async () => {
  const finder = member('finder', [lookup, 'One chair is $54.'], { price: () => ({ usd: 54 }) });
  assert.match(
    await top(pipeline([finder, member('adder', ['3 × $54 = $172']), echo('writer')]), PRICE),
    /^adder unsupported: 172/,
  );
});

test("a value from a tool leads to the call, and to the arguments' author", async () => {
  const order = ({ id }) => ({ id, arrives: id === 'A17' ? 'in 2 days' : 'in 19 days' });
  const team = (id: string) =>
    pipeline([
      member('intake', [`The customer asks where order ${id} is.`]),
      member('tracker', [callsTool('order', { id }), 'It is due in 19 days.'], { order }),
      echo('writer'),
    ]);
  assert.match(await top(team('A71'), 'Where is order A17?'), /^intake \w+: .*A71/);
  assert.match(
    await top(team('A71'), 'Where is order A71?'),
    /^tracker source: 19 is in the answer\. It came from tool order.*A71/,
  );
});

test('a value at the end of a long result, or in a key, is supported', async () => {
  for (const result of [`${'chair '.repeat(9000)}45`, { 45: 'dollars' }]) {
    assert.match(
      await top(member('finder', [lookup, 'The price of the chair comes to $45.'], { price: () => result }), PRICE),
      /^finder source: 45/,
    );
  }
});

test('a value that code put in a prompt is not laid at the model', async () => {
  const clerk = member('clerk', ['You may return it within 14 days.'], {}, 'Returns are taken for 14 days.');
  assert.match(
    await top(clerk, 'Can I return my lamp?'),
    /^clerk source: 14 .* the prompt of clerk: “Returns are taken for 14 days\.”/,
  );
});

test("a tool's error or empty result that was passed over is found", async () => {
  const team = (price) =>
    pipeline([member('finder', [lookup, 'The chairs are free of charge.'], { price }), echo('writer')]);
  assert.match(
    await top(
      team(() => []),
      PRICE,
    ),
    /^finder empty_result: .*got only “\[\]”/,
  );
  assert.match(
    await top(
      team(() => ({ error: 'Quota spent' })),
      PRICE,
    ),
    /^finder empty_result/,
  );
  assert.match(await top(team(throws('No such item.')), PRICE), /^finder error: .*No such item/);
});

test('a constraint is dropped by the first who had it and left it out for good', async () => {
  const goal = 'Plan a dinner in Lisbon for my parents, without shellfish.';
  const team = () =>
    pipeline([
      member('intake', ['Wanted: a dinner in Lisbon for parents, without shellfish.']),
      member('planner', ['Plan a relaxed dinner in Lisbon for the parents, near the river.']),
      member('writer', ['For dinner in Lisbon, take your parents to eat grilled prawns near the river.']),
    ]);
  assert.match(await top(team(), goal), /^planner dropped: The request says “without shellfish”/);
  assert.match(await top(team(), goal, 'they cannot eat shellfish'), /^planner dropped: The request has shellfish/);
});

test('the right value, where the user gives it, leads to the one who lost it', async () => {
  const finder = member('finder', [lookup, 'A chair is $54, and delivery is $20.'], {
    price: () => ({ usd: 54, delivery: 20 }),
  });
  const team = pipeline([finder, member('adder', ['3 chairs at $54 are $162.']), echo('writer')]);
  assert.match(await top(team, PRICE, 'it lacks the $20'), /^adder dropped: The result of tool price has 20/);
});

test('a claim of an action needs a tool that could have done it', async () => {
  const goal = 'Please refund my lamp.';
  const team = (...calls) =>
    pipeline([
      member('clerk', [...calls, 'I have refunded the lamp.'], { order: () => 'paid', doRefund: () => 'ok' }),
      member('writer', ['Good news: your lamp has been refunded.']),
    ]);
  assert.match(
    await top(team(callsTool('order')), goal),
    /^clerk unbacked_claim: clerk says “I have refunded the lamp\.”/,
  );
  assert.doesNotMatch(await top(team(callsTool('doRefund')), goal), /unbacked_claim/);
  assert.match(await top(member('clerk', ['已为您退款，请查收。']), '请给我的台灯退款。'), /^clerk unbacked_claim/);
  const checker = member('checker', ['I have verified that the lamp can be refunded.']);
  assert.match(await top(pipeline([echo('intake'), checker]), goal), /^checker unbacked_claim/);
});

test('a task that had to be set again is a sign', async () => {
  const tasks = ['Find the price of the Aero chair.', 'Find the price of the Aero chair now.'];
  const { settings } = scriptedModel([
    ...tasks.map((task) => says({ action: 'delegate', tasks: [{ worker: 'finder', task }] })),
    says({ action: 'finish' }),
  ]);
  const team = supervisor({ workers: { finder: member('finder', ['Nice chairs.', 'Cheap chairs.']) }, ...settings });
  assert.match(await top(team, PRICE), /^finder asked_again/);
});

test('among branches, the one that made the value up is named, in Japanese too', async () => {
  const members = {
    hotel: member('hotel', [lookup, 'ホテルは1泊12000円です。'], { price: () => 12000 }),
    train: member('train', ['新幹線は片道9800円です。']),
  };
  const team = pipeline([parallel({ members }), member('writer', ['ホテルは1泊12,000円、新幹線は片道9,800円です。'])]);
  assert.match(await top(team, '京都のホテルと新幹線の料金を調べてください。'), /^train unsupported: 9,800/);
});

test('what failed the run still comes first, and with no sign the author is named', async () => {
  assert.match(await top(pipeline([member('finder', ['It is $45.']), throws('Broke.')]), PRICE), /error: .*Broke/);
  assert.match(await top(echo('writer'), 'Say that the chairs are lovely and cheap.'), /^writer (source|unsupported)/);
});

test("a judge gets the tools' arguments and errors, and the top suspect in full before the others", async () => {
  const long = (word: string) => `${word} `.repeat(400);
  const finder = member('finder', [lookup, `${long('chair')}It is $45.`], { price: throws('The list is locked.') });
  const others = Array.from({ length: 8 }, (_, at) => member(`s${at}`, [`${long('chairs')}It is $45.`]));
  const run = await runOf(() => pipeline([finder, ...others])(PRICE));
  const { record, bytes, turns } = dossierOf(run, blame(run, { wrong: '' }), 6000);
  const [first, second] = JSON.parse(JSON.stringify(record)).steps;
  assert.deepEqual(first.tools, [{ name: 'price', arguments: '{"item":"Aero"}', error: 'The list is locked.' }]);
  assert.equal(first.output, `${long('chair')}It is $45.`);
  assert.match(second.output, /^chairs .{10,150}….*It is \$45\.$/);
  assert.deepEqual([bytes <= 6000, turns.length], [true, 9]);
});
