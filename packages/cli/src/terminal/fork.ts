import {
  type Graded,
  messageOf,
  type Recording,
  shorten,
  type Tries,
  toJson,
  toText,
} from '../../../sdk/src/internal.js';
import { count, plural, usage } from '../../../traces/src/internal.js';
import { oneLine } from '../printable.js';
import type { Screen } from './screen.js';
import { type Cell, renderTable } from './table.js';
import { wrap } from './width.js';

const MAX_LENGTH = 300;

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
  const rows = [
    ['recorded', origin.traceId?.slice(0, 8) ?? '', verdictOf(before), '', recorded],
    ...tries.map((one, index) => [
      `fork ${index + 1}`,
      one.traceId.slice(0, 8),
      verdictOf(one),
      count(one.usage.totalTokens),
      one.outcome === 'failed' ? messageOf(one.error) : toText(one.output),
    ]),
  ];
  const columns = [
    { title: '' },
    { title: 'trace' },
    { title: 'result' },
    { title: 'tokens', numeric: true },
    { title: 'output', flexible: true },
  ];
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
