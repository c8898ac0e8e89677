// A feature is its folder, and the lines that name it in the chain and the entry points.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';

const exec = promisify(execFile);

const PROGRAM = `
import { ask, role, run } from './src/index.js';
const model = { name: 'mine', generate: () => ({ text: 'Hello.' }) };
const greet = role('Greet.', () => ask('Hi'));
console.log((await run(greet, { model })).output);
await run(greet, JSON.parse(process.argv[2] ?? '')).catch((error) => console.log(error.code));
`;

function removeFeature(src: string, folder: string): void {
  // Forks and evaluations are made of recordings, under a budget.
  for (const gone of [folder, 'evaluate', 'testing', 'internal.ts']) rmSync(join(src, gone), { recursive: true });
  for (const file of ['index.ts', 'run/chain.ts'].map((name) => join(src, name))) {
    const naming = new RegExp(`^(?:import|export) [^;]*/(?:${folder}|evaluate)/[^;]*;`, 'gm');
    let source = readFileSync(file, 'utf8');
    for (const line of source.match(naming) ?? []) {
      source = source.replace(line, '').replace(new RegExp(`^  ${/^import \{ (\w+)/.exec(line)?.[1]},.*`, 'm'), '');
    }
    writeFileSync(file, source);
  }
}

const OPTIONS = {
  budget: { budget: { tokens: 9 } },
  replay: { resume: 'a' },
  limits: { concurrency: 1 },
};

for (const [folder, option] of Object.entries(OPTIONS)) {
  test(`without ${folder}/ the sdk compiles and runs, and refuses that feature's option`, async (t) => {
    const root = mkdtempSync(join(tmpdir(), 'spancast-feature-'));
    t.after(() => rmSync(root, { recursive: true }));
    cpSync('packages/sdk/src', join(root, 'src'), { recursive: true, filter: (file) => !file.endsWith('.test.ts') });
    removeFeature(join(root, 'src'), folder);
    symlinkSync(realpathSync('node_modules'), join(root, 'node_modules'));
    writeFileSync(join(root, 'main.ts'), PROGRAM);
    writeFileSync(join(root, 'package.json'), '{ "type": "module" }');
    const compilerOptions = { outDir: 'out', noEmit: false, rootDir: '.' };
    writeFileSync(
      join(root, 'tsconfig.json'),
      JSON.stringify({ extends: resolve('tsconfig.base.json'), compilerOptions, files: ['main.ts'] }),
    );
    await exec(process.execPath, ['node_modules/typescript/bin/tsc', '-p', root]).catch(({ stdout }) =>
      assert.fail(stdout),
    );
    const { stdout } = await exec(process.execPath, [join(root, 'out/main.js'), JSON.stringify(option)]);
    assert.equal(stdout, 'Hello.\nUNKNOWN_OPTION\n');
  });
}
