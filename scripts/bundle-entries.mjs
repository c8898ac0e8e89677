// Joins the compiler's modules in dist/esm into a few files, as ESM and as CommonJS: Node's time to import is mostly
// time per file. Rollup, since esbuild renames classes, which then show wrongly in logs.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { rollup } from 'rollup';
import { fileOf, LIBRARIES } from './built-in.mjs';

const ESM = resolve('dist/esm');
const { bin, exports } = JSON.parse(readFileSync('package.json', 'utf8'));
const entries = Object.values(exports).flatMap((target) => target.import ?? []);
/** The modules that the build replaces with the libraries that they import. */
const BUILT_IN = /\/(?:opentelemetry|library)\.js$/;
const FORK_CHILD = './dist/esm/cli/src/fork-child.js';
const between = (from, to) => relative(from, to).replaceAll(sep, '/');

const isOfStudio = (id) => between(ESM, id).startsWith('studio/');

/** A module finds its assets from where the compiler put it, whichever file it ends up in. */
const ownUrl = {
  name: 'own-url',
  resolveImportMeta: (property, { chunkId, moduleId }) =>
    property === 'url'
      ? `new URL('./${between(dirname(resolve(ESM, chunkId)), moduleId)}', import.meta.url).href`
      : null,
};

const builtIn = {
  name: 'built-in',
  resolveId: (id) => (LIBRARIES.includes(id) ? { id: resolve(ESM, fileOf(id)), external: 'relative' } : null),
};

const join = (files) =>
  rollup({
    input: Object.fromEntries(files.map((file) => [between(ESM, file).replace(/\.js$/, ''), file])),
    external: (id) => !(id.startsWith('.') || isAbsolute(id) || LIBRARIES.includes(id)) || BUILT_IN.test(id),
    // The tests run the source, so the bundle must hold all of it.
    treeshake: false,
    plugins: [ownUrl, builtIn],
    onwarn(warning) {
      throw new Error(warning.message);
    },
  });

const [esm, cjs] = await Promise.all([join([...entries, bin.spancast, FORK_CHILD]), join(entries)]);
for (const file of readdirSync(ESM, { recursive: true })) if (file.endsWith('.js')) rmSync(resolve(ESM, file));

const output = {
  // One file for each layer of the sdk, so that a stack trace names the layer. The scripted server loads `openai`.
  manualChunks: (id) => /^sdk\/src\/(?!testing|mcp|.*\/scripted\/)(\w+)\//.exec(between(ESM, id))?.[1],
  chunkFileNames: ({ moduleIds }) => `parts/${moduleIds.every(isOfStudio) ? 'studio-' : ''}[name].js`,
  minifyInternalExports: false,
  hoistTransitiveImports: false,
  generatedCode: 'es2015',
};
await esm.write({ ...output, dir: ESM, format: 'es' });
await cjs.write({
  ...output,
  dir: 'dist/cjs',
  format: 'cjs',
  esModule: true,
  // Jest has no import() in CommonJS.
  dynamicImportInCjs: false,
  // The default copies a module's exports, and fails on those of openai 7.
  interop: 'auto',
});
