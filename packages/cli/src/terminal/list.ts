import type { TraceSummary } from '../../../traces/src/internal.js';
import { count, dateTime, dollars, duration, runName, scoreText, tokensOf } from '../../../traces/src/internal.js';
import { OUTCOME_STYLES } from './heading.js';
import type { Screen } from './screen.js';
import { flexible, numeric, renderTable } from './table.js';

const MIN_ID_LENGTH = 8;
/** A narrower terminal has no room for tenants and agents. */
const WIDE_COLUMNS = 100;

/** Nearly every run of a reviewed team has verdicts, so they are left to `show`. */
const scoresText = ({ scores }: TraceSummary): string =>
  scores.flatMap(({ name, value, verdict }) => (verdict ? [] : `${name} ${scoreText(value)}`)).join(', ');

/** The fewest digits that tell each of `runs` from all the traces. */
function idLength(runs: readonly TraceSummary[], allIds: readonly string[]): number {
  let [length, rivals] = [MIN_ID_LENGTH, allIds];
  for (; length < 32; length += 2) {
    const starts = new Set(runs.map(({ traceId }) => traceId.slice(0, length)));
    rivals = rivals.filter((traceId) => starts.has(traceId.slice(0, length)));
    if (new Set(rivals).size <= starts.size) break;
  }
  return length;
}

export function renderList(runs: readonly TraceSummary[], allIds: readonly string[], screen: Screen): string[] {
  const digits = idLength(runs, allIds);
  const hasScores = runs.some((run) => scoresText(run) !== '');
  const hasTenants = runs.some(({ tenant }) => tenant !== undefined);
  const columns = [
    { title: 'trace' },
    { title: 'started' },
    { title: 'outcome' },
    ...numeric('time', 'tokens', 'cost'),
    ...flexible('run', ...(hasScores ? ['scores'] : []), ...(hasTenants ? ['tenant'] : []), 'agents'),
  ];
  const rows = runs.map((run) => [
    run.traceId.slice(0, digits),
    dateTime(run.startMs),
    { text: run.outcome, style: OUTCOME_STYLES[run.outcome] },
    duration(run.durationMs),
    count(tokensOf(run)),
    dollars(run.usd),
    run.fork ? `${runName(run)} (fork)` : runName(run),
    ...(hasScores ? [scoresText(run)] : []),
    ...(hasTenants ? [run.tenant ?? ''] : []),
    run.agents.join(', '),
  ]);
  const last = columns.findIndex(({ title }) => title === (hasScores ? 'scores' : 'run'));
  const shown = screen.columns < WIDE_COLUMNS ? last + 1 : undefined;
  return renderTable(
    columns.slice(0, shown),
    rows.map((row) => row.slice(0, shown)),
    screen,
  );
}
