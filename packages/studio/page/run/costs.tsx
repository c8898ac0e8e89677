// Where a run's money went, and how much of it was rework.
import type { VNode } from 'preact';
import type { CostBar, RunView } from '../../src/shapes.js';
import { Choice, Cost, Tokens } from '../parts/facts.js';
import { Empty } from '../parts/states.js';
import { change } from '../place.js';
import { colourOf } from '../trends/colours.js';
import { count, dollars, oneLine } from '../wording.js';

const GROUPS = ['role', 'agent', 'model'] as const;

export function Costs({ costs, by: asked }: { costs: RunView['costs']; by: string | undefined }): VNode {
  const by = GROUPS.find((group) => group === asked) ?? 'role';
  const bars = costs[by];
  if (bars.length === 0) return <Empty icon="chart" title="This run called no model" />;
  const isPriced = bars.some(({ pricedUsd }) => pricedUsd > 0);
  const size = (part: Pick<CostBar, 'pricedUsd' | 'tokens'>): number => (isPriced ? part.pricedUsd : part.tokens);
  const most = Math.max(...bars.map(size)) || 1;
  const purposes = [...new Set(['work', ...bars.flatMap(({ parts }) => parts.map(({ purpose }) => purpose))])];
  const colour = (purpose: string): string => colourOf(purposes.indexOf(purpose));
  return (
    <div class="scroll padded">
      <div class="spread">
        <Choice
          label="Cost by"
          value={by}
          options={GROUPS.map((group) => [group, `By ${group}`])}
          onChange={(by) => change({ by })}
        />
        <p class="facts">
          {purposes.map((purpose) => (
            <span key={purpose}>
              <i class="swatch" style={{ background: colour(purpose) }} /> {oneLine(purpose)}
            </span>
          ))}
        </p>
      </div>
      <table class="table costs" aria-label="Cost">
        <thead>
          <tr>
            <th class="capital">{by}</th>
            <th class="share">{isPriced ? 'Share of the cost' : 'Share of the tokens'}</th>
            <th class="number no-phone">Calls</th>
            <th class="number">Tokens</th>
            <th class="number">Cost</th>
          </tr>
        </thead>
        <tbody>
          {bars.map((bar) => (
            <tr key={bar.name}>
              <td>
                <bdi>{oneLine(bar.name)}</bdi>
              </td>
              <td class="share">
                <span class="stack">
                  {bar.parts
                    .toSorted((a, b) => purposes.indexOf(a.purpose) - purposes.indexOf(b.purpose))
                    .map((part) => (
                      <i
                        key={part.purpose}
                        title={`${oneLine(part.purpose)}: ${isPriced ? dollars(part.pricedUsd) : `${count(part.tokens)} tokens`}`}
                        style={{ width: `${(size(part) / most) * 100}%`, background: colour(part.purpose) }}
                      />
                    ))}
                </span>
              </td>
              <td class="number no-phone">{count(bar.calls)}</td>
              <td class="number">
                <Tokens of={bar} />
              </td>
              <td class="number">
                <Cost of={bar} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {bars.some(({ estimated }) => estimated) && <p class="quiet">~ is estimated: a server reported no usage.</p>}
      {bars.some(({ usd }) => usd === undefined) && (
        <p class="quiet">
          A model has no known price. Give it one with <code>configure({'{ prices }'})</code>.
        </p>
      )}
    </div>
  );
}
