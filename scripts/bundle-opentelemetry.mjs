// Builds OpenTelemetry's SDK into dist, in the place of the module that imports it.
//
// Each SDK release accepts a narrow range of @opentelemetry/api: SDK 2 below 1.10, SDK 3 from 1.10. As a dependency,
// either would conflict with the applications that use the other. Built in, it needs only the application's API.
import { writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { AS_COMMONJS } from './built-in.mjs';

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

const { metafile } = await build({
  ...AS_COMMONJS,
  entryPoints: [`packages/${MODULE}.ts`],
  outfile: `dist/cjs/${MODULE}.js`,
  plugins: [leaveOutUnused, ...AS_COMMONJS.plugins],
});
writeFileSync(`dist/esm/${MODULE}.js`, `export * from '../../../cjs/${MODULE}.js';\n`);

export const inputs = Object.keys(metafile.inputs);
