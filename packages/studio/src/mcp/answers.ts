// The views as lines of text, which take a model fewer tokens than JSON.
import { oneLine, shorten } from '../../../sdk/src/internal.js';
import {
  count,
  type Diagnosis,
  dateTime,
  dollars,
  duration,
  type Figures,
  type Patterns,
  pathOf,
  plural,
  type Run,
  type Stats,
  scoreText,
  stripContent,
  UNSEEN,
} from '../../../traces/src/internal.js';
import type { Comparison, RunItem, Used } from '../shapes.js';
import { answerOf, itemOf } from '../views/item.js';
import { sectionsOf } from '../views/reading.js';
import { rowsOf } from '../views/rows.js';

const MAX_INDENT = 20;
const MAX_EXCERPT_LENGTH = 500;
const CONTEXT_LENGTH = 80;

const line = (...parts: (string | false | undefined)[]): string => oneLine(parts.filter(Boolean).join(' | '));
export const quoted = (text: string | undefined): string =>
  text === undefined ? '(none)' : JSON.stringify(shorten(text, MAX_EXCERPT_LENGTH));

const usedText = ({ tokens, usd, estimated }: Used): string | false =>
  tokens > 0 &&
  `${count(tokens)} tokens${estimated ? ' (estimated)' : ''}, ${usd === undefined ? 'price unknown' : dollars(usd)}`;

export function runLine(run: RunItem): string {
  const { id, startMs, outcome, name, durationMs, tenant, conversation, scores, fork, asked } = run;
  return line(
    ...[id, dateTime(startMs), outcome, shorten(name, 60), fork && 'fork', duration(durationMs), usedText(run)],
    ...[tenant && `tenant ${tenant}`, conversation && `conversation ${conversation}`],
    ...scores.map((score) => `${score.name} ${scoreText(score.value)}`),
    asked && quoted(shorten(asked, 100)),
  );
}

export function treeLines(run: Run): string[] {
  const comments = run.scores.filter(({ verdict, comment }) => !verdict && comment);
  return [
    runLine(itemOf(run.summary, run)),
    `answer: ${quoted(answerOf(run))}`,
    ...comments.map(({ name, comment }) => `comment on ${oneLine(name)}: ${quoted(comment)}`),
    ...run.warnings,
    'steps (give one as `step` for its prompt, reply and tools):',
    ...rowsOf(run).map(([, row]) => {
      const { id, depth, title, durationMs, notes } = row;
      const words = line(title, duration(durationMs), usedText(row), ...notes.map(({ text }) => text));
      return `${id} ${'  '.repeat(Math.min(depth, MAX_INDENT))}${words}`;
    }),
  ];
}

export function stepLines(run: Run, id: string): string[] {
  const [row, shown] = rowsOf(run).find(([{ step, message }]) => step.id === id || message?.id === id) ?? [];
  if (!row || !shown)
    throw new Error(`The run has no step ${quoted(id)}. Give a step's id: without \`step\`, show lists them.`);
  return [
    line(pathOf(row.step), shown.status, duration(shown.durationMs), usedText(shown)),
    ...sectionsOf(row).flatMap(({ title, passages }) => [
      ...(title ? [`# ${title}`] : []),
      ...passages.map(([label, text]) => `## ${oneLine(label)}\n${text}`),
    ]),
    `# Attributes\n${JSON.stringify(stripContent(row.step.span.attributes))}`,
  ];
}

export function whyLines(run: Run, { wrong, suspects, advice, hasContent }: Diagnosis): string[] {
  const none = wrong === undefined ? 'No suspect. If the answer is wrong, say how with `wrong`.' : 'No suspect.';
  return [
    runLine(itemOf(run.summary, run)),
    ...(wrong ? [`The answer is taken as wrong: ${quoted(wrong)}`] : []),
    ...(suspects.length === 0 ? [none] : []),
    ...suspects.map(
      ({ label, kind, spanId, evidence, fix }, index) =>
        `${index + 1}. ${line(label, kind, `step ${spanId}`, evidence, `Try: ${fix}`)}`,
    ),
    ...advice.map(({ message }) => `Advice: ${oneLine(message)}`),
    ...(hasContent ? [] : [UNSEEN]),
  ];
}

export function patternLines({ bad, good, patterns }: Patterns): string[] {
  return [
    `${plural(bad, 'bad run')} and ${plural(good, 'good one')}.${patterns.length === 0 ? ' Nothing tells them apart.' : ''}`,
    ...patterns.map((one) =>
      line(one.text, `${one.bad} bad, ${one.good} good`, !one.isSure && 'may be chance', `such as ${one.traceId}`),
    ),
  ];
}

/** Both texts from just before where they part. */
function excerpts(a: string | undefined, b: string | undefined): string[] {
  let same = 0;
  while (a && b && same < a.length && a[same] === b[same]) same++;
  const from = Math.max(0, same - CONTEXT_LENGTH);
  return [a, b].map((text, at) => `  ${'ab'[at]}: ${from > 0 ? '…' : ''}${quoted(text?.slice(from))}`);
}

export function diffLines({ a, b, changes, comparedContent }: Comparison): string[] {
  return [
    `a: ${runLine(a.run)}`,
    `b: ${runLine(b.run)}`,
    ...(comparedContent ? [] : ['A run has no prompts or replies, so none were compared.']),
    changes.length > 0 ? `${plural(changes.length, 'change')}, the earliest first:` : 'The runs took the same steps.',
    ...changes.flatMap((change) => {
      const { path, field, stepA, stepB } = change;
      if (field === 'step') return line(path, `only in ${stepA ? 'a' : 'b'}`, `step ${stepA ?? stepB}`);
      return [line(path, field, `steps ${stepA}, ${stepB}`), ...excerpts(change.a, change.b)];
    }),
  ];
}

function figuresText(figures: Figures, unit: string): string {
  const { failed, retries, p50Ms, p95Ms = 0, inputTokens, outputTokens, usd, scores } = figures;
  return line(
    ...[plural(figures.count, unit), `${count(failed)} failed`, `${count(retries)} retried`],
    p50Ms !== undefined && `p50 ${duration(p50Ms)}, p95 ${duration(p95Ms)}`,
    usedText({ tokens: inputTokens + outputTokens, usd, estimated: false }),
    ...scores.map(({ name, mean, runs }) => `${name} ${scoreText(mean)} in ${plural(runs, 'run')}`),
  );
}

export function statsLines({ by, unit, groups, total, caveats }: Stats): string[] {
  return [
    ...caveats,
    `all: ${figuresText(total, 'run')}`,
    ...groups.map((group) =>
      line(
        `${by.map((name, at) => `${name} ${group.key[at] ?? '(none)'}`).join(', ')}: ${figuresText(group, unit)}`,
        ...group.changes.map(
          ({ measure, score, better, fromVersion }) =>
            `${score ?? measure} is ${better ? 'better' : 'worse'} than in ${fromVersion}, beyond chance`,
        ),
      ),
    ),
  ];
}
