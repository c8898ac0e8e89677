// Makes a declaration report for each entry point of package.json, with API Extractor.
import { copyFile, mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached, RELEASED_BEFORE, run } from '../test/support/servers/install.js';

const VERSION = '7.61.0';
const ROOT = fileURLToPath(new URL('..', import.meta.url));

/** Where the committed reports are. */
export const REPORTS = join(ROOT, 'api');

/** It brings its own TypeScript, whose `tsc` would compete with the project's, so it is installed apart. */
async function loadExtractor() {
  const folder = await cached(`api-extractor-${VERSION}`, (target) => {
    const flags = ['--prefix', target, '--ignore-scripts', '--no-audit', '--no-fund', `--before=${RELEASED_BEFORE}`];
    return run('npm', ['install', ...flags, `@microsoft/api-extractor@${VERSION}`], { cwd: target });
  });
  return createRequire(join(folder, 'package.json'))('@microsoft/api-extractor');
}

/** Each entry point's report name, and its declaration file in a package built in `folder`. */
async function entryPoints(folder: string): Promise<{ name: string; file: string }[]> {
  const { exports } = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8'));
  return Object.entries<{ import?: string }>(exports).flatMap(([path, target]) => {
    if (!target.import) return [];
    const name = path.replace('.', 'spancast').replace('/', '-');
    return [{ name: `${name}.api.md`, file: join(folder, target.import.replace(/\.js$/, '.d.ts')) }];
  });
}

async function emitDeclarations(folder: string): Promise<void> {
  await copyFile(join(ROOT, 'package.json'), join(folder, 'package.json'));
  await symlink(join(ROOT, 'node_modules'), join(folder, 'node_modules'), 'junction');
  const out = join(folder, 'dist', 'esm');
  const flags = ['-p', 'tsconfig.build.json', '--emitDeclarationOnly', '--removeComments', '--outDir', out];
  await run(process.execPath, ['node_modules/typescript/bin/tsc', ...flags], { cwd: ROOT });
  // The generator does not follow a namespace's `export { stream }`, which is how `ask.stream` is declared.
  for (const name of (await readdir(out, { recursive: true })).filter((file) => file.endsWith('.d.ts'))) {
    const text = await readFile(join(out, name), 'utf8');
    // Through an alias, since `const stream: typeof stream` would mean itself.
    const followed = text.replace(
      /^export declare namespace (\w+) \{\s+export \{ (\w+)(?: as (\w+))? \};/gm,
      (_, owner, local, member = local) =>
        `type ${owner}_${member} = typeof ${local};\nexport declare namespace ${owner} {\n    const ${member}: ${owner}_${member};`,
    );
    if (followed !== text) await writeFile(join(out, name), followed);
  }
}

function configOf(folder: string, name: string, file: string, files: string[]): object {
  const compilerOptions = { target: 'ES2022', module: 'nodenext', types: ['node'], strict: true, skipLibCheck: true };
  return {
    projectFolder: folder,
    mainEntryPointFilePath: file,
    newlineKind: 'lf',
    compiler: { overrideTsconfig: { compilerOptions, files } },
    // A type that is reachable but not exported binds us as much as one that is.
    apiReport: {
      enabled: true,
      includeForgottenExports: true,
      reportFileName: name,
      reportFolder: folder,
      reportTempFolder: folder,
    },
    messages: { extractorMessageReporting: { default: { logLevel: 'none' } } },
  };
}

/** Without the generator's comments, which only say that the source's were left out. */
const tidy = (report: string): string =>
  report.replace(/^ *\/\/ (?:@public.*|\(undocumented\)|\(No @packageDocumentation.*)\n/gm, '');

/** Leaves out what an entry point only borrows from `spancast`, so that one change shows once. */
function withoutBorrowed(report: string, main: string): string {
  const inMain = new Set(main.split('\n\n').map((block) => block.replace(/^export /, '')));
  const borrowed = (block: string): boolean => /^(?:interface|type|class|const) /.test(block) && inMain.has(block);
  return report
    .split('\n\n')
    .filter((block) => !borrowed(block))
    .join('\n\n');
}

/** The reports of the source as it is now, by file name. */
export async function makeReports(): Promise<Map<string, string>> {
  const { CompilerState, Extractor, ExtractorConfig } = await loadExtractor();
  const folder = await mkdtemp(join(tmpdir(), 'spancast-api-'));
  try {
    await emitDeclarations(folder);
    const entries = await entryPoints(folder);
    const files = entries.map(({ file }) => file);
    const reports = new Map<string, string>();
    let compilerState: unknown;
    for (const { name, file } of entries) {
      const config = ExtractorConfig.prepare({
        configObject: configOf(folder, name, file, files),
        packageJsonFullPath: join(folder, 'package.json'),
      });
      compilerState ??= CompilerState.create(config);
      const messageCallback = (message: { logLevel: string; handled: boolean }): void => {
        message.handled = message.logLevel !== 'error';
      };
      const { succeeded } = Extractor.invoke(config, { compilerState, localBuild: true, messageCallback });
      if (!succeeded) throw new Error(`API Extractor could not make ${name}. Its errors are above.`);
      const report = tidy(await readFile(join(folder, name), 'utf8'));
      reports.set(name, withoutBorrowed(report, reports.get('spancast.api.md') ?? ''));
    }
    return reports;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
