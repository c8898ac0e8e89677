// An application outside the checkout, which gets Spancast as its users do.
import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { downloading, RELEASED_BEFORE } from '../support/servers/install.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CONSUMERS = join(ROOT, 'test/package/consumers');

const exec = promisify(execFile);
/** What `npm run` and the test runner tell their children would mislead another project's npm and test runner. */
const INHERITED = /^(npm_(package|lifecycle|config_local|execpath|node_execpath)|NODE_TEST|NODE$|INIT_CWD)/;

const scratch = mkdtempSync(join(tmpdir(), 'spancast-package-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export interface Output {
  readonly stdout: string;
  readonly stderr: string;
}

export class Project {
  /** `nodeFolder` holds the `node` that it runs on. */
  constructor(
    readonly folder: string = mkdtempSync(join(scratch, 'app-')),
    readonly nodeFolder: string = dirname(process.execPath),
  ) {}

  get env(): NodeJS.ProcessEnv {
    const kept = Object.entries(process.env).filter(([name]) => !INHERITED.test(name));
    return { ...Object.fromEntries(kept), PATH: [this.nodeFolder, process.env.PATH].join(delimiter) };
  }

  /** A folder inside this one, which finds the same packages. */
  child(name: string): Project {
    mkdirSync(join(this.folder, name));
    return new Project(join(this.folder, name), this.nodeFolder);
  }

  write(file: string, content: string | object): void {
    writeFileSync(join(this.folder, file), typeof content === 'string' ? content : JSON.stringify(content));
  }

  copy(source: string, target: string): void {
    const filter = (path: string): boolean => !/[\\/](node_modules|dist)$/.test(path);
    cpSync(source, join(this.folder, target), { recursive: true, filter });
  }

  /** Runs a program to its end. A failure's message holds all that it printed. */
  run([program = '', ...args]: readonly string[], env: NodeJS.ProcessEnv = {}): Promise<Output> {
    const options = { cwd: this.folder, env: { ...this.env, ...env }, maxBuffer: 64 * 1024 * 1024 };
    return exec(program, args, options).catch((error) => {
      throw new Error(error.message + error.stdout);
    });
  }

  /** Takes what npm's cache has, unless the newest is wanted. */
  install(...packages: string[]): Promise<Output> {
    const isFresh = process.env.SPANCAST_TEST_NEWEST || packages.some((name) => name.endsWith('@latest'));
    const flags = ['--no-audit', '--no-fund', `--before=${RELEASED_BEFORE}`, ...(isFresh ? [] : ['--prefer-offline'])];
    return downloading(() => this.run(['npm', 'install', ...flags, ...packages]));
  }
}

let packed: Promise<string> | undefined;

/** The path of the package as `npm pack` makes it. */
export function tarball(): Promise<string> {
  packed ??= new Project(ROOT)
    .run(['npm', 'pack', '--silent', '--pack-destination', scratch])
    .then(({ stdout }) => join(scratch, stdout.trim().split('\n').at(-1) as string));
  return packed;
}
