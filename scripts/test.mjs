// Runs one suite with node's test runner: node scripts/test.mjs <unit|programs|package|stack|live> [part of a file name]…
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join, normalize } from 'node:path';
import { compile } from './compile.mjs';

// How the paths of each suite's files start. All other files are of the suite "unit".
const SUITES = {
  programs: [
    'test/cli/',
    'test/examples/',
    'test/fuzz/',
    'test/otel/',
    'test/project/',
    'test/studio/',
    'test/traces/',
    'test/agents/dialects.',
    'test/budgets/folder.',
    'test/model/features.',
    'test/replay/crash.',
    'test/replay/traces.',
    'test/topologies/examples.',
    'packages/cluster/',
  ],
  package: ['test/package/'],
  stack: ['test/stack/'],
  live: ['test/live/'],
};
const SERVERLESS = ['unit', 'programs'];
const [suite, ...filters] = process.argv.slice(2);
const isServerless = SERVERLESS.includes(suite);

function testFiles(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return ['node_modules', 'dist', 'consumers'].includes(entry.name) ? [] : testFiles(path);
    return path.endsWith('.test.ts') ? [path] : [];
  });
}

const suiteOf = (file) =>
  Object.keys(SUITES).find((name) => SUITES[name].some((start) => file.startsWith(normalize(start)))) ?? 'unit';

function isChosen(file) {
  if (filters.length === 0) return suiteOf(file) === suite;
  return (isServerless ? SERVERLESS : [suite]).includes(suiteOf(file)) && filters.some((part) => file.includes(part));
}

const files = [...testFiles('packages'), ...testFiles('test')].filter(isChosen).sort();
if (files.length === 0) {
  console.error(`No test file of suite "${suite}" matches.`);
  process.exit(1);
}

// A developer's own keys and collectors must never be reached by a test.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(OPENAI_|DEEPSEEK_|OTEL_|SPANCAST_(MODEL|DIR))/.test(name)),
);
// Node reads them at every start, and only installs have a use for them.
if (isServerless) delete env.NODE_EXTRA_CA_CERTS;
// The timeout is of each test. Before Node 24 it is of each file, so it leaves room for the longest.
const args = isServerless
  ? ['--enable-source-maps', '--test-concurrency=3', '--test-timeout=180000', ...(await compile(files))]
  : ['--import', 'tsx', '--test-concurrency=1', '--test-timeout=1800000', ...files];
const { status } = spawnSync(process.execPath, ['--test', '--test-reporter=spec', ...args], { stdio: 'inherit', env });
process.exit(status ?? 1);
