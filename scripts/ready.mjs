// Lets `npm start` and `npm test` work on a fresh clone: installs what is missing and rebuilds what is stale.
import { execSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const sh = (command) => execSync(command, { stdio: ['ignore', 2, 2] });
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

const { dependencies, devDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
if (Object.keys({ ...dependencies, ...devDependencies }).some((name) => !existsSync(`node_modules/${name}`))) {
  console.error('Installing dependencies (first run only; this can take a minute)…');
  sh('npm ci --include=dev --ignore-scripts --no-audit --no-fund');
}

const built = modified('dist/cjs/package.json');
const sources = ['sdk', 'traces', 'otel', 'studio', 'cli', 'cluster']
  .map((name) => `packages/${name}/src`)
  .concat('packages/studio/page')
  .filter((folder) => existsSync(folder))
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => `${folder}/${file}`));
if (sources.some((file) => !file.endsWith('.test.ts') && modified(file) > built)) sh('node scripts/build.mjs');
