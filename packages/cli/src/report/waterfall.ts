import { shorten } from '../../../sdk/src/internal.js';
import type { Row, Run } from '../../../traces/src/internal.js';
import { count, criticalPath, duration, notesOf, titleOf, tokensOf } from '../../../traces/src/internal.js';
import { type Html, html, share } from './html.js';

const MAX_INDENT = 14;
const MAX_NOTE_LENGTH = 80;

export function waterfall(run: Run, rows: readonly Row[], suspectIds: ReadonlySet<string>): Html {
  const { startMs, durationMs } = run.summary;
  const critical = criticalPath(run);

  function row({ step, message, depth }: Row): Html {
    const outer = message ?? step;
    const classes = [step.kind, step.status, critical.has(outer) && 'critical', suspectIds.has(step.id) && 'suspected'];
    const notes = notesOf(step, message).map(
      ({ text, tone }) => html` <bdi class="${tone}">${shorten(text, MAX_NOTE_LENGTH)}</bdi>`,
    );
    const bar = `left:${share(outer.span.startMs - startMs, durationMs)};width:${share(outer.durationMs, durationMs)}`;
    return html`<div role="treeitem" class="span ${classes.filter(Boolean).join(' ')}" data-step="${step.id}"
      aria-level="${depth + 1}" ${step.children.length > 0 && html`aria-expanded="true"`}><span class="name"
      style="--depth:${Math.min(depth, MAX_INDENT)}"><i class="fold"></i><bdi class="title">${shorten(titleOf(step), MAX_NOTE_LENGTH)}</bdi>${notes}</span><span
      class="track"><i style="${bar}"></i></span><span>${duration(outer.durationMs)}</span><span>${
        tokensOf(step.totals) > 0 && count(tokensOf(step.totals))
      }</span></div>`;
  }

  return html`<section id="waterfall">
    <header>
      <h2 id="waterfall-title">Waterfall</h2>
      <span class="key"><i class="swatch on-path"></i>critical path <i class="swatch off-path"></i>other work</span>
      <label><input type="checkbox" id="critical-only"> Critical path only</label>
      <input type="search" id="search" placeholder="Search steps and texts" aria-label="Search steps and texts">
      <output id="matches"></output>
    </header>
    <div class="scroll">
      <div class="span axis" aria-hidden="true"><span>step</span><span class="ticks">${[0, 0.5, 1].map(
        (part) => html`<span>${duration(durationMs * part)}</span>`,
      )}</span><span>time</span><span>tokens</span></div>
      <div role="tree" aria-labelledby="waterfall-title">${rows.map(row)}</div>
    </div>
  </section>`;
}
