// Builds a scratch copy of the worker with Spancast's source in it. That is where a guard is taken out.
import { readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';

const ROOT = realpathSync(fileURLToPath(new URL('../..', import.meta.url)));

export interface Patch {
  /** Under packages/. */
  readonly file: string;
  readonly from: string;
  readonly to: string;
}

/** The sources that `patches` change, by path. It throws for a patch that does not fit exactly one place. */
export function patched(patches: readonly Patch[]): Map<string, string> {
  const sources = new Map<string, string>();
  for (const { file, from, to } of patches) {
    const path = join(ROOT, 'packages', file);
    const parts = (sources.get(path) ?? readFileSync(path, 'utf8')).split(from);
    if (parts.length !== 2) {
      const found = `packages/${file} has ${JSON.stringify(from)} ${parts.length - 1} times`;
      throw new Error(`A patch no longer applies: ${found}. Fit it to the code, in bench/load/guards.ts.`);
    }
    sources.set(path, parts.join(to));
  }
  return sources;
}

/** Gives the path of the program. */
export async function bundleWorker(folder: string, patches: readonly Patch[]): Promise<string> {
  const unused = patched(patches);
  const patching: Plugin = {
    name: 'patches',
    setup: ({ onLoad }) =>
      onLoad({ filter: /\.ts$/ }, ({ path }) => {
        const contents = unused.get(path);
        return unused.delete(path) ? { contents, loader: 'ts' } : undefined;
      }),
  };
  const outfile = join(folder, 'worker.mjs');
  symlinkSync(realpathSync(join(ROOT, 'node_modules')), join(folder, 'node_modules'));
  await build({
    entryPoints: [join(ROOT, 'bench/load/app/worker.ts')],
    outfile,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20',
    plugins: [patching],
    logLevel: 'error',
  });
  if (unused.size > 0) throw new Error(`A patch no longer applies: the worker does not use ${[...unused.keys()]}.`);
  return outfile;
}
