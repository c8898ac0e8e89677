import assert from 'node:assert/strict';
import { after, type TestContext } from 'node:test';
import type { BrowserContextOptions, Locator, Page } from 'playwright-core';
import { launchChromium } from '../support/servers/chromium.js';

const browser = await launchChromium();
after(() => browser.close());

/** Fails the test if the page asks for anything but its own server's routes, throws, or breaks its policy. */
export async function open(t: TestContext, url: string, options: BrowserContextOptions = {}): Promise<Page> {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const troubles: string[] = [];
  const api = `${new URL(url).origin}/api/`;
  page.on('request', (sent) => sent.isNavigationRequest() || sent.url().startsWith(api) || troubles.push(sent.url()));
  // A test of an error's page has its failed request logged.
  page.on('console', (message) => message.location().url.startsWith(api) || troubles.push(message.text()));
  page.on('pageerror', (error) => troubles.push(error.message));
  t.after(() => page.close().then(() => assert.deepEqual(troubles, [])));
  await page.goto(url);
  return page;
}

/** Waits until the text of all that `locator` finds, a line for each, matches. */
export async function shows(locator: Locator, pattern: RegExp): Promise<void> {
  const read = async () => (await locator.allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim()).join('\n');
  for (const end = Date.now() + 60_000; !pattern.test(await read()) && Date.now() < end; )
    await locator.page().waitForTimeout(50);
  assert.match(await read(), pattern);
}

export async function press(page: Page, ...keys: string[]): Promise<void> {
  for (const key of keys) await page.keyboard.press(key);
}

export const paneOf = (page: Page): Locator => page.getByRole('region', { name: 'The chosen step' });
export const chosenOf = (page: Page): Locator => page.locator('[aria-selected=true]');
export const widthOf = (page: Page): Promise<number> => page.evaluate('document.documentElement.scrollWidth');
