import { spawn } from 'node:child_process';
import { warn } from './commands/output.js';

const OPENERS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ['open'],
  // explorer.exe takes a URL with a query for a folder.
  win32: ['rundll32', 'url.dll,FileProtocolHandler'],
};

/** It opens nothing for a program that asks for JSON, or in CI. */
export function openInBrowser(url: string, { open, json }: { open: boolean; json?: boolean }): void {
  const { BROWSER, CI } = process.env;
  if (!open || json || CI) return;
  const [opener = 'xdg-open', ...args] = BROWSER ? [BROWSER] : (OPENERS[process.platform] ?? []);
  spawn(opener, [...args, url], { detached: true, stdio: 'ignore' })
    .on('error', () => warn('No browser could be started. Open it yourself, or set BROWSER.'))
    .unref();
}
