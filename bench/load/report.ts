// A soak's results as Markdown.
import { CHECKS, n, type Verdict } from './checks.js';
import type { Evidence } from './evidence.js';
import type { Tally } from './ledgers/tally.js';
import { KINDS, MIX } from './plan.js';

export const table = (head: readonly string[], rows: readonly (readonly string[])[]): string =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

const listed = (tally: Tally): string =>
  [...tally]
    .sort(([, a], [, b]) => b - a)
    .map(([what, count]) => `${n(count)} ${/^[A-Z_]+$/.test(what) ? `\`${what}\`` : what}`)
    .join(', ');

/** A check that had nothing to judge has not passed. */
const wordFor = ({ checked, broken }: Verdict): string => (broken > 0 ? 'BROKEN' : checked > 0 ? 'held' : 'NOT TRIED');

function heaps({ rests }: Evidence): string {
  const names = [...(rests[0]?.held.keys() ?? [])];
  return table(
    ['MB at rest, after jobs', ...rests.map(({ dealt }) => n(dealt))],
    names.map((name) => [name, ...rests.map(({ held }) => held.get(name)?.heapMb.toFixed(1) ?? '')]),
  );
}

export function report(evidence: Evidence): { markdown: string; failures: string[] } {
  const { ledgers, seconds } = evidence;
  const verdicts = Object.values(CHECKS).map(({ promise, judge }) => ({ promise, ...judge(evidence) }));
  const markdown = [
    `${n(ledgers.jobs.total)} jobs made ${n(ledgers.endings.total)} runs in ${n(Math.round(seconds))} s, on Node ${process.versions.node}.`,
    table(
      ['jobs', 'each is'],
      KINDS.map((kind) => [n(ledgers.jobs.of(kind)), MIX[kind].what]),
    ),
    [
      `- The runs ended: ${listed(ledgers.endings)}.`,
      `- The model server answered: ${listed(ledgers.model.answers)}.`,
      `- Faults: ${listed(ledgers.faults)}.`,
    ].join('\n'),
    heaps(evidence),
    table(
      ['promise', 'result', 'found'],
      verdicts.map((verdict) => [verdict.promise, wordFor(verdict), verdict.found]),
    ),
  ].join('\n\n');
  const failed = verdicts.filter((verdict) => wordFor(verdict) !== 'held');
  return { markdown, failures: failed.map(({ promise, first }) => `${promise}: ${first ?? 'raise --runs'}`) };
}
