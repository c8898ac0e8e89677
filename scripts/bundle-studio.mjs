// Builds the studio's page, and the part of the MCP server library that it uses: installed whole, that takes 10 MB.
import { build } from 'esbuild';

const MODULE = 'studio/src/mcp/library';
const shared = { bundle: true, minify: true, format: 'esm', legalComments: 'none', metafile: true, logLevel: 'error' };

const builds = await Promise.all([
  build({
    ...shared,
    entryPoints: [
      { in: 'packages/studio/page/main.tsx', out: 'page' },
      { in: 'packages/studio/page/styles/page.css', out: 'page' },
    ],
    outdir: 'dist/studio',
    target: 'es2022',
  }),
  build({
    ...shared,
    entryPoints: [`packages/${MODULE}.ts`],
    outfile: `dist/esm/${MODULE}.js`,
    platform: 'node',
    target: 'node20',
    external: ['zod', '@opentelemetry/api'],
  }),
]);

export const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs));
