import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import stringWidth from 'string-width';
import { renderCsv } from '../../packages/cli/src/terminal/csv.js';
import { renderLog } from '../../packages/cli/src/terminal/log.js';
import { screenOf } from '../../packages/cli/src/terminal/screen.js';
import { renderTable } from '../../packages/cli/src/terminal/table.js';
import { renderTree } from '../../packages/cli/src/terminal/tree.js';
import { renderWhy } from '../../packages/cli/src/terminal/why.js';
import { clip, wrap } from '../../packages/cli/src/terminal/width.js';
import { ATTR, CONTENT } from '../../packages/sdk/src/telemetry/names.js';
import { exportRun } from '../../packages/studio/src/internal.js';
import { criticalPath } from '../../packages/traces/src/analysis/critical-path.js';
import { diagnose } from '../../packages/traces/src/analysis/diagnosis.js';
import { diffRuns } from '../../packages/traces/src/analysis/diff.js';
import { outline } from '../../packages/traces/src/analysis/outline.js';
import { dollars, duration } from '../../packages/traces/src/format.js';
import { HOSTILE, runOfSpans, span } from './support.js';

const screen = screenOf({}, { COLUMNS: '40' });

test('wide characters line up, and a table fits its terminal', () => {
  const names = ['plain', '日本語の係', '👩‍👩‍👧 team', 'e\u0301cole', '很长'.repeat(30)];
  const lines = renderTable(
    [
      { title: 'agent', flexible: true },
      { title: 'n', numeric: true },
    ],
    names.map((name) => [name, '1']),
    screen,
  );
  assert.deepEqual([...new Set(lines.map((line) => stringWidth(line)))], [40]);
});

test('cutting and wrapping keep to the width, and wrapping loses nothing', () => {
  const unit = fc.constantFrom('a', 'word', ' ', '語', '👩‍👩‍👧', 'e\u0301', '🇳🇴', '✓', '“');
  const check = (text: string, columns: number) => {
    assert.ok(stringWidth(clip(text, columns)) <= columns);
    const lines = wrap(text, columns);
    assert.ok(lines.every((line) => stringWidth(line) <= columns));
    assert.equal(lines.join('').replaceAll(' ', ''), text.replaceAll(' ', ''));
  };
  fc.assert(fc.property(fc.string({ unit, maxLength: 60, size: 'max' }), fc.integer({ min: 20, max: 50 }), check), {
    seed: 1,
  });
});

test('no cell of a CSV starts a formula, however it is split', () => {
  const cells = ['=A1', '+1', '-1', '@SUM(A1)', '\t=1', ' =1', 'a;=1', 'a\n=1', 'say "hi", twice', -1];
  assert.deepEqual(renderCsv([cells]), [`'=A1,'+1,'-1,'@SUM(A1),"\t'=1",' =1,"a;'=1","a\n'=1","say ""hi"", twice",-1`]);
});

test('times and prices round without a false zero', () => {
  assert.deepEqual([0.3, 999.7, 59_990, 3_725_000].map(duration), ['0.3 ms', '1.00 s', '1m 00s', '1h 02m']);
  assert.deepEqual([undefined, 0, 1e-9, 0.000_25, 12.345_6].map(dollars), [
    '?',
    '$0',
    '<$0.000001',
    '$0.000250',
    '$12.35',
  ]);
});

test('the critical path is what the end waited for', () => {
  const timed = (id: number, parent: number | undefined, name: string, startMs: number, endMs: number) =>
    span(id, parent, name, { startMs, endMs });
  const run = runOfSpans([
    timed(1, undefined, 'root', 0, 100),
    timed(2, 1, 'quick', 0, 20),
    timed(3, 1, 'slow', 0, 60),
    timed(4, 2, 'under quick', 0, 20),
    timed(5, 1, 'merge', 60, 100),
  ]);
  assert.deepEqual([...criticalPath(run)].map(({ span }) => span.name).sort(), ['merge', 'root', 'slow']);
});

function renderAll(spans: Parameters<typeof runOfSpans>[0]) {
  const run = runOfSpans(spans);
  const diagnosis = diagnose(run);
  assert.equal(run.steps.filter(({ kind }) => kind !== 'missing').length, spans.length);
  assert.deepEqual(diffRuns(run, runOfSpans(spans)).changes, []);
  const lines = [
    renderTree(run, outline(run), screen, false),
    renderLog(run, screen, false),
    renderWhy(run, diagnosis, screen),
  ];
  assert.doesNotMatch(lines.flat().join(''), /\p{Cc}/u);
  assert.doesNotMatch(exportRun(run), /<img/);
}

test('any spans can be shown: with circles, missing parents and attributes of the wrong type', () => {
  const words = [
    '',
    'a',
    'b',
    'network',
    'max_reworks',
    'TIMEOUT',
    'constructor',
    'degraded',
    '[null]',
    '[{"role":1}]',
    HOSTILE,
  ];
  const value = fc.oneof(fc.constantFrom(...words), fc.boolean(), fc.integer(), fc.constant(['length']));
  const parts = fc.record({
    parent: fc.option(fc.integer({ min: 1, max: 12 }), { nil: undefined }),
    kind: fc.constantFrom('workflow', 'agent', 'llm', 'tool', 'message', 'review', 'decision', 'new'),
    attributes: fc.dictionary(fc.constantFrom(...Object.values(ATTR), ...Object.values(CONTENT)), value, {
      minKeys: 30,
      maxKeys: 60,
    }),
    code: fc.constantFrom('unset' as const, 'error' as const),
  });
  const property = fc.property(fc.array(parts, { minLength: 1, maxLength: 10 }), (all) =>
    renderAll(
      all.map(({ parent, kind, attributes, code }, index) =>
        span(index + 1, parent, HOSTILE, { attributes: { ...attributes, [ATTR.kind]: kind }, status: { code } }),
      ),
    ),
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a trace of any depth can be shown', () => {
  renderAll(
    Array.from({ length: 12_000 }, (_, at) => span(at + 1, at || undefined, 'step', { status: { code: 'error' } })),
  );
});
