// Bundles TypeScript programs for the tests. With tsx, a process takes over a second to load the source, file by file.
import { mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, transform } from 'esbuild';

/** A module finds its neighbours from where its source is, whichever bundle it ends up in. */
const ownUrl = {
  name: 'own-url',
  setup({ onLoad }) {
    onLoad({ filter: /\.(ts|mjs)$/ }, async ({ path }) => {
      const source = readFileSync(path, 'utf8');
      if (!source.includes('import.meta.url')) return undefined;
      const define = { 'import.meta.url': JSON.stringify(pathToFileURL(path).href) };
      const { code } = await transform(source, { loader: 'ts', define, sourcemap: 'inline', sourcefile: path });
      return { contents: code };
    });
  },
};

/** Gives a file that plain `node` runs for each of `files`. They are removed when this process ends. */
export async function compile(files) {
  const outdir = mkdtempSync(join(realpathSync(tmpdir()), 'spancast-compiled-'));
  process.on('exit', () => rmSync(outdir, { recursive: true, force: true }));
  symlinkSync(realpathSync('node_modules'), join(outdir, 'node_modules'), 'junction');
  await build({
    entryPoints: files,
    outdir,
    outbase: '.',
    outExtension: { '.js': '.mjs' },
    bundle: true,
    // The sdk is then written once, and not for each file.
    splitting: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20',
    keepNames: true,
    sourcemap: true,
    sourcesContent: false,
    plugins: [ownUrl],
    logLevel: 'error',
  });
  return files.map((file) => join(outdir, relative('.', file).replace(/\.ts$/, '.mjs')));
}
