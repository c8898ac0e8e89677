// One HTML file that needs no network. Its policy lets the browser run the one script, and load nothing.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { shorten } from '../../../sdk/src/internal.js';
import type { Run, Suspect } from '../../../traces/src/internal.js';
import {
  count,
  type Diagnosis,
  dateTime,
  dollars,
  duration,
  goalOf,
  outline,
  plural,
  runName,
  tokensOf,
  UNSEEN,
} from '../../../traces/src/internal.js';
import { retentionChart, tokenChart } from './charts.js';
import { detailsOf, rowId } from './details.js';
import { Html, html, jsonData } from './html.js';
import { sequence } from './sequence.js';
import { waterfall } from './waterfall.js';

const SUSPECTS_OPEN = 3;
const MAX_GOAL_LENGTH = 400;

/** A browser hashes a script with its line ends made LF, whatever git made of them. */
const asset = (name: string): string =>
  readFileSync(new URL(`./assets/${name}`, import.meta.url), 'utf8').replaceAll('\r\n', '\n');

function heading(run: Run): Html {
  const { summary } = run;
  const { outcome, traceId, startMs, tenant, service } = summary;
  const goal = goalOf(run);
  const figures = [
    ['time', duration(summary.durationMs)],
    ['model calls', count(summary.calls)],
    ['tokens', count(tokensOf(summary))],
    ['cost', summary.usd === undefined ? 'unknown' : dollars(summary.usd)],
  ];
  const named = service.startsWith('unknown_service') ? [] : [service];
  const facts = [...named, dateTime(startMs), ...(tenant ? [`tenant ${tenant}`] : []), `trace ${traceId}`];
  return html`<header class="top">
    <div>
      <h1><bdi>${runName(summary)}</bdi> <span class="outcome ${outcome}">${outcome}</span></h1>
      ${goal !== undefined && html`<p class="goal" dir="auto">${shorten(goal, MAX_GOAL_LENGTH)}</p>`}
      <p class="quiet">${facts.join(' · ')}</p>
    </div>
    <dl>${figures.map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>
    <button type="button" id="theme" aria-label="Switch between light and dark" title="Light or dark"></button>
  </header>`;
}

function suspect({ label, kind, spanId, evidence, fix }: Suspect): Html {
  return html`<li class="${kind === 'healed' ? 'minor' : 'major'}">
    <p><button type="button" data-goto="${spanId}"><bdi>${label}</bdi></button> <span class="kind">${kind.replaceAll('_', ' ')}</span></p>
    <p>${evidence}</p>
    <p class="quiet"><b>Try:</b> ${fix}</p>
  </li>`;
}

function findings({ warnings }: Run, { suspects, hasContent }: Diagnosis): Html {
  const rest = suspects.slice(SUSPECTS_OPEN);
  return html`<section id="suspects" class="${suspects.length === 0 && 'healthy'}">
    <header><h2>${suspects.length > 0 ? 'Suspects' : 'No suspect'}</h2></header>
    ${suspects.length > 0 && html`<ol>${suspects.slice(0, SUSPECTS_OPEN).map(suspect)}</ol>`}
    ${rest.length > 0 && html`<details><summary>${plural(rest.length, 'more suspect')}</summary><ol>${rest.map(suspect)}</ol></details>`}
    ${[...(hasContent ? [] : [UNSEEN]), ...warnings].map((text) => html`<p class="remark">${text}</p>`)}
  </section>`;
}

function adviceList({ advice }: Diagnosis): Html | undefined {
  if (advice.length === 0) return undefined;
  const items = advice.map(({ message }) => html`<li>${message}</li>`);
  return html`<section id="advice"><header><h2>Advice</h2></header><ul>${items}</ul></section>`;
}

export function renderReport(run: Run, found: Diagnosis): string {
  const rows = outline(run);
  const byId = new Map(run.steps.map((step) => [step.id, step]));
  const suspects = found.suspects.map((one) => {
    const step = byId.get(one.spanId);
    return step ? { ...one, spanId: rowId(step) } : one;
  });
  const diagnosis = { ...found, suspects };
  const major = suspects.filter(({ kind }) => kind !== 'healed');
  const names = new Set(major.flatMap(({ label, role, agent }) => [label, role ?? agent]));
  const script = asset('report.js');
  const hash = createHash('sha256').update(script).digest('base64');
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash}'; img-src data:; base-uri 'none'`;
  return html`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>${runName(run.summary)} · ${run.summary.traceId.slice(0, 8)} · Spancast</title>
      <link rel="icon" href="data:,">
      <style>${['page.css', 'diagrams.css'].map((name) => new Html(asset(name)))}</style>
    </head>
    <body>
      ${heading(run)}
      <main>
        ${findings(run, diagnosis)}
        ${sequence(run, names)}
        ${waterfall(run, rows, new Set(major.map(({ spanId }) => spanId)))}
        ${adviceList(diagnosis)}
        <p class="quiet keys">Tab moves between the parts. ↑ ↓ Home End choose a step, ← → fold it, Enter goes to its
          texts, Esc comes back, / searches.</p>
      </main>
      <aside>
        ${tokenChart(run)}
        ${retentionChart(diagnosis)}
        <section id="detail" tabindex="0" aria-label="The chosen step"></section>
      </aside>
      <script type="application/json" id="details">${jsonData(detailsOf(rows))}</script>
      <script type="module">${new Html(script)}</script>
    </body>
    </html>
  `.markup;
}
