import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

/**
 * npm and pip take nothing that was released later, at any depth, so that a new release cannot change the result of a
 * commit.
 */
export const RELEASED_BEFORE = process.env.SPANCAST_TEST_NEWEST ? new Date().toISOString() : '2026-12-31T00:00:00Z';
/** The pip of an older Python cannot go by a date. */
const PIP = 'pip==26.0.1';
const DOWNLOAD_PAUSES_MS = [5000, 30_000];

const HOW_TO_GET = {
  micromamba:
    'See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html, or on GitHub Actions use mamba-org/setup-micromamba.',
  python3: 'Install Python 3.10 or later with its venv module (Debian and Ubuntu: apt-get install python3-venv).',
  'apt-get': 'This part of the tests needs Debian or Ubuntu.',
};

/** The system frees this lock when its holder dies, so an interrupted install never blocks the next. */
const HOLD_LOCK = `import fcntl, sys
file = open(sys.argv[1], "w")
fcntl.flock(file, fcntl.LOCK_EX)
print("locked", flush=True)
sys.stdin.read()`;

export function onPath(program: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, program)).find((path) => existsSync(path));
}

export function tool(program: keyof typeof HOW_TO_GET): string {
  const path = onPath(program);
  if (!path) throw new Error(`The slow test suites need ${program}, which is not on PATH. ${HOW_TO_GET[program]}`);
  return path;
}

/** Runs a program to its end and gives its stdout. A failure's message holds its stderr. */
export async function run(
  program: string,
  args: string[],
  { input = '', ...options }: { cwd?: string; env?: NodeJS.ProcessEnv; input?: string } = {},
): Promise<string> {
  const running = promisify(execFile)(program, args, { ...options, maxBuffer: 256 * 1024 * 1024 });
  // A program that ends without reading its input is judged by its exit code.
  running.child.stdin?.on('error', () => {}).end(input);
  return (await running).stdout;
}

/** Runs `work` again if it fails, since a registry may be away for a moment. */
export async function downloading<T>(work: () => Promise<T>): Promise<T> {
  for (const pauseMs of DOWNLOAD_PAUSES_MS) {
    try {
      return await work();
    } catch (error) {
      console.error(`An install failed, and is tried again in ${pauseMs / 1000} s. ${error}`);
      await sleep(pauseMs);
    }
  }
  return work();
}

const cacheFolder = (): string => resolve(process.env.SPANCAST_TEST_CACHE || join(homedir(), '.cache', 'spancast'));

/** Runs `work` while no other process that uses this cache holds the lock of this name. */
export async function withLock<T>(name: string, work: () => Promise<T>): Promise<T> {
  await mkdir(cacheFolder(), { recursive: true });
  const file = join(cacheFolder(), `${name}.lock`);
  const holder = spawn(tool('python3'), ['-c', HOLD_LOCK, file], { stdio: ['pipe', 'pipe', 'inherit'] });
  try {
    const locked = await Promise.race([
      once(holder.stdout, 'data').then(() => true),
      once(holder, 'exit').then(() => false),
    ]);
    if (!locked) throw new Error(`Could not lock ${file}. Set SPANCAST_TEST_CACHE to a folder that you can write to.`);
    return await work();
  } finally {
    holder.stdin.destroy();
  }
}

/**
 * Gives the cache's folder for `name`, which `build` fills on first use. Change the name when the contents change.
 * Conda and Python environments cannot be moved, so each attempt has its own folder, and a link marks the finished one.
 */
export async function cached(name: string, build: (folder: string) => Promise<unknown>): Promise<string> {
  const cache = cacheFolder();
  const link = join(cache, name);
  if (existsSync(link)) return link;
  async function attempt(): Promise<void> {
    if (existsSync(link)) return;
    const leftovers = (await readdir(cache)).filter((entry) => entry === name || entry.startsWith(`${name}.build-`));
    // An interrupted installer may still be writing to its folder, which must not fail this attempt.
    await Promise.allSettled(leftovers.map((entry) => rm(join(cache, entry), { recursive: true })));
    console.error(`Installing ${name} into ${cache} (once)`);
    const folder = await mkdtemp(`${link}.build-`);
    await build(folder);
    await symlink(basename(folder), link);
  }
  await withLock(name, () => downloading(attempt));
  return link;
}

const nameOf = (packages: string[]): string => packages.join('+').replace(/[^\w.+-]+/g, '-');

/** Installs conda-forge packages and gives their bin folder. Give exact versions: micromamba takes no date. */
export async function conda(...packages: string[]): Promise<string> {
  const folder = await cached(`conda-${nameOf(packages)}`, (target) => {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    return run(tool('micromamba'), ['create', '--yes', '--prefix', join(target, 'env'), ...channel, ...packages]);
  });
  return join(folder, 'env', 'bin');
}

/** Installs PyPI packages into a virtual environment and gives its python. */
export async function pypi(...packages: string[]): Promise<string> {
  const folder = await cached(`pypi-${nameOf(packages)}-${RELEASED_BEFORE.slice(0, 10)}`, async (target) => {
    await run(tool('python3'), ['-m', 'venv', target]);
    const install = (...args: string[]): Promise<string> =>
      run(join(target, 'bin', 'python'), ['-m', 'pip', 'install', '--no-compile', '--no-cache-dir', ...args]);
    await install(PIP);
    await install('--uploaded-prior-to', RELEASED_BEFORE, ...packages);
  });
  return join(folder, 'bin', 'python');
}

/** Unpacks Debian packages, without their dependencies or services, and gives their bin folder. Needs no root. */
export async function debian(...packages: string[]): Promise<string> {
  const folder = await cached(`debian-${nameOf(packages)}`, async (target) => {
    // Package lists of our own: the system's may be stale, and only root can update them.
    const apt = join(target, 'apt');
    await mkdir(join(apt, 'lists', 'partial'), { recursive: true });
    const options = ['-o', `Dir::State::Lists=${join(apt, 'lists')}`, '-o', `Dir::Cache=${apt}`];
    await run(tool('apt-get'), [...options, 'update']);
    await run(tool('apt-get'), [...options, 'download', ...packages], { cwd: apt });
    const archives = (await readdir(apt)).filter((file) => file.endsWith('.deb'));
    for (const archive of archives) await run('dpkg', ['-x', join(apt, archive), target]);
    await rm(apt, { recursive: true });
  });
  return join(folder, 'usr', 'bin');
}
