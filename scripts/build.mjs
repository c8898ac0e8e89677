// Builds dist/esm and dist/cjs. Two builds give each consumer the `openai` and `zod` copies that it uses itself.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { licences } from './licences.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
try {
  execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', 'tsconfig.build.json'], {
    stdio: 'inherit',
  });
} catch {
  process.exit(1);
}
for (const name of ['sdk', 'traces', 'otel', 'cluster']) {
  cpSync(`dist/esm/${name}`, `dist/cjs/${name}`, { recursive: true, filter: (file) => !file.endsWith('.js') });
}
await import('./bundle-entries.mjs');
const bundles = await Promise.all(
  ['opentelemetry', 'studio', 'libraries'].map((name) => import(`./bundle-${name}.mjs`)),
);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licences(bundles.flatMap(({ inputs }) => inputs)));
chmodSync('dist/esm/cli/src/bin.js', 0o755);
// Last, since ready.mjs takes it for the sign of a whole build.
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
