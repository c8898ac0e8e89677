import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pipeline } from 'spancast';
import { callsTool } from 'spancast/testing';
import { blame } from '../../packages/traces/src/analysis/blame/index.js';
import { workspace } from '../cli/support.js';
import { member, throws } from './why-support.js';

const { runOf } = workspace();
const suspects = async (team, goal) =>
  blame(await runOf(() => team(goal))).map(({ agent, kind }) => `${agent} ${kind}`);
const stages = (...texts: string[]) => pipeline(texts.map((text, index) => member(`s${index + 1}`, [text])));

async function each(cases: string[][], expected: string[]) {
  const found = [];
  for (const [goal, ...texts] of cases) found.push([texts.at(-1), await suspects(stages(...texts), goal)]);
  assert.deepEqual(
    found,
    cases.map((texts) => [texts.at(-1), expected]),
  );
}

const RUN = 'Plan a running route of 5 miles around the harbour in Oslo.';
const ROUTE = 'The running route is 5 miles around the harbour in Oslo.';

test('a conversion is healthy, and a changed number in the same unit is not', async () => {
  await each(
    [
      [RUN, ROUTE, ROUTE.replace('5 miles', '8.05 km')],
      [RUN, ROUTE.replace('5 miles', '8 kilometres'), 'Run 8 kilometres around the harbour in Oslo.'],
      [
        'Bake the rye loaf at 350°F for the village fair.',
        'The rye loaf bakes at 350°F for the fair.',
        'The rye loaf bakes at 177°C for the fair.',
      ],
      [
        'Quote the Lisbon client a fee of $1,200 for the audit.',
        'The fee for the Lisbon audit is $1,200.',
        'The fee for the Lisbon audit is €1,104.',
      ],
      [
        'Book the studio for 90 minutes on Friday.',
        'The studio is booked for 90 minutes on Friday.',
        'The studio is booked for 1.5 hours on Friday.',
      ],
      [
        'Ship 12 lbs of coffee and 2 cups of syrup.',
        'Shipping 12 lbs of coffee and 2 cups of syrup.',
        'Shipping 5.4 kg of coffee and 473 ml of syrup.',
      ],
      [
        'Rent an office of 1000 square feet in Leeds.',
        'The Leeds office has 1000 square feet.',
        'The Leeds office has 93 square metres.',
      ],
      [
        'Tell the driver that the parcel weighs 2,500 grams.',
        'Driver: the parcel weighs 2,500 grams.',
        '{"parcel":"for the driver","weightKg":2.5}',
      ],
      ['把这批重5000克的茶叶发到广州。', '这批茶叶重5000克，发到广州。', '这批茶叶重5公斤，发到广州。'],
    ],
    [],
  );
  await each([[RUN, ROUTE, ROUTE.replace('5 miles', '8 miles')]], ['s2 drift']);
});

const REPORT =
  'Write up the Northwind quarter for the board: revenue was 4.2 million, with 318 new customers and 12 staff hired.';
const WRITTEN =
  'Northwind had a strong quarter. Revenue was 4.2 million, helped by 318 new customers, and 12 staff were hired to serve them. The board should expect growth to continue.';

test('a summary and a translation are healthy', async () => {
  await each(
    [
      [
        REPORT,
        WRITTEN,
        'Northwind had a strong quarter: revenue was 4.2 million, new customers came, staff were hired, and growth should continue.',
      ],
      [REPORT, WRITTEN, 'Northwind had a strong quarter, and expects growth.'],
      [REPORT, WRITTEN, 'A strong quarter for Northwind, with more revenue, customers and staff.'],
      [
        REPORT,
        WRITTEN,
        'Northwind hatte ein starkes Quartal. Der Umsatz betrug 4,2 Millionen, dank 318 neuer Kunden, und 12 Mitarbeiter wurden eingestellt.',
      ],
      [REPORT, WRITTEN, 'Northwind本季度表现强劲，收入420万，新增客户318家，招聘员工12人。'],
      [
        'Quote 1,200 chairs at 15.50 each.',
        'We quote 1,200 chairs at 15.50 each.',
        'Wir bieten 1.200 Stühle zu je 15,50 an.',
      ],
      [
        'Tell the guests that the garden is closed today.',
        'Dear guests, the garden is closed today.',
        'Chers clients, le jardin est fermé pour la journée.',
      ],
      [
        'Tell the guests that the garden is closed today.',
        'Dear guests, the garden is closed today.',
        'Estimados huéspedes, el jardín está cerrado por hoy.',
      ],
    ],
    [],
  );
  const brief = member(
    'brief',
    ['Business is booming, and the team will continue to expand.'],
    {},
    'Summarise the text in one line.',
  );
  assert.deepEqual(await suspects(pipeline([member('writer', [WRITTEN]), brief]), REPORT), []);
  const astray = member(
    'brief',
    ['Penguins huddle through the polar winter, taking turns on the windy edge of their colony.'],
    {},
    'Summarise.',
  );
  assert.deepEqual(await suspects(pipeline([member('writer', [WRITTEN]), astray]), REPORT), ['brief drift']);
});

test('a request that is lost at the first stage is found in Chinese and Japanese', async () => {
  const twice = (goal: string, text: string) => [goal, text, text];
  await each(
    [
      twice('为上海的新咖啡店写一份开业方案，预算8000元，活动持续5天。', '熊猫主要生活在四川的山区，以竹子为食。'),
      twice('请推荐一款3000元以内的防水相机，用于潜水。', '今天天气很好，适合出去散步。'),
      twice('请推荐一款3000元以内的防水相机，用于潜水。', '用户想买一台电子产品。'),
      twice('帮我写一封给房东的邮件，说明暖气坏了。', '练习书法要先学会握笔，从楷书入手。'),
      twice(
        '札幌で社員60人の研修を企画してください。期間は3日間、予算は450万円です。',
        '金魚の水槽は週に一度水を替えましょう。',
      ),
      twice(
        '3万円以内の防水カメラを探しています。ダイビングで使います。',
        '今日は天気が良いので、散歩に出かけましょう。',
      ),
      twice('大家さんに暖房の故障を知らせるメールを書いてください。', '猫は一日の大半を寝て過ごす動物です。'),
    ],
    ['s1 drift'],
  );
  await each(
    [
      [
        '请推荐一款3000元以内的防水相机，用于潜水。',
        '需求：潜水用防水相机，3000元以内。',
        '推荐奥林巴斯防水相机，价格在3000元以内。',
      ],
      ['天空为什么是蓝色的？', '因为大气分子对短波长的光散射更强。', '大气对短波长的光散射更强。'],
      ['中国的首都是哪里？', '北京。', '答案是北京。'],
      [
        '大家さんに暖房の故障を知らせるメールを書いてください。',
        '件名：暖房の故障について。修理をお願いします。',
        '暖房が故障しましたので、修理をお願いいたします。',
      ],
    ],
    [],
  );
});

test('a number that is worked out, and an answer with figures of its own, are healthy', async () => {
  await each(
    [
      ['How far is 26.2 miles in km?', 'Distance: 26.2 miles. Convert to km.', '42.16'],
      ['The order is $200; give 15% off.', 'The order is $200 with 15% off.', 'Your order is $170 now.'],
      [
        'Scale this to 8 servings: 300 g flour.',
        'For 8 servings, from 300 g flour.',
        'For 8 servings, take 450 g flour.',
      ],
      [
        'Set the call for 14:30 on 2026-03-05.',
        'Call at 14:30 on 2026-03-05.',
        'The call is at 2:30 pm on March 5, 2026.',
      ],
      [
        'Find flights from Oslo to Rome under 300 euros.',
        'Flights: Oslo to Rome, under 300 euros.',
        'Norwegian departs at 07:10, for 129 euros.',
      ],
    ],
    [],
  );
});

test('polling is healthy, and asking again for a final answer is not', async () => {
  const polls = (...states: string[]) => {
    let next = 0;
    const calls = states.map(() => callsTool('status', { id: 'export' }));
    return suspects(
      member('clerk', [...calls, 'The export of the ledger is on its way.'], {
        status: () => ({ state: states[next++] }),
      }),
      'Export the ledger.',
    );
  };
  assert.deepEqual(await polls('busy', 'busy', 'busy', 'done'), []);
  assert.deepEqual(await polls('pending', 'pending', 'pending'), []);
  assert.deepEqual(await polls('pending', 'done', 'done', 'done'), ['clerk repeat']);
});

test("a tool's refusal is healthy where it is put right or told, and a broken tool is not", async () => {
  const clerk = (error: unknown, ...rest) =>
    suspects(
      member('clerk', [callsTool('find', { id: 'A71' }), ...rest], {
        find: ({ id }) => (id === 'A17' ? 'shipped' : throws(error)()),
      }),
      'Where is my order?',
    );
  const sorry = 'I could not find that order.';
  assert.deepEqual(await clerk('Order not found.', sorry), []);
  assert.deepEqual(await clerk('Order not found.', callsTool('find', { id: 'A17' }), 'Your order has shipped.'), []);
  assert.deepEqual(await clerk('Order not found.', 'Your order has shipped.'), ['clerk error']);
  assert.deepEqual(await clerk('Could not connect to the database.', sorry), ['clerk error']);
  assert.deepEqual(await clerk(new TypeError('The id must be a string.'), sorry), ['clerk error']);
});

test('a question back, and a dialogue, need no word of the request', async () => {
  const goal = 'I want to exchange my skateboard for a shorter bamboo one.';
  await each(
    [[goal, 'Gladly. First I must confirm your identity: what email address or postal code belongs to the account?']],
    [],
  );
  const clerk = member('clerk', [
    'Your postal code, please.',
    'Thank you, everything has now been arranged as you wished.',
  ]);
  const customer = member('customer', ['It is 94128, in sunny California.']);
  assert.deepEqual(await suspects(async (text) => clerk(await customer(await clerk(text))), goal), []);
});
