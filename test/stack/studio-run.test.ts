// The page of one run, as `view` writes it, in a real browser.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { type TestContext, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { Agent, ask, configure, each, folderRecordings, parallel, pipeline, Role, role, tool } from 'spancast';
import { callsTool, fails, says, scriptedModel } from 'spancast/testing';
import { z } from 'zod';
import { agent, desk, HOSTILE, Verdict, workspace } from '../cli/support.js';
import { chosenOf, open, paneOf, press, shows, widthOf } from '../studio/browser.js';

const { dir, record, spancast } = workspace();

async function fileOf(id: string): Promise<string> {
  const file = join(dir, `${id}.html`);
  assert.equal((await spancast(['view', id, '--no-open', '-o', file])).code, 0);
  return pathToFileURL(file).href;
}
const view = async (t: TestContext, ...run: Parameters<typeof record>) => open(t, await fileOf(await record(...run)));
const healthy = await fileOf(await record(() => desk()('What makes the tides?')));

test('it has the waterfall, the sequence, the retention and each reply, and no action that needs a server', async (t) => {
  const page = await open(t, healthy);
  await page
    .getByRole('treeitem', { name: /chat scripted/ })
    .last()
    .click();
  assert.equal(await page.getByRole('treeitem').count(), 14);
  await shows(paneOf(page), /"passed": true.*You are the critic\..*twice a day/);
  assert.equal(await page.getByText(/Fork|Keep as case|Trends/).count(), 0);
  await page.getByRole('button', { name: 'Sequence' }).click();
  await shows(
    page.getByRole('option'),
    /reviewed to writer: task.*critic to reviewed: ✗ rejected Say how often.*critic to writer: feedback.*✓ passed/s,
  );
  await page.getByRole('button', { name: 'Suspects' }).click();
  await shows(page.getByRole('table', { name: 'Retention' }).getByRole('row'), /^writer \d+%.*\nwriter \d+%/);
});

test('a failed run opens at its suspect', async (t) => {
  const members = {
    slow: agent('slow', [says('Late', { delayMs: 60_000 })]),
    bad: agent('bad', [fails(400, { delayMs: 20 })]),
  };
  const page = await view(t, () => pipeline([desk(), parallel({ members })])('What makes the tides?'));
  await shows(page.getByRole('complementary'), /^bad error/);
  await shows(paneOf(page), /parallel › bad chat scripted failed.*Scripted failure 400/);
});

test('the prompt shown is the one that was sent, with the tools that were offered', async (t) => {
  const model = scriptedModel([says({ passed: true })]);
  const find = tool({ name: 'find', description: 'Finds an order.', input: z.object({ order: z.string() }) }, () => '');
  const judge = role({ name: 'judge', instructions: 'You judge.', tools: [find] }, (text: string) =>
    ask(`Judge this:\n  ${text}`, { ...model.settings, output: Verdict }),
  );
  const page = await view(t, () => judge('A  draft'), { goal: 'Tides, for children' });
  const sent = model.requests[0]?.messages.map(({ content }) => content);
  assert.match(String(sent), /Tides, for children.*passed|passed.*Tides, for children/s);
  for (const name of [/^judge/, /^chat/]) {
    await page.getByRole('treeitem', { name }).click();
    await shows(paneOf(page).getByRole('heading', { level: 2 }), name);
    assert.deepEqual(
      await page.getByRole('region', { name: 'Prompt, as sent' }).locator('pre').allTextContents(),
      sent,
    );
    await page.locator('summary', { hasText: 'find' }).click();
    await shows(page.getByRole('region', { name: 'Tools offered' }), /Finds an order\..*"order"/);
  }
});

test('the cost chart ranks by money, and goes by role, agent or model', async (t) => {
  const askOf = (model: string, inputTokens: number) =>
    ask('Go', { client: scriptedModel([says('Done.', { usage: { inputTokens, outputTokens: 0 } })]).client, model });
  @Agent({ name: 'desk' })
  class Desk {
    @Role('-')
    wordy() {
      return askOf('cheap', 5000);
    }
    @Role('-')
    terse() {
      return askOf('dear', 100);
    }
  }
  configure({ prices: { cheap: { input: 1, output: 1 }, dear: { input: 100, output: 100 } } });
  const page = await view(t, () => Promise.all([new Desk().wordy(), new Desk().terse()]));
  await page.getByRole('button', { name: 'Cost' }).click();
  const rows = page.locator('.costs tbody tr');
  await shows(rows, /^desk\.terse 1 100 \$0\.0100\ndesk\.wordy 1 5,000 \$0\.0050$/);
  const [dear, cheap] = await Promise.all((await page.locator('.stack i').all()).map((bar) => bar.boundingBox()));
  assert.equal(Math.round((dear?.width ?? 0) / (cheap?.width ?? 1)), 2);
  await page.getByRole('button', { name: 'By model' }).click();
  await shows(rows, /^dear .*\ncheap /);
  await page.getByRole('button', { name: 'By agent' }).click();
  await shows(rows, /^desk 2 5,100 \$0\.0150$/);
});

test('estimated usage is marked wherever it is summed, and reported usage is not', async (t) => {
  const model = { name: 'silent', generate: async () => ({ text: 'Done.' }) };
  const guesser = role({ name: 'guesser', instructions: '-' }, (text: string) => ask(text, { model }));
  const page = await view(t, () => pipeline([guesser, agent('counter', ['Done.'])])('Go'));
  await shows(page.locator('.heading'), /Tokens, estimated ~\d+/);
  await shows(page.getByRole('treeitem', { name: /^guesser/ }), /~\d+/);
  await shows(page.getByRole('treeitem', { name: /^counter/ }), /^[^~]+$/);
  await page.getByRole('button', { name: 'Cost' }).click();
  await shows(page.locator('.costs tr', { hasText: 'guesser' }), /~\d+/);
});

test('a search jumps to its hit, however far or folded, and marks it', async (t) => {
  const forms = Array.from({ length: 80 }, (_, n) => `Form ${n}`);
  const reply = `${'Filed.\n'.repeat(200)}Go to the Café Straße.`;
  const clerk = agent('clerk', [
    ({ messages }) => (/Form 70/.test(String(messages.at(-1)?.content)) ? reply : 'Filed.'),
  ]);
  const page = await view(t, async () => void (await each(async (form: string) => void (await clerk(form)))(forms)));
  await press(page, 'Home', 'ArrowLeft', '/');
  await shows(page.getByRole('treeitem'), /^run[^\n]*$/);
  await page.keyboard.type('cafe STRASSE');
  await shows(paneOf(page).locator('mark'), /^Café\nStraße$/);
  for (const shown of [chosenOf(page), paneOf(page).locator('mark').first()]) {
    const { y = -1 } = (await shown.boundingBox()) ?? {};
    assert.ok(y > 100 && y < 880, `at ${y}`);
  }
  await shows(page.locator('.search output'), /^1 of 2$/);
  await press(page, 'Enter');
  await shows(chosenOf(page), /^chat scripted/);
});

test('a run that waits for approval says so, and nowhere looks cancelled', async (t) => {
  const refund = tool(
    { name: 'refund', description: '-', input: z.object({ usd: z.number() }), approval: true },
    () => '',
  );
  const { settings } = scriptedModel([callsTool('refund', { usd: 500 })]);
  const billing = role({ name: 'billing', instructions: '-', tools: [refund] }, () => ask('Refund it.', settings));
  const page = await view(t, billing, { recordings: folderRecordings(dir) });
  await shows(page.getByRole('heading', { level: 1 }), /^billing waits for approval$/);
  await shows(paneOf(page), /approval of refund.*"usd": 500/);
  for (const tab of ['1', '2', '4']) {
    await press(page, tab);
    assert.doesNotMatch(await page.locator('main').innerText(), /cancel/i);
  }
});

test('the items of each are told apart, in the tree and in the sequence', async (t) => {
  const page = await view(t, () => each(agent('clerk', ['Filed.']))(['Late parcel', { size: 'Wrong size' }]));
  await shows(page.getByRole('treeitem', { name: /^clerk/ }), /^clerk item 1: Late parcel.*\nclerk item 2: Wrong size/);
  await press(page, '2');
  await shows(page.getByRole('option'), /item 1 Late parcel.*item 2 Wrong size/s);
});

test('a step can be linked, and Back and Forward retrace the way', async (t) => {
  const page = await open(t, healthy);
  const title = paneOf(page).getByRole('heading', { level: 2 });
  await page.getByRole('treeitem', { name: /^tool search/ }).click();
  await page
    .getByRole('treeitem', { name: /^critic/ })
    .first()
    .click();
  await page.getByRole('button', { name: 'Sequence' }).click();
  const linked = await open(t, page.url());
  await shows(paneOf(linked).getByRole('heading', { level: 2 }), /^critic$/);
  await linked.getByRole('listbox', { name: 'Sequence' }).waitFor();
  await page.goBack();
  await page.getByRole('tree').waitFor();
  await page.goBack();
  await shows(title, /^tool search$/);
  await page.goForward();
  await shows(title, /^critic$/);
});

test('the keyboard reaches every step, folds, reads and comes back', async (t) => {
  const page = await open(t, healthy);
  await press(page, 'Home', 'ArrowDown', 'j');
  await shows(paneOf(page).getByRole('heading', { level: 2 }), /^writer$/);
  await press(page, 'ArrowLeft');
  assert.equal(await page.getByRole('treeitem').count(), 11);
  await press(page, 'ArrowRight', 'End', 'Enter');
  assert.deepEqual([await page.getByRole('treeitem').count(), await paneOf(page).locator(':focus').count()], [14, 1]);
  await press(page, 'Escape', 'ArrowLeft');
  await shows(chosenOf(page), /^critic/);
  await press(page, 'w');
  assert.equal((await paneOf(page).boundingBox())?.width, 1280);
  await press(page, '?');
  await shows(page.getByRole('dialog'), /Widen the reading pane/);
});

test('it follows the system into the dark, and the button overrides that', async (t) => {
  const page = await open(t, healthy, { colorScheme: 'dark' });
  const red = () => page.evaluate('Number(/\\d+/.exec(getComputedStyle(document.body).backgroundColor))');
  assert.ok(Number(await red()) < 40);
  await page.getByRole('button', { name: /light and dark/ }).click();
  await page.reload();
  assert.ok(Number(await red()) > 220);
});

test("a model's markup stays text, loads nothing, and fits a phone", async (t) => {
  let loads = 0;
  const decoy = createServer((_request, response) => response.end(String(loads++))).listen(0, '127.0.0.1');
  t.after(() => decoy.close());
  await once(decoy, 'listening');
  const url = `http://127.0.0.1:${(decoy.address() as AddressInfo).port}/`;
  const said = `${HOSTILE} ![a](${url}) <img src="${url}"> ${'w'.repeat(300)}`;
  const team = pipeline([agent(HOSTILE, [said]), () => Promise.reject(new Error(said))]);
  const page = await view(t, () => team(said), { name: said, tenant: HOSTILE, goal: said });
  await page.setViewportSize({ width: 360, height: 800 });
  for (const row of await page.getByRole('treeitem').all()) {
    await row.click();
    await shows(paneOf(page), /<\/script><img src=x.*\\u202e/);
  }
  for (const tab of ['1', '2', '3', '4']) {
    await press(page, tab);
    assert.deepEqual([await page.locator('img').count(), await page.locator('script').count()], [0, 2]);
    assert.equal(await widthOf(page), 360);
  }
  assert.match(await page.title(), /^<\/script><img/);
  // Even markup that got in could load nothing.
  const bare = await page.context().browser()?.newPage();
  await bare?.goto(page.url());
  await bare?.evaluate(`new Promise((done) => Object.assign(new Image(), { onerror: done, src: '${url}' }))`);
  await bare?.close();
  assert.equal(loads, 0);
});

test('a run of 2,000 spans draws only the rows in view, and can be cut to its critical path', async (t) => {
  const all = each(agent('clerk', [says('Filed.', { delayMs: 2 })]), { concurrency: 8 });
  const page = await view(t, () => all(Array.from({ length: 666 }, (_, n) => `Form ${n}`)));
  await press(page, 'End', 'ArrowUp');
  await shows(chosenOf(page), /^clerk item 666: Form 665/);
  assert.ok((await page.getByRole('treeitem').count()) < 60);
  const rows = async () => Number(await page.evaluate('document.querySelector(".rows").scrollHeight')) / 28;
  assert.equal(Math.round(await rows()), 3 + 666 * 2);
  await page.getByLabel('Critical path only').check();
  assert.ok((await rows()) < 666);
});
