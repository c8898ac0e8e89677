import type { Diagnosis, Run } from '../../../traces/src/internal.js';
import {
  addTotals,
  count,
  dollars,
  groupBy,
  Ledger,
  noTotals,
  percent,
  sum,
  tokensOf,
} from '../../../traces/src/internal.js';
import { type Html, html, share } from './html.js';

const PURPOSES = ['work', 'coordination', 'retry'];

export function tokenChart({ steps }: Run): Html | undefined {
  const { groups, total } = new Ledger(['role', 'purpose']).add(steps);
  if (tokensOf(total) === 0) return undefined;
  const agents = [...groupBy(groups, ({ key }) => key[0] ?? '(no agent)')].sort(
    ([, a], [, b]) => sum(b, tokensOf) - sum(a, tokensOf),
  );
  const most = sum(agents[0]?.[1] ?? [], tokensOf);
  const purposeOf = ({ key }: (typeof groups)[number]): string => PURPOSES.find((known) => known === key[1]) ?? 'work';
  const spentOn = (purpose: string, among: typeof groups): number =>
    sum(
      among.filter((group) => purposeOf(group) === purpose),
      tokensOf,
    );

  const rows = agents.map(([agent, own]) => {
    const used = own.reduce(addTotals, noTotals());
    const parts = PURPOSES.filter((purpose) => spentOn(purpose, own) > 0);
    const words = parts.map((purpose) => `${purpose} ${count(spentOn(purpose, own))}`).join(', ');
    return html`<div class="measure"><bdi title="${agent}">${agent}</bdi><span class="stack" role="img" aria-label="${words}"
      title="${words}">${parts.map((purpose) => html`<i class="${purpose}" style="width:${share(spentOn(purpose, own), most)}"></i>`)}</span><span>${count(
        tokensOf(used),
      )}${total.pricedUsd > 0 && html` <span class="price quiet">${dollars(used.usd)}</span>`}</span></div>`;
  });
  const key = PURPOSES.map(
    (purpose) =>
      html`<i class="swatch ${purpose}"></i>${purpose} ${percent(spentOn(purpose, groups) / tokensOf(total))} `,
  );
  return html`<section id="tokens">
    <header><h2>Tokens</h2><span class="key">${key}</span></header>
    <div class="scroll" tabindex="0" role="group" aria-label="Tokens by agent">${rows}</div>
  </section>`;
}

export function retentionChart({ retention, suspects }: Diagnosis): Html | undefined {
  if (retention.length === 0) return undefined;
  const drifted = new Set(suspects.flatMap(({ kind, spanId }) => (kind === 'drift' ? [spanId] : [])));
  const rows = retention.map(({ label, spanId, score, lostNumbers, lostTerms }) => {
    const lost = [...lostNumbers, ...lostTerms].slice(0, 20).join(', ');
    return html`<div role="option" class="measure" data-step="${spanId}" title="${lost && `Not in its output: ${lost}`}"><bdi>${label}</bdi><span
      class="stack gauge"><i class="${drifted.has(spanId) ? 'drifted' : 'kept'}" style="width:${share(score, 1)}"></i></span><span>${percent(score)}</span></div>`;
  });
  return html`<section id="retention">
    <header><h2 id="retention-title">Retention</h2><span class="key">the goal's terms and numbers in each output</span></header>
    <div class="scroll" role="listbox" aria-labelledby="retention-title">${rows}</div>
  </section>`;
}
