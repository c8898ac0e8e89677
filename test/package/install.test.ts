// The package as a newcomer gets it: from the tarball and from a git URL.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { pathToFileURL } from 'node:url';
import { serveModel } from '../support/http-model.js';
import { standInModel } from '../support/stand-in.js';
import { CONSUMERS, Project, ROOT, tarball } from './project.js';

/** A repository with the checkout's files as they are now, committed or not. */
async function gitUrl(): Promise<string> {
  const listed = await new Project(ROOT).run(['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  const repository = new Project();
  for (const file of listed.stdout.split('\0')) {
    if (file && existsSync(join(ROOT, file))) repository.copy(join(ROOT, file), file);
  }
  const settings = ['user.name=test', 'user.email=test@example.invalid', 'commit.gpgsign=false'];
  for (const command of ['init', 'add .', 'commit --no-verify -m test']) {
    await repository.run(['git', ...settings.flatMap((setting) => ['-c', setting]), ...command.split(' ')]);
  }
  return `git+${pathToFileURL(repository.folder)}`;
}

describe('The package', { concurrency: 2 }, () => {
  for (const [source, specifier] of [
    ['a git URL', gitUrl],
    ['the tarball', tarball],
  ] as const) {
    it(`installs from ${source} with no warning, and a first program gets its trace`, async (t) => {
      const app = new Project();
      app.write('package.json', { type: 'module' });
      const { stderr } = await app.install(await specifier(), 'tsx');
      assert.doesNotMatch(stderr, /EBADENGINE|ERESOLVE|deprecated/);

      app.copy(join(CONSUMERS, 'starts-nothing.mjs'), 'starts-nothing.mjs');
      const loaded = JSON.parse((await app.run(['node', 'starts-nothing.mjs'])).stdout);
      assert.deepEqual(loaded, { started: [], registered: [], listeners: [], files: [] });

      const model = await serveModel(standInModel());
      t.after(() => model.close());
      app.copy(join(CONSUMERS, 'first-run.ts'), 'first-run.ts');
      const ran = await app.run(['node', '--import', 'tsx', 'first-run.ts'], model.env);
      assert.equal(ran.stderr, '');
      const { stdout } = await app.run(['npx', '--no', 'spancast', 'show']);
      assert.ok(stdout.includes(ran.stdout.trim()), stdout);
      assert.match(stdout, /pipeline[\s\S]+draft[\s\S]+polish/);
    });
  }

  it('passes publint and attw', async () => {
    const tools = new Project();
    tools.write('package.json', { private: true });
    await tools.install('publint', '@arethetypeswrong/cli');
    await tools.run(['npx', '--no', '--', 'publint', 'run', await tarball(), '--strict']);
    await tools.run(['npx', '--no', '--', 'attw', await tarball()]);
  });
});
