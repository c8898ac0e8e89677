import {
  type Graded,
  messageOf,
  oneLine,
  type Recording,
  shorten,
  type Tries,
  toJson,
  toText,
} from '../../../sdk/src/internal.js';
import { count, plural, usage } from '../../../traces/src/internal.js';
import type { Screen } from './screen.js';
import { type Cell, flexible, numeric, renderTable } from './table.js';
import { wrap } from './width.js';

const MAX_LENGTH = 300;
const WORDS_BEFORE = 3;

/** A column is narrow, so the texts begin shortly before the word at which they first differ. */
function fromDifference(texts: readonly string[]): string[] {
  const all = texts.map((text) => text.split(/(?<=[\s,，。])/));
  const [first = []] = all;
  const parting = first.findIndex((word, index) => all.some((words) => words[index] !== word));
  const isLonger = all.some((words) => words.length > first.length);
  const start = (parting < 0 && isLonger ? first.length : parting) - WORDS_BEFORE;
  return all.map((words) => (start > WORDS_BEFORE ? `…${words.slice(start).join('')}` : words.join('')));
}

const verdictOf = ({ passed }: Graded): Cell =>
  passed === undefined ? '-' : { text: passed ? 'passed' : 'failed', style: passed ? 'good' : 'bad' };

function conclusionOf({ before, tries }: Tries): string {
  const judged = tries.filter(({ passed }) => passed !== undefined);
  const of = `${count(judged.filter(({ passed }) => passed).length)} of ${count(tries.length)}`;
  if (judged.length < tries.length)
    return 'To learn whether the change helps, say with --expect what a good answer is.';
  if (before.passed === false) return `The change helped in ${of} ${tries.length === 1 ? 'try' : 'tries'}.`;
  return `${of} passed.${before.passed ? ' So did the recorded run.' : ''}`;
}

export function renderTries(origin: Recording, result: Tries, screen: Screen): string[] {
  const { before, tries } = result;
  const recorded = origin.output === undefined ? `(${origin.outcome ?? 'unfinished'})` : toText(origin.output);
  const results = tries.map((one) => (one.outcome === 'failed' ? messageOf(one.error) : toText(one.output)));
  const [shown = '', ...outputs] = fromDifference([recorded, ...results]);
  const rows = [
    ['recorded', origin.traceId?.slice(0, 8) ?? '', verdictOf(before), '', shown],
    ...tries.map((one, index) => [
      `fork ${index + 1}`,
      one.traceId.slice(0, 8),
      verdictOf(one),
      count(one.usage.totalTokens),
      outputs[index] ?? '',
    ]),
  ];
  const columns = [{ title: '' }, { title: 'trace' }, { title: 'result' }, ...numeric('tokens'), ...flexible('output')];
  const comments = tries.flatMap(({ scores }, index) =>
    scores.flatMap(({ name, passed, comment }) => (!passed && comment ? `fork ${index + 1}, ${name}: ${comment}` : [])),
  );
  const effects = tries.flatMap(({ wouldRun }) =>
    wouldRun.map(({ name, args, recorded }) => `Would run${recorded ? ', as recorded' : ''}: ${name}(${toJson(args)})`),
  );
  const [calls = 0, tokens = 0] = (['calls', 'tokens'] as const).map((key) =>
    tries.reduce((sum, { saved }) => sum + saved[key], 0),
  );
  const notes = [
    ...[...comments, ...new Set(effects)].map((note) => shorten(note, MAX_LENGTH)),
    `Paid for ${usage(result.usage).join(', ')}. The recording answered ${plural(calls, 'call')}, which saved ${plural(tokens, 'token')}.`,
    conclusionOf(result),
  ];
  return [...renderTable(columns, rows, screen), '', ...notes.flatMap((note) => wrap(oneLine(note), screen.columns))];
}
