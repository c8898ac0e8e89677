// One program under each toolchain, on Node 20 with openai 6 and SDK 2, and on Node 24 with the latest of both.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { node24 } from '../support/servers/node24.js';
import { CONSUMERS, Project, ROOT, tarball } from './project.js';

const TOOLS = [
  'typescript@5.9',
  'typescript-7@npm:typescript@7',
  'tsx',
  '@swc/core',
  'jest',
  'ts-jest',
  'esbuild',
  'zod',
];

const TEST_SUPPORT = [
  'support/http-model.ts',
  'support/setup.ts',
  'clients/support.ts',
  'replay/support.ts',
  'support/limits.ts',
];

const LEGS = [
  {
    name: 'this Node, openai 6 and OpenTelemetry SDK 2',
    packages: [
      'openai@6',
      '@opentelemetry/api@1.9',
      '@opentelemetry/sdk-node@0.223',
      '@opentelemetry/instrumentation-openai@0.21',
      '@types/node@20',
      'vitest@4',
    ],
    oldest: 'openai@6.0.0',
  },
  {
    name: 'Node 24 and the latest openai and OpenTelemetry SDK',
    node: node24,
    packages: ['openai@latest', '@opentelemetry/api', '@opentelemetry/sdk-node@latest', '@types/node@24', 'vitest'],
  },
];

interface Toolchain {
  readonly name: string;
  readonly type: 'module' | 'commonjs';
  readonly dialect: 'legacy' | 'standard';
  readonly options?: object;
  readonly commands: readonly string[][];
}

const node = (script: string, ...args: string[]): string[] => ['node', `../node_modules/${script}`, ...args];
const RUN = ['node', 'out/main.js'];
const tsc = (name: string): string[][] => [node(`${name}/bin/tsc`), RUN];
const TSX = [['node', '--import', 'tsx', 'main.ts']];
const bundle = (...flags: string[]): string[][] => [
  ['../node_modules/.bin/esbuild', 'main.ts', '--bundle', '--platform=node', '--target=node20', ...flags],
];
// The usual line for an ES bundle that holds CommonJS, as OpenTelemetry's SDK is.
const REQUIRE = "import { createRequire as made } from 'node:module'; const require = made(import.meta.url);";
// The application's own sdk-node 0.302 needs this in a CommonJS bundle, with or without Spancast.
const META_URL = '--define:import.meta.url=__filename';
const JEST = JSON.stringify({ preset: 'ts-jest', moduleNameMapper: { '^\\./program\\.js$': './program' } });
const NODE10 = { module: 'commonjs', moduleResolution: 'node10', esModuleInterop: true };

const TOOLCHAINS: readonly Toolchain[] = [
  { name: 'tsc 5.9', type: 'commonjs', dialect: 'legacy', options: NODE10, commands: tsc('typescript') },
  { name: 'tsc 5.9', type: 'module', dialect: 'standard', commands: tsc('typescript') },
  { name: 'tsc 7', type: 'commonjs', dialect: 'standard', commands: tsc('typescript-7') },
  { name: 'tsc 7', type: 'module', dialect: 'legacy', commands: tsc('typescript-7') },
  { name: 'tsx', type: 'commonjs', dialect: 'legacy', commands: TSX },
  { name: 'tsx', type: 'module', dialect: 'standard', commands: TSX },
  { name: 'swc', type: 'commonjs', dialect: 'legacy', commands: [['node', 'swc.mjs', 'commonjs', 'legacy'], RUN] },
  { name: 'swc', type: 'module', dialect: 'standard', commands: [['node', 'swc.mjs', 'es6', 'standard'], RUN] },
  {
    name: 'Jest',
    type: 'commonjs',
    dialect: 'legacy',
    options: { ...NODE10, isolatedModules: true },
    commands: [node('jest/bin/jest.js', '--config', JEST, '--cacheDirectory', 'cache')],
  },
  { name: 'Vitest', type: 'module', dialect: 'legacy', commands: [node('vitest/vitest.mjs', 'run', '--globals')] },
  { name: 'an esbuild bundle', type: 'commonjs', dialect: 'legacy', commands: bundle('--format=cjs', META_URL) },
  {
    name: 'a minified esbuild bundle',
    type: 'module',
    dialect: 'standard',
    commands: bundle('--format=esm', '--minify', '--keep-names', `--banner:js=${REQUIRE}`),
  },
];

async function runUnder(app: Project, { name, type, dialect, options, commands }: Toolchain): Promise<string> {
  const project = app.child(`${name}-${type}`.replace(/\W+/g, '-'));
  const legacy = dialect === 'legacy';
  const base = { target: 'ES2022', module: 'nodenext', types: ['node'], strict: true, skipLibCheck: true };
  const decorators = { experimentalDecorators: legacy, emitDecoratorMetadata: legacy };
  const files = ['main.ts', 'program.ts', 'program.spec.ts'];
  project.write('package.json', { type });
  project.write('tsconfig.json', { compilerOptions: { ...base, ...decorators, outDir: 'out', ...options }, files });
  for (const file of [...files, 'swc.mjs']) project.copy(join(CONSUMERS, file), file);
  let stdout = '';
  for (const command of commands) ({ stdout } = await project.run(command));
  if (!name.includes('bundle')) return stdout;
  // A bundle must hold all that it needs, so it runs where there are no packages.
  const elsewhere = new Project(undefined, app.nodeFolder);
  elsewhere.write('package.json', { type });
  elsewhere.write('main.js', stdout);
  return (await elsewhere.run(['node', 'main.js'])).stdout;
}

/** Runs one of the checkout's test files against the installed package and the project's own `openai`. */
async function passes(app: Project, folder: string, file: string, type = 'module'): Promise<void> {
  const project = app.child(folder);
  project.write('package.json', { type });
  for (const needed of [file, ...TEST_SUPPORT]) project.copy(join(ROOT, 'test', needed), needed);
  const { stdout } = await project.run(['node', '--import', 'tsx', '--test-reporter=tap', file]);
  assert.match(stdout, /^# pass \d\d/m);
}

for (const { name, node: findNode, packages, oldest } of LEGS) {
  describe(`On ${name}`, () => {
    let app: Project;

    before(async () => {
      app = new Project(undefined, await findNode?.());
      app.write('package.json', { private: true });
      await app.install(await tarball(), ...TOOLS, ...packages);
    });

    describe('the program works with', { concurrency: 2 }, () => {
      for (const toolchain of TOOLCHAINS) {
        const { name: tool, type, dialect } = toolchain;
        it(`${tool}, ${type === 'module' ? 'ESM' : 'CommonJS'}, ${dialect} decorators`, async () => {
          assert.match(await runUnder(app, toolchain), /It works\./);
        });
      }
    });

    it('instrument passes its tests', () => passes(app, 'instrument', 'clients/instrument.test.ts'));
    for (const type of ['module', 'commonjs']) {
      it(`failed requests pass their tests in a ${type} project`, () =>
        passes(app, `failures-${type}`, 'clients/failures.test.ts', type));
    }
    if (!oldest) return;

    // That instrumentation does not patch openai 7.
    it("tokens are counted once beside OpenTelemetry's own openai instrumentation", async () => {
      app.copy(join(CONSUMERS, 'counted-once.cjs'), 'counted-once.cjs');
      const { stdout } = await app.run(['node', 'counted-once.cjs']);
      assert.equal(stdout.trim(), ['opentelemetry 1', ...[2, 3, 4, 5, 6, 7].map((n) => `spancast ${n}`)].join(', '));
    });

    it(`instrument passes its tests on ${oldest}`, async () => {
      await app.install(oldest);
      await passes(app, 'oldest', 'clients/instrument.test.ts');
    });
  });
}
