// The studio's server and page together, in a real browser.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { ZipkinExporter } from '@opentelemetry/exporter-zipkin';
import { SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { pipeline, score } from 'spancast';
import { fails } from 'spancast/testing';
import { ATTR } from '../../packages/sdk/src/internal.js';
import { agent, desk, HOSTILE, idOf, span, workspace } from '../cli/support.js';
import { open, paneOf, press, shows, widthOf } from '../studio/browser.js';
import { studioIn } from '../studio/support.js';
import { startJaeger } from '../support/servers/jaeger.js';

const jaeger = await startJaeger();
const spanProcessors = [new SimpleSpanProcessor(new ZipkinExporter({ url: jaeger.zipkinUrl }))];
const { dir, record, json, save, spansOf } = workspace({ content: 'all', spanProcessors });
const studio = await studioIn(dir);
after(() => Promise.all([studio.stop(), jaeger.stop()]));

const says = (name: string, question: string, reply: string, options = {}) =>
  record(() => agent(name, [reply])(question), options);
const ids = { tides: '', sun: '', hostile: '' };

test('an empty store says how to fill it, and its first run appears and fills in as it goes', async (t) => {
  const page = await open(t, studio.url);
  await shows(page.locator('main'), /Waiting for the first run.*spancast\/register/);
  let release = (_reply: string) => {};
  const held = new Promise<string>((resolve) => (release = resolve));
  const ended = record(() =>
    pipeline([agent('early', ['Half.']), agent('late', [() => held])], { name: 'slow' })('Go'),
  );
  await page
    .getByRole('row', { name: /running/ })
    .getByRole('link')
    .click();
  await shows(page.getByRole('treeitem'), /running.*early/s);
  release('Whole.');
  await ended;
  await shows(page.getByRole('treeitem'), /early.*late/s);
  await shows(page.getByRole('heading', { level: 1 }), /^slow ok$/);
});

test('the list is searched and filtered, and a search goes on into the run', async (t) => {
  ids.tides = await record(() => desk()('What makes the tides?'), { tenant: 'acme', name: 'tides' });
  await score('stars', 2, { traceId: ids.tides });
  await record(() => agent('booker', [fails(400)])('Book it.'), { tenant: 'globex' });
  const page = await open(t, studio.url);
  const names = page.locator('.runs .name');
  const all = /^booker\ntides\nslow$/;
  await shows(names, all);
  await page.getByLabel('Outcome').selectOption('failed');
  await shows(names, /^booker$/);
  for (const [label, value] of [
    ['Agent', 'critic'],
    ['Tenant', 'acme'],
    ['Score', 'stars<3'],
  ] as const) {
    await page.goBack();
    await shows(names, all);
    await page.getByLabel(label, { exact: true }).fill(value);
    await press(page, 'Enter');
    await shows(names, /^tides$/);
  }
  await page.goto(`${studio.url}#runs?since=2099-01-01`);
  await page.getByRole('button', { name: 'Clear the filters' }).click();
  await page.getByLabel('Time').selectOption('1h');
  await shows(names, all);
  await page.getByRole('searchbox').fill('say how OFTEN');
  await shows(names, /^tides$/);
  await press(page, 'Enter', 'j', 'Enter');
  await shows(paneOf(page).locator('mark'), /^Say\nhow\noften/);
});

test('the turns of a conversation stand together, and read as a chat that goes on', async (t) => {
  const chat = { conversationId: 'c-7', tenant: 'acme' };
  await says('triage', 'Hello?', 'Hello.', chat);
  await says('other', 'Not in it', 'No.');
  await says('billing', 'My invoice?', 'Sent.', chat);
  const page = await open(t, studio.url);
  await shows(page.locator('.runs .name'), /^c-7\nbilling\ntriage\nother\n/);
  await page.getByRole('link', { name: /c-7 2 turns/ }).click();
  await shows(page.locator('.bubble, .who bdi'), /^Hello\?\ntriage\nHello\.\nMy invoice\?\nbilling\nSent\.$/);
  await says('billing', 'Thanks.', 'Any time.', chat);
  await shows(page.locator('.bubble'), /Any time\.$/);
});

test('one click scores a run and one keeps it, and words may follow', async (t) => {
  const page = await open(t, `${studio.url}#run?id=${ids.tides}`);
  await page.getByRole('button', { name: 'Not helpful' }).click();
  await shows(page.getByRole('heading', { level: 1 }), /helpful 0/);
  assert.deepEqual(
    (await json('list', '--score', 'helpful<1')).map(({ traceId }) => traceId),
    [ids.tides],
  );
  await page.getByLabel('What was wrong?').fill('Too short.');
  await press(page, 'Enter');
  await shows(page.locator('.comment'), /Too short\./);
  await page.getByRole('button', { name: 'Keep as case' }).click();
  const kept = () => JSON.parse(readFileSync(join(dir, 'evals', `${ids.tides.slice(0, 8)}.json`), 'utf8'));
  await shows(page.getByRole('status'), /Kept as evals/);
  assert.equal(kept().traceId, ids.tides);
  assert.match(kept().expect, /this wrong one: .+\nWhat was wrong: Too short\.$/);
  await page.getByLabel('What is a good answer?').fill('It names the sun too.');
  await press(page, 'Enter');
  await shows(page.getByRole('status'), /^Saved in/);
  assert.equal(kept().expect, 'It names the sun too.');
});

test('any two runs are compared, by keyboard', async (t) => {
  await record(() => desk()('What makes the tides?'));
  ids.sun = await record(() => desk('Tides follow the sun, twice a day.')('What makes the tides?'));
  const page = await open(t, studio.url);
  await page.getByRole('table').waitFor();
  await press(page, 'j', 'j', 'x', 'k', 'x');
  await shows(page.getByRole('region', { name: 'Answer' }).locator('del, ins'), /^moon\nsun$/);
  await shows(
    page.getByRole('region', { name: 'Changes' }).getByRole('heading', { level: 3 }),
    /^.*writer › chat scripted reply/,
  );
  await page.getByRole('region', { name: 'Changes' }).getByRole('link').first().click();
  await shows(paneOf(page), /follow the sun/);
});

test('a point of a trend leads to its runs, by pointer and by keyboard, and a long list has pages', async (t) => {
  const spans = await spansOf(await says('clerk', 'File it.', 'Filed.', { tenant: 'TENANT' }));
  const noon = new Date().setHours(12, 0, 0, 0);
  // Each of 20 days has two runs of acme's, and one of nobody's.
  const copies = Array.from({ length: 60 }, (_, n) => {
    const shift = noon - (1 + Math.floor(n / 3)) * 86_400_000 - (spans[0]?.startMs ?? 0);
    return spans.map(({ attributes: { 'spancast.tenant': _tenant, ...attributes }, ...span }) => ({
      ...{ ...span, traceId: idOf(n + 1).repeat(2), startMs: span.startMs + shift, endMs: span.endMs + shift },
      attributes: n % 3 ? { ...attributes, 'spancast.tenant': 'acme' } : attributes,
    }));
  });
  const own = await studioIn(dir, ['--from', save('days.json', copies.flat())]);
  t.after(own.stop);
  const page = await open(t, own.url);
  await shows(page.locator('.pager'), /^50 of 60 runs/);
  await page.getByRole('link', { name: 'Older' }).click();
  await shows(page.locator('.pager'), /^10 runs/);
  await press(page, 't');
  await shows(page.locator('.chart h2'), /^Runs\nKnown cost\nFailed runs\nLatency, p50\nLatency, p95$/);
  await page.locator('.u-over').first().click();
  await shows(page.locator('.pager'), /^3 runs/);
  await page.goBack();
  for (const [by, name] of [
    ['agent', 'clerk'],
    ['version', 'clerk \\w+'],
    ['model', 'scripted'],
  ]) {
    await page.getByRole('button', { name: by }).click();
    await shows(page.locator('.legend tbody tr'), new RegExp(`^${name} 60 `));
  }
  await page.getByRole('button', { name: 'tenant' }).click();
  await shows(page.locator('.legend tbody tr'), /^\(no tenant\) 20 .*\nacme 40 /);
  for (const [keys, runs] of [
    [['ArrowLeft'], /^1 run/],
    [['ArrowLeft', 'ArrowDown'], /^2 runs/],
  ] as const) {
    await page.getByRole('application').first().focus();
    await press(page, ...keys, 'Enter');
    await shows(page.locator('.pager'), runs);
    await page.goBack();
  }
});

test('every page keeps hostile text as text, and fits a phone', async (t) => {
  const said = `${HOSTILE}${'w'.repeat(100)}`;
  ids.hostile = await says(HOSTILE, said, said, { tenant: said, conversationId: said });
  await score('"&lt;b', 0, { traceId: ids.hostile, comment: said });
  const page = await open(t, studio.url, { viewport: { width: 360, height: 740 } });
  const named = encodeURIComponent(said);
  const places = [
    `runs?conversation=${named}`,
    `run?id=${ids.hostile}&fork=run`,
    `chat?id=${named}&tenant=${named}`,
    'trends?by=tenant',
    `compare?a=${ids.hostile}&b=${ids.sun}`,
  ];
  for (const place of places) {
    await page.goto(`${studio.url}#${place}`);
    await shows(page.locator('main:not(:has(.loading))'), /<\/script><img src=x/);
    assert.deepEqual([await page.locator('img').count(), await widthOf(page)], [0, 360], place);
  }
});

test('it shows that it is loading, names what failed, and recovers', async (t) => {
  const page = await open(t, `${studio.url}#run?id=${'f'.repeat(32)}`);
  await shows(page.getByRole('alert'), /ffff/);
  await page.goto(`${studio.url}#runs?score=a<<`);
  await shows(page.getByRole('alert'), /Give a name and a comparison/);
  await page.goto(`${studio.url}#run?id=${ids.tides}&fork=run`);
  await shows(page.getByRole('region', { name: 'Fork' }), /studio --app/);
  await page.route('**/api/trends*', () => {});
  await page.getByRole('link', { name: 'Trends' }).click();
  await page.getByRole('status', { name: 'Loading' }).waitFor();

  const file = save('some.json', await spansOf(ids.tides));
  const whole = readFileSync(file);
  writeFileSync(file, 'No traces');
  const own = await studioIn(dir, ['--from', file]);
  t.after(own.stop);
  const other = await open(t, own.url);
  await shows(other.getByRole('alert'), /some\.json/);
  writeFileSync(file, whole);
  await shows(other.locator('.runs .name'), /^tides$/);
  own.stop();
  await shows(other.getByRole('alert'), /does not answer/);
  await shows(other.locator('.runs .name'), /^tides$/);
});

test('it reads Jaeger: the list, a search, a run and the trends', async (t) => {
  const own = await studioIn(dir, ['--from', jaeger.queryUrl]);
  t.after(own.stop);
  const page = await open(t, own.url);
  await shows(page.locator('.runs .name'), /booker\ntides\nslow$/);
  await page.getByRole('searchbox').fill('Book it');
  await shows(page.locator('.runs .name'), /^booker$/);
  await page.getByRole('link', { name: /booker/ }).click();
  await shows(page.getByRole('complementary'), /^booker error/);
  await page.getByRole('button', { name: 'Helpful', exact: true }).click();
  await shows(page.getByRole('alert'), /--endpoint/);
  await page.goto(`${own.url}#trends?by=tenant`);
  await shows(page.locator('.legend tbody tr'), /^globex 1 \S+ 100%/m);
});

test('a request with no run shows its answer and its whole cost, and says what a fork and a case need', async (t) => {
  const said = (role: string, content: string) => JSON.stringify([{ role, parts: [{ type: 'text', content }] }]);
  const attributes = {
    ...{ 'spancast.kind': 'llm', 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'm' },
    ...{ 'gen_ai.usage.input_tokens': 9, 'spancast.usage.estimated': true, [ATTR.usd]: 0.000_048 },
    ...{
      'gen_ai.input.messages': said('user', 'Is it late?'),
      'gen_ai.output.messages': said('assistant', 'By a day.'),
    },
  };
  const nameless = { service: 'unknown_service', resource: {} };
  const spans = [span(1, undefined, 'request', nameless), span(2, 1, 'chat m', { ...nameless, attributes })];
  const own = await studioIn(dir, ['--from', save('request.json', spans)]);
  t.after(own.stop);
  const page = await open(t, own.url, { viewport: { width: 1400, height: 900 } });
  const cost = page.getByRole('cell', { name: '~$0.000048' });
  assert.equal(await cost.evaluate((cell) => cell.scrollWidth - cell.clientWidth), 0);
  await page.getByRole('link', { name: /request/ }).click();
  await shows(paneOf(page), /asked Is it late\? answer By a day\./i);
  await shows(page.locator('.remark'), /in run\(\) or a role/);
  for (const name of ['Keep as case', 'Fork']) assert.ok(await page.getByRole('button', { name }).isDisabled());
  await page.getByRole('treeitem', { name: /chat/ }).click();
  await shows(paneOf(page), /^(?!.*Fork here).*chat m/);
  await press(page, 'f');
  await shows(page.getByRole('region', { name: 'Fork' }), /in run\(\) or a role/);
  await page.getByRole('button', { name: 'Sequence' }).click();
  await shows(page.getByRole('option'), /^application/);
});
