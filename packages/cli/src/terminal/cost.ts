import { count, dollars, type Ledger, percent, plural, type Spending, tokensOf } from '../../../traces/src/internal.js';
import type { Screen } from './screen.js';
import { type Cell, flexible, numeric, renderTable } from './table.js';

export const costOf = ({ usd, pricedUsd }: Pick<Spending, 'usd' | 'pricedUsd'>): string =>
  usd === undefined && pricedUsd > 0 ? `${dollars(pricedUsd)}+?` : dollars(usd);

export function renderCost({ by, groups, total }: Ledger, runs: number, screen: Screen): string[] {
  // Shares of the money where all of it is known, else of the tokens.
  const amountOf = total.usd ? ({ pricedUsd }: Spending) => pricedUsd : tokensOf;
  const figures = (row: Spending): string[] => [
    ...[row.calls, row.inputTokens, row.outputTokens].map(count),
    costOf(row),
    amountOf(total) > 0 ? percent(amountOf(row) / amountOf(total)) : '',
  ];
  const titles = ['calls', 'tokens in', 'tokens out', 'cost', total.usd ? 'of cost' : 'of tokens'];
  const columns = [...flexible(...by), ...numeric(...titles)];
  const totals = [...by.map((_, index) => (index === 0 ? 'total' : '')), ...figures(total)];
  const rows: Cell[][] = [
    ...groups.map((group) => [...group.key.map((value) => value ?? '(none)'), ...figures(group)]),
    totals.map((text) => ({ text, style: 'strong' })),
  ];
  const { unpricedCalls, estimatedCalls } = total;
  const notes = [
    `From ${plural(runs, 'run')}.`,
    ...(unpricedCalls
      ? [`? No price is known for ${plural(unpricedCalls, 'call')}: configure({ prices }) sets one.`]
      : []),
    ...(estimatedCalls ? [`The tokens of ${plural(estimatedCalls, 'call')} are estimates.`] : []),
  ];
  return [...renderTable(columns, rows, screen), '', ...notes.map((note) => screen.paint('quiet', note))];
}
