import type { TraceSummary } from '../../../traces/src/internal.js';
import { count, dateTime, dollars, duration, runName, tokensOf } from '../../../traces/src/internal.js';
import { OUTCOME_STYLES } from './heading.js';
import type { Screen } from './screen.js';
import { renderTable } from './table.js';

const MIN_ID_LENGTH = 8;
/** A narrower terminal has no room for tenants and agents. */
const WIDE_COLUMNS = 100;

/** The fewest digits that tell all the traces apart. */
function idLength(all: readonly TraceSummary[]): number {
  let length = MIN_ID_LENGTH;
  while (length < 32 && new Set(all.map(({ traceId }) => traceId.slice(0, length))).size < all.length) length += 2;
  return length;
}

export function renderList(runs: readonly TraceSummary[], all: readonly TraceSummary[], screen: Screen): string[] {
  const digits = idLength(all);
  const hasTenants = runs.some(({ tenant }) => tenant !== undefined);
  const columns = [
    { title: 'trace' },
    { title: 'started' },
    { title: 'outcome' },
    ...['time', 'tokens', 'cost'].map((title) => ({ title, numeric: true })),
    ...['run', ...(hasTenants ? ['tenant'] : []), 'agents'].map((title) => ({ title, flexible: true })),
  ];
  const rows = runs.map((run) => [
    run.traceId.slice(0, digits),
    dateTime(run.startMs),
    { text: run.outcome, style: OUTCOME_STYLES[run.outcome] },
    duration(run.durationMs),
    count(tokensOf(run)),
    dollars(run.usd),
    runName(run),
    ...(hasTenants ? [run.tenant ?? ''] : []),
    run.agents.join(', '),
  ]);
  const shown = screen.columns < WIDE_COLUMNS ? columns.findIndex(({ title }) => title === 'run') + 1 : undefined;
  return renderTable(
    columns.slice(0, shown),
    rows.map((row) => row.slice(0, shown)),
    screen,
  );
}
