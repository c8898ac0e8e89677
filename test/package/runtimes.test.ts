// The packed package on Bun and Deno, and with nothing but its peers.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { samplesOf } from '../support/doc-samples.js';
import { serveModel } from '../support/http-model.js';
import { clearOfMidnight } from '../support/midnight.js';
import { bun, deno } from '../support/servers/runtimes.js';
import { standInModel } from '../support/stand-in.js';
import { CONSUMERS, Project, tarball } from './project.js';

const ANSWER = 'This is the answer of a stand-in model.';
const BIN = '../node_modules/spancast/dist/esm/cli/src/bin.js';
const installed = new Project();
const QUIET = {
  DO_NOT_TRACK: '1',
  DENO_NO_UPDATE_CHECK: '1',
  DENO_DIR: join(installed.folder, 'deno-cache'),
  NO_COLOR: '1',
};

const RUNTIMES = {
  Bun: async () => [await bun()],
  Deno: async () => [await deno(), 'run', '-A'],
};

before(async () => {
  installed.write('package.json', { type: 'module' });
  await installed.install(await tarball(), 'openai', 'zod');
});

for (const [name, command] of Object.entries(RUNTIMES)) {
  describe(name, () => {
    /** A folder of its own, and the ways to run a file and the command in it. */
    async function appOf(t, folder: string) {
      const app = installed.child(`${name}-${folder}`);
      const model = await serveModel(standInModel());
      t.after(() => model.close());
      const runtime = await command();
      const run = async (...args: string[]): Promise<string> => {
        const { stdout, stderr } = await app.run([...runtime, ...args], { ...model.env, ...QUIET });
        assert.equal(stderr, '');
        return stdout.trim();
      };
      const spancast = (...args: string[]) => run(BIN, ...args);
      return { app, run, spancast };
    }

    it("runs the README's program, and shows its trace from the local store", async (t) => {
      const { app, run, spancast } = await appOf(t, 'readme');
      app.write('app.ts', samplesOf('README.md')[0].code);
      assert.equal(await run('app.ts'), ANSWER);
      assert.match(await spancast('show'), /support\.answer[\s\S]+tool status[\s\S]+passed by review/);
    });

    it('holds a budget, streams, and meters instrumented clients', async (t) => {
      const { app, run } = await appOf(t, 'features');
      app.copy(join(CONSUMERS, 'runtime.ts'), 'app.ts');
      await clearOfMidnight();
      assert.deepEqual(JSON.parse(await run('app.ts')), {
        isCharged: true,
        counted: 'passed',
        refused: 'BUDGET_EXCEEDED',
        streamed: ANSWER,
        isServed: true,
        partials: [false, true],
        // The limit that the manual names: a client that has kept the runtime's own `fetch` is not seen.
        unmetered: 'passed',
        calls: { ofClient: 1, madeAfter: 1, madeBefore: 0 },
      });
    });

    it('evaluates agents that are written in TypeScript', async (t) => {
      const { app, spancast } = await appOf(t, 'eval');
      const agents = `import { ask, role } from 'spancast';
        export default role({ name: 'team', instructions: 'Help.' }, (question: string) => ask(question));`;
      app.write('agents.ts', agents);
      app.write('cases.csv', 'input\nWhy?\n');
      const { passed, cases } = JSON.parse(
        await spancast('eval', 'cases.csv', '--app', './agents.ts', '--budget', '9000', '--update', '--json'),
      );
      assert.deepEqual([passed, cases[0].output], [true, ANSWER]);
    });
  });
}

describe('Node, with no other package', () => {
  for (const type of ['module', 'commonjs']) {
    it(`finds the built-in libraries from a ${type} project`, async () => {
      const app = installed.child(type);
      app.write('package.json', { type });
      app.copy(join(CONSUMERS, 'libraries.js'), 'app.js');
      app.write('cases.csv', 'input\nWhy?\n');
      const { stdout, stderr } = await app.run(['node', 'app.js']);
      assert.deepEqual([JSON.parse(stdout), stderr], [{ counted: ['Hi.', 'Hi.'], cases: 1 }, '']);
    });
  }

  it('says that an app in TypeScript needs tsx', async () => {
    const app = installed.child('no-tsx');
    app.write('agents.ts', '');
    app.write('cases.csv', 'input\nWhy?\n');
    const command = ['node', BIN, 'eval', 'cases.csv', '--app', 'agents.ts'];
    await assert.rejects(app.run(command), /agents\.ts is TypeScript, which needs tsx\. Install it/);
  });
});
