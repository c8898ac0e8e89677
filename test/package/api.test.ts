// The public API changes only as a reviewed difference in api/, and users' compilers can name all of it.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, it } from 'node:test';
import { makeReports, REPORTS } from '../../api/reports.js';
import { CONSUMERS, Project, ROOT, tarball } from './project.js';

const UPDATE =
  'If the change is meant, and breaks no program written against a release, run `npx tsx api/update.ts` and commit api/.';

describe('the API reports', () => {
  let reports: Map<string, string>;
  before(async () => {
    reports = await makeReports();
  });

  it('cover each entry point', () => {
    const committed = readdirSync(REPORTS).filter((name) => name.endsWith('.api.md'));
    assert.deepEqual(committed.sort(), [...reports.keys()].sort(), `The entry points have changed. ${UPDATE}`);
  });

  it('match the source', () => {
    const now = new Project();
    const differences = [...reports].flatMap(([name, report]) => {
      const committed = join(REPORTS, name);
      if (readFileSync(committed, 'utf8').replaceAll('\r\n', '\n') === report) return [];
      now.write(name, report);
      const flags = ['--no-index', '--ignore-cr-at-eol', committed, name];
      return [spawnSync('git', ['diff', ...flags], { cwd: now.folder, encoding: 'utf8' }).stdout];
    });
    assert.ok(differences.length === 0, `The public API has changed.\n\n${differences.join('\n')}\n${UPDATE}`);
  });

  const linesWith = (pattern) =>
    [...reports].flatMap(([name, report]) =>
      report.split('\n').flatMap((line) => (pattern.test(line) ? [`${name}: ${line.trim()}`] : [])),
    );

  it('hold the signatures of ask.stream and run.stream', () => {
    assert.equal(linesWith(/^function stream\w*[<(]/).length, 3);
  });

  it('hold no `any`', () => assert.deepEqual(linesWith(/\bany\b/), []));

  it('hold none of the internal state', () => {
    assert.deepEqual(linesWith(/\b(?:Scope|OpenSpan|RunState|Route)\b/), []);
  });
});

it('a library that exports what Spancast gives it compiles with `declaration`', async () => {
  const app = new Project();
  app.write('package.json', { private: true });
  await app.install(await tarball(), 'typescript@5.9', '@types/node@20', 'ioredis');
  const types = ['module', 'commonjs'];
  for (const type of types) {
    const library = app.child(type);
    library.write('package.json', { type });
    library.copy(join(CONSUMERS, 'library.ts'), 'library.ts');
  }
  const compilerOptions = { module: 'nodenext', target: 'ES2022', types: ['node'], strict: true, skipLibCheck: true };
  app.write('tsconfig.json', {
    compilerOptions: { ...compilerOptions, declaration: true },
    files: types.map((type) => `${type}/library.ts`),
  });
  for (const folder of [ROOT, app.folder]) {
    await app.run(['node', join(folder, 'node_modules/typescript/bin/tsc')]);
    for (const type of types) {
      assert.doesNotMatch(readFileSync(join(app.folder, type, 'library.d.ts'), 'utf8'), /\bany\b|node_modules/);
    }
  }
});
