// Forks of a real application, from the page and from the real MCP client.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, type TestContext, test } from 'node:test';
import type { Page } from 'playwright-core';
import { workspace } from '../cli/support.js';
import { open, press, shows } from '../studio/browser.js';
import { mcpIn, recordedApp, studioIn } from '../studio/support.js';

const { dir, spancast } = workspace();
const { id, edit } = await recordedApp(dir);
const studio = await studioIn(dir, ['--app', 'agents.mjs']);
after(studio.stop);

const countOf = (what: 'calls' | 'effects') => readFileSync(join(dir, `${what}.txt`), 'utf8').length;
const answerOf = (page: Page) => page.getByRole('region', { name: 'Answer' }).locator('pre').last();
const start = (page: Page) => page.getByRole('button', { name: /^Run for at most/ }).click();

async function formAt(t: TestContext, name: RegExp, url = studio.url): Promise<Page> {
  const page = await open(t, `${url}#run?id=${id}`);
  await page.getByRole('treeitem', { name }).last().click();
  await press(page, 'f');
  return page;
}

test('an edited instruction is tried under the cap shown, and only what follows is paid for', async (t) => {
  for (const step of [/^writer/, /^chat/]) {
    const [page, before] = [await formAt(t, step), countOf('calls')];
    assert.equal(await page.getByRole('textbox', { name: 'Instructions' }).inputValue(), 'Dear guest.');
    await page.getByRole('textbox', { name: 'Instructions' }).fill('Hi guest.');
    await shows(page.getByRole('region', { name: 'Fork' }), /The original used \$0\.03\..*Run for at most \$0\.09$/);
    await start(page);
    await shows(answerOf(page), /^Hi guest\. Booked: Room 7\.$/);
    await shows(page.getByRole('region', { name: 'Answer' }).locator('del, ins'), /^Dear\nHi$/);
    await shows(page.getByRole('status'), /answered 2 calls/);
    await shows(page.locator('.card h2'), /^A desk ok\nB desk ok fork$/);
    await shows(
      page.getByRole('region', { name: 'Changes' }).locator('h3'),
      /^desk › writer › chat echo instructions\n/,
    );
    assert.deepEqual([countOf('calls') - before, countOf('effects')], [1, 1]);
  }
});

test("a reply and a tool's result can be edited", async (t) => {
  const page = await formAt(t, /^clerk/);
  await page.getByRole('button', { name: 'Reply' }).click();
  await page.getByRole('textbox', { name: 'Reply' }).fill('We are full.');
  await start(page);
  await shows(answerOf(page), /^Dear guest\. We are full\.$/);
  const other = await formAt(t, /^tool book/);
  await other.getByRole('textbox', { name: 'Result' }).fill('Room 9.');
  await start(other);
  await shows(answerOf(other), /^Dear guest\. Booked: Room 9\.$/);
  assert.equal(countOf('effects'), 1);
});

test('an edit to the code is picked up with no restart, and so is a mistake in it', async (t) => {
  t.after(() => edit('Dear guest.'));
  const page = await open(t, `${studio.url}#run?id=${id}`);
  await page.getByRole('link', { name: 'Fork', exact: true }).click();
  writeFileSync(join(dir, 'agents.mjs'), 'throw new Error("A typo.")');
  await start(page);
  await shows(page.getByRole('alert'), /agents\.mjs failed to load: A typo\./);
  edit('Good day.');
  await start(page);
  await shows(answerOf(page), /^Good day\. Booked/);
});

test('no call is made past the cap, or past --budget', async (t) => {
  assert.match((await spancast(['studio', '--budget', '1usd'])).stderr, /need --app/);
  const own = await studioIn(dir, ['--app', 'agents.mjs', '--budget', '0.02usd']);
  t.after(own.stop);
  const [page, before] = [await formAt(t, /^writer/, own.url), countOf('calls')];
  await shows(page.getByRole('region', { name: 'Fork' }), /\$0\.02 is left\. Run for at most \$0\.02$/);
  for (const [cap, message] of [
    ['5', /Of --budget, \$0\.0200 is left/],
    ['0.0001', /budget "fork"/i],
  ] as const) {
    await page.getByLabel('Cap').fill(cap);
    await start(page);
    await shows(page.getByRole('alert'), message);
  }
  assert.equal(countOf('calls'), before);
});

test('a coding agent forks until its budget is spent, and needs one', async (t) => {
  assert.match((await spancast(['mcp', '--app', 'agents.mjs'])).stderr, /both --app and --budget/);
  const { call, close } = await mcpIn(dir, ['--app', 'agents.mjs', '--budget', '0.01usd']);
  t.after(close);
  const [change, before] = [{ trace: id, at: 'writer', instructions: 'Hi.' }, countOf('calls')];
  assert.match(
    await call('fork', change),
    /ok, "Hi\. Booked: Room 7\.".*\$0 is left.*a: "Dear guest\."\n {2}b: "Hi\."/s,
  );
  await assert.rejects(call('fork', change), /\$0 is left/);
  assert.deepEqual([countOf('calls') - before, countOf('effects')], [1, 1]);
});
