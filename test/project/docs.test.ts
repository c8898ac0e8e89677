import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, describe, test } from 'node:test';
import { blocksOf, PAGES, SampleProject, samplesOf } from '../support/doc-samples.js';

// DOCS=budgets checks only the pages whose name has that word.
const pages = PAGES.filter((page) => existsSync(page) && page.includes(process.env.DOCS ?? ''));
const samples = pages.flatMap(samplesOf);
const project = new SampleProject(samples);
after(() => project.remove());

test('the samples type-check against the built package', () => project.typeCheck());

describe('the samples run', { concurrency: 2 }, () => {
  for (const sample of samples.filter(({ needsStack }) => !needsStack)) test(sample.name, () => project.run(sample));
});

test('excerpts match the files that they come from', () => {
  const lines = (text) =>
    text
      .split('\n')
      .map((line) => line.trim())
      .join('\n')
      .trim();
  for (const { page, line, note, text } of pages.flatMap(blocksOf)) {
    const file = note?.match(/^from: (.+)/)?.[1];
    if (file) assert.ok(lines(readFileSync(file, 'utf8')).includes(lines(text)), `${page}:${line} is not in ${file}`);
  }
});

test('the guide is short enough to read', () => {
  const others = /^docs\/(api|errors|spans|metrics|performance|architecture|comparison)\b/;
  const guide = PAGES.filter((page) => page.startsWith('docs/') && !others.test(page));
  const bytes = guide.reduce((sum, page) => sum + readFileSync(page).length, 0);
  assert.ok(bytes <= 66_000, `The guide has ${bytes} bytes. Move detail to the doc comment of its name, or to --help.`);
});

test('links lead to files and headings that exist', () => {
  const anchor = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w\- ]/g, '')
      .replaceAll(' ', '-');
  const broken = pages.flatMap((page) => {
    const prose = readFileSync(page, 'utf8').replace(/^```[\s\S]*?^```$|`[^`\n]+`/gm, '');
    return [...prose.matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)/g)]
      .filter(([, path, hash]) => {
        const target = path ? join(dirname(page), path) : page;
        if (!existsSync(target)) return true;
        if (!hash) return false;
        const anchors = [...readFileSync(target, 'utf8').matchAll(/^#+ (.+)/gm)].map(([, title]) => anchor(title));
        return !anchors.some((each, index) => hash === (anchors.indexOf(each) < index ? `${each}-1` : each));
      })
      .map(([link]) => `${page} ${link}`);
  });
  assert.deepEqual(broken, []);
});
