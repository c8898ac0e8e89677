// Builds dist/esm and dist/cjs. Two builds give each consumer the `openai` and `zod` copies that it uses itself.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });
for (const project of ['tsconfig.esm.json', 'tsconfig.cjs.json']) {
  try {
    execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '-p', project], { stdio: 'inherit' });
  } catch {
    process.exit(1);
  }
}
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
await import('./bundle-opentelemetry.mjs');
const assets = 'cli/src/report/assets';
cpSync(`packages/${assets}`, `dist/esm/${assets}`, { recursive: true });
chmodSync('dist/esm/cli/src/bin.js', 0o755);
