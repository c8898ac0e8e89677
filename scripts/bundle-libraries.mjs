// Builds into dist the little that Spancast uses of some large packages. Installed whole, they take 32 MB.
import { mkdirSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { AS_COMMONJS, fileOf, LIBRARIES } from './built-in.mjs';

const { metafile } = await build({
  ...AS_COMMONJS,
  entryPoints: LIBRARIES.map((library) => ({ in: library, out: fileOf(library).slice(0, -'.js'.length) })),
  outdir: 'dist/cjs',
  // A vocabulary is a long list of short words.
  minifyWhitespace: true,
  lineLimit: 200,
  charset: 'utf8',
});
mkdirSync('dist/esm/libraries');
for (const file of LIBRARIES.map(fileOf)) writeFileSync(`dist/esm/${file}`, `export * from '../../cjs/${file}';\n`);

export const inputs = Object.keys(metafile.inputs);
