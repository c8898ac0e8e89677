// An evaluation for a person, and for a CI server.

import type { Usage } from '../../scope/usage.js';
import { counted, whole } from '../../values/amounts.js';
import { shorten } from '../../values/text.js';
import { mean } from '../compare/interval.js';
import type { Scored } from '../scorers.js';
import { percent, price, printable, table } from '../table.js';
import type { CaseResult } from './result.js';

const MAX_PROBLEM_LENGTH = 2000;
const WHY_UNSEEN = 'No case runs a tool that has an effect, or a guard that replaced or refused its input.';
const STATUS = { passed: 'passed', failed: 'FAILED', not_run: 'NOT RUN' };

const scoreOf = (scores: readonly Scored[]): string =>
  scores.length > 0 ? percent(mean(scores.map(({ value }) => value))) : '-';
const countOf = (cases: readonly CaseResult[], test: (one: CaseResult) => boolean): number => cases.filter(test).length;

function cellsOf({ name, status, change, scores, scoresBefore, usage }: CaseResult): string[] {
  const before = change === 'same' ? scores : scoresBefore;
  return [
    STATUS[status],
    change ?? '-',
    scoreOf(before),
    scoreOf(scores),
    whole(usage.totalTokens),
    price(usage.usd),
    name,
  ];
}

function detailsOf({ name, problem, traceId }: CaseResult): string[] {
  if (problem === undefined) return [];
  const lines = shorten(problem, MAX_PROBLEM_LENGTH).split('\n');
  return ['', traceId ? `${name} (trace ${traceId})` : name, ...lines.map((line) => `  ${line}`)];
}

function totalsOf(cases: readonly CaseResult[], usage: Usage): string[] {
  const counts = {
    failed: countOf(cases, ({ status }) => status === 'failed'),
    'not run': countOf(cases, ({ status }) => status === 'not_run'),
    better: countOf(cases, ({ change }) => change === 'better'),
    worse: countOf(cases, ({ change }) => change === 'worse'),
    updated: countOf(cases, ({ updated }) => updated),
  };
  const others = Object.entries(counts).map(([what, count]) => (count > 0 ? `, ${whole(count)} ${what}` : ''));
  const saved = cases.reduce((sum, { saved }) => sum + saved.tokens, 0);
  const unseen = [...new Set(cases.flatMap(({ unseen }) => unseen))].join(', ');
  return [
    `${whole(countOf(cases, ({ passed }) => passed))} of ${counted(cases.length, 'case')} passed${others.join('')}.`,
    `${counted(usage.calls, 'live call')}, ${counted(usage.totalTokens, 'token')}, cost ${price(usage.usd)}. Recordings saved ${counted(saved, 'token')}.`,
    ...(unseen ? [`A change would not show in: ${unseen}. ${WHY_UNSEEN}`] : []),
  ];
}

export function reportOf(cases: readonly CaseResult[], usage: Usage): string {
  // The name stands last, where letters of any width leave the columns straight.
  const rows = [['result', 'change', 'before', 'now', 'tokens', 'cost', 'case'], ...cases.map(cellsOf)];
  return [...table(rows, [0, 1, 6]), ...cases.flatMap(detailsOf), '', ...totalsOf(cases, usage)]
    .map(printable)
    .join('\n');
}

/** XML 1.0 has no way to write most control characters, or half a character. */
const xml = (text: string): string =>
  text
    .replace(/[^\P{Cc}\n\t]|[\p{Cs}\ufffe\uffff]/gu, '\ufffd')
    .replace(/[<>&"\n\t]/g, (one) => `&#${one.charCodeAt(0)};`);

function testCase({ name, file, status, problem = '', latencyMs, traceId }: CaseResult): string {
  const tag = status === 'failed' ? 'failure' : 'error';
  const [message = ''] = problem.split('\n');
  return [
    `    <testcase classname="spancast" name="${xml(name)}" file="${xml(file)}" time="${(latencyMs / 1000).toFixed(3)}">`,
    ...(status === 'passed' ? [] : [`      <${tag} message="${xml(shorten(message, 200))}">${xml(problem)}</${tag}>`]),
    ...(traceId ? [`      <system-out>trace ${traceId}</system-out>`] : []),
    '    </testcase>',
  ].join('\n');
}

export function junitOf(name: string, cases: readonly CaseResult[]): string {
  const [failures, errors] = (['failed', 'not_run'] as const).map((kind) =>
    countOf(cases, ({ status }) => status === kind),
  );
  const seconds = cases.reduce((sum, { latencyMs }) => sum + latencyMs / 1000, 0).toFixed(3);
  const totals = `name="${xml(name)}" tests="${cases.length}" failures="${failures}" errors="${errors}" time="${seconds}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals}>`,
    `  <testsuite ${totals}>`,
    ...cases.map(testCase),
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}
