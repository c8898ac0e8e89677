// The decision log: what was said and decided, in the order in which it happened.
import { ATTR, oneLine, shorten } from '../../../sdk/src/internal.js';
import type { Run } from '../../../traces/src/internal.js';
import {
  duration,
  exchangeOf,
  goalOf,
  hasContent,
  logOf,
  noContentIn,
  notesOf,
  type Passage,
  plural,
  titleOf,
  tokensOf,
} from '../../../traces/src/internal.js';
import { renderHeading } from './heading.js';
import type { Screen } from './screen.js';
import { clip, widthOf, wrap } from './width.js';

const MARGIN = ' '.repeat(10);
const LABEL_COLUMNS = 10;
const MAX_PASSAGE_LENGTH = 2000;

/** Text under a label. The bar keeps a model's lines from passing for the log's own. */
function renderPassage({ label, text }: Passage, { paint, columns }: Screen, margin: string): string[] {
  const name = clip(oneLine(label), LABEL_COLUMNS - 1);
  return wrap(text, columns - margin.length - LABEL_COLUMNS - 2).map((line, index) => {
    const head = index === 0 ? name + ' '.repeat(LABEL_COLUMNS - widthOf(name)) : ' '.repeat(LABEL_COLUMNS);
    return `${margin}${paint('quiet', `${head}│`)} ${paint(label === 'error' ? 'bad' : 'plain', line)}`.trimEnd();
  });
}

export function renderLog(run: Run, screen: Screen, full: boolean): string[] {
  const { paint } = screen;
  const seen = new Set<string>();
  function passage({ label, text }: Passage): string[] {
    // Each call of a tool loop repeats the prompt so far.
    const isRepeat = label !== 'reply' && text.length > 120 && seen.has(text);
    seen.add(text);
    if (full) return renderPassage({ label, text }, screen, MARGIN);
    const more = text.length > MAX_PASSAGE_LENGTH ? ` (${plural(text.length, 'character')}: see --full)` : '';
    const shown = isRepeat
      ? `${shorten(text, 40).replace(/\s+/g, ' ')} (as above)`
      : shorten(text, MAX_PASSAGE_LENGTH) + more;
    return renderPassage({ label, text: shown }, screen, MARGIN);
  }

  const goal = goalOf(run);
  const opening = goal === undefined ? [] : ['', ...passage({ label: 'goal', text: goal })];
  const entries = logOf(run).flatMap(({ step, atMs, who, labels }) => {
    const passages = exchangeOf(step).filter(({ label }) => labels?.includes(label) ?? true);
    const notes = notesOf(step).filter(({ text, tone }) => tone !== 'quiet' && !text.startsWith('✗ failed'));
    const source = step.span.attributes[ATTR.source];
    const tokens =
      step.kind === 'llm'
        ? ` · ${source ? `from ${oneLine(String(source))}` : plural(tokensOf(step.totals), 'token')}`
        : '';
    const parts = [
      paint('accent', clip(oneLine(who), 80)),
      step.kind === 'message' || step.kind === 'agent' || step.kind === 'workflow' ? '' : oneLine(titleOf(step)),
      ...notes.map(({ text, tone }) => paint(tone, oneLine(text))),
      step.kind === 'llm' || step.kind === 'tool' ? paint('quiet', duration(step.durationMs) + tokens) : '',
    ];
    const time = paint('quiet', `+${duration(atMs - run.summary.startMs)}`.padEnd(MARGIN.length));
    return ['', time + parts.filter(Boolean).join('  '), ...passages.flatMap(passage)];
  });
  const closing = hasContent(run) ? [] : ['', paint('quiet', noContentIn(run))];
  return [...renderHeading(run, screen), ...opening, ...entries, ...closing];
}
