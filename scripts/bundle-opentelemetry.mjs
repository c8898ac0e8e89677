// Builds OpenTelemetry's SDK into dist, in the place of the module that imports it.
//
// Each SDK release accepts a narrow range of @opentelemetry/api: SDK 2 below 1.10, SDK 3 from 1.10. As a dependency,
// either would conflict with the applications that use the other. Built in, it needs only the application's API.
import { writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { build } from 'esbuild';

const MODULE = 'otel/src/opentelemetry';
/** What sdk-node imports for features that startTelemetry never turns on: gRPC, configuration files, module patching. */
const UNUSED = /^@opentelemetry\/(?:.*grpc.*|configuration|instrumentation)$/;

const leaveOutUnused = {
  name: 'leave-out-unused',
  setup(bundler) {
    bundler.onResolve({ filter: /^@opentelemetry\// }, ({ path }) =>
      UNUSED.test(path) ? { path, namespace: 'unused' } : undefined,
    );
    bundler.onLoad({ filter: /^/, namespace: 'unused' }, () => ({
      contents: 'exports.registerInstrumentations = () => {};',
    }));
  },
};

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

const { metafile } = await build({
  entryPoints: [`packages/${MODULE}.ts`],
  outfile: `dist/cjs/${MODULE}.js`,
  bundle: true,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  mainFields: ['module', 'main'],
  conditions: ['module'],
  external: ['@opentelemetry/api'],
  // Jest has no import() in CommonJS.
  supported: { 'dynamic-import': false },
  plugins: [leaveOutUnused, builtinsWithoutRequire],
  metafile: true,
  logLevel: 'error',
});
writeFileSync(`dist/esm/${MODULE}.js`, `export * from '../../../cjs/${MODULE}.js';\n`);

export const inputs = Object.keys(metafile.inputs);
