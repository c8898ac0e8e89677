// Finds the code samples of the manual, and runs them as a reader would.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { serveModel } from './http-model.js';
import { standInModel } from './stand-in.js';

export interface Block {
  readonly page: string;
  readonly line: number;
  readonly info: string;
  /** The comment on the line before the block, if there is one. */
  readonly note: string | undefined;
  readonly text: string;
}

export interface Sample {
  readonly name: string;
  readonly needsStack: boolean;
  code: string;
  output?: string;
}

const pagesIn = (folder: string) =>
  readdirSync(folder)
    .filter((name) => name.endsWith('.md'))
    .map((name) => `${folder}/${name}`);

export const PAGES = ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', ...pagesIn('docs'), ...pagesIn('docs/api')];

export function blocksOf(page: string): Block[] {
  const source = readFileSync(page, 'utf8');
  return [...source.matchAll(/(?:^<!-- (.*) -->\n)?^```(.*)\n([\s\S]*?)^```$/gm)].map(
    ({ 1: note, 2: info = '', 3: text = '', index }) => ({
      page,
      line: source.slice(0, index).split('\n').length,
      info,
      note,
      text,
    }),
  );
}

export function samplesOf(page: string): Sample[] {
  const samples: Sample[] = [];
  for (const { line, info, note, text } of blocksOf(page)) {
    const last = samples.at(-1);
    if (note === 'output' && last) last.output = (last.output ?? '') + text;
    else if (!/^(ts|typescript)\b/.test(info) || note?.startsWith('from:')) continue;
    // The reference's other blocks are signatures.
    else if (page.startsWith('docs/api/') && !text.startsWith('import ')) continue;
    else if (info.includes('continued') && last) last.code += text;
    else samples.push({ name: `${page.replace(/\W+/g, '-')}-${line}`, needsStack: info.includes('stack'), code: text });
  }
  return samples;
}

const exec = promisify(execFile);

/** A project outside the checkout that has the built package and the samples. */
export class SampleProject {
  readonly folder = mkdtempSync(join(tmpdir(), 'spancast-docs-'));
  #compiled: Promise<string> | undefined;

  constructor(samples: readonly Sample[]) {
    const modules = join(this.folder, 'node_modules');
    mkdirSync(modules);
    for (const name of readdirSync('node_modules'))
      symlinkSync(realpathSync(join('node_modules', name)), join(modules, name));
    symlinkSync(resolve('.'), join(modules, 'spancast'));
    const compilerOptions = {
      target: 'ES2022',
      module: 'nodenext',
      types: ['node'],
      strict: true,
      skipLibCheck: true,
    };
    writeFileSync(join(this.folder, 'package.json'), '{ "type": "module" }');
    writeFileSync(join(this.folder, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['*/sample.ts'] }));
    for (const { name, code } of samples) {
      mkdirSync(join(this.folder, name));
      writeFileSync(join(this.folder, name, 'sample.ts'), `${code}\nexport {};\n`);
    }
  }

  /** Compiles all samples once, so that each runs on plain Node, and gives the compiler's complaints. */
  #compile(): Promise<string> {
    this.#compiled ??= exec(process.execPath, [resolve('node_modules/typescript/bin/tsc'), '-p', this.folder]).then(
      () => '',
      (error) => error.message + error.stdout,
    );
    return this.#compiled;
  }

  async typeCheck(): Promise<void> {
    const complaints = await this.#compile();
    if (complaints) assert.fail(complaints);
  }

  async run({ name, output }: Sample, env: Record<string, string> = {}): Promise<void> {
    await this.#compile();
    const server = await serveModel(standInModel());
    try {
      const { stdout } = await exec(process.execPath, ['sample.js'], {
        cwd: join(this.folder, name),
        env: { PATH: process.env.PATH, ...server.env, ...env },
        timeout: 90_000,
      }).catch((error) => assert.fail(error.message + error.stdout));
      if (output !== undefined) assert.equal(stdout.trimEnd(), output.trimEnd());
    } finally {
      await server.close();
    }
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }
}
