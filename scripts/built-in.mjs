// The libraries that are built into dist, and how.
import { isBuiltin } from 'node:module';

export const LIBRARIES = [
  'gpt-tokenizer/encoding/cl100k_base',
  'gpt-tokenizer/encoding/o200k_base',
  'csv-parse/sync',
  'image-dimensions',
  'lru-cache',
];

/** Where a library stands, in dist/cjs and in dist/esm. */
export const fileOf = (library) => `libraries/${library.replaceAll('/', '-')}.js`;

/** An application that bundles itself into an ES module has no `require` for Node's own modules. */
const builtinsWithoutRequire = {
  name: 'builtins-without-require',
  setup(bundler) {
    bundler.onResolve({ filter: /^[a-z]/ }, ({ path }) =>
      isBuiltin(path) ? { path, namespace: 'builtin' } : undefined,
    );
    bundler.onLoad({ filter: /^/, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}');`,
    }));
  },
};

export const AS_COMMONJS = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  mainFields: ['module', 'main'],
  conditions: ['module'],
  external: ['@opentelemetry/api'],
  // Jest has no import() in CommonJS.
  supported: { 'dynamic-import': false },
  plugins: [builtinsWithoutRequire],
  metafile: true,
  logLevel: 'error',
};
