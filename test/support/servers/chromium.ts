import { type Browser, chromium } from 'playwright-core';
import { downloading, onPath, run, tool, withLock } from './install.js';

const QUIET_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

// Chrome comes first because Ubuntu's `chromium` is often a stub for a snap.
const find = (): string | undefined => ['google-chrome', 'chromium', 'chromium-browser'].map(onPath).find(Boolean);

/** The browser named by CHROMIUM, else the one on PATH, else Debian's, which is installed when we are root. */
export async function chromiumPath(): Promise<string> {
  const named = process.env.CHROMIUM;
  if (named) {
    const path = onPath(named);
    if (!path) throw new Error(`CHROMIUM is "${named}", which does not exist. Set it to the path of Chromium.`);
    return path;
  }
  // Looking under the lock keeps us from finding a browser that another process has half installed.
  const path = await withLock('chromium', async () => {
    if (!find() && process.getuid?.() === 0) {
      const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
      const flags = ['--yes', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=300'];
      await downloading(async () => {
        await run(tool('apt-get'), ['update']);
        await run(tool('apt-get'), ['install', ...flags, 'chromium'], { env });
      });
    }
    return find();
  });
  if (!path)
    throw new Error('No Chromium on PATH. Install it (apt-get install chromium), or set CHROMIUM to its path.');
  return path;
}

/** A headless browser that makes no connections of its own. End it with `close()`. */
export async function launchChromium(): Promise<Browser> {
  return chromium.launch({ executablePath: await chromiumPath(), args: QUIET_FLAGS });
}
