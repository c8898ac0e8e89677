import { shorten } from '../../../sdk/src/internal.js';
import type { Run } from '../../../traces/src/internal.js';
import { type Exchange, sequenceOf, wordsOf } from '../../../traces/src/internal.js';
import { rowId } from './details.js';
import { type Html, html } from './html.js';

/** Further participants share the last lane. */
const MAX_LANES = 16;
const MAX_LABEL_LENGTH = 160;

function row({ step, type, from, to, label, text = '', tone }: Exchange, lanes: readonly string[]): Html {
  const [start, end] = [from, to].map((name) => (lanes.includes(name) ? lanes.indexOf(name) : MAX_LANES - 1)) as [
    number,
    number,
  ];
  const [left, right] = [Math.min(start, end), Math.max(start, end)];
  const shape = start === end ? 'note' : `${type} ${start < end ? 'rightward' : 'leftward'}`;
  const side = left + right > lanes.length ? 'from-right' : 'from-left';
  const words = shorten(wordsOf(text, ['id', 'name', 'task']).replace(/\n+/g, ' · '), MAX_LABEL_LENGTH);
  return html`<div role="option" class="exchange ${shape} ${side} ${tone}" data-step="${rowId(step)}"
    style="--left:${left};--right:${right}"><span class="unseen">${type === 'note' ? from : `${from} to ${to}`}: </span><span
    class="said">${label && html`<b>${label}</b> `}<bdi>${words}</bdi></span></div>`;
}

export function sequence(run: Run, suspected: ReadonlySet<string>): Html | undefined {
  const exchanges = sequenceOf(run);
  if (exchanges.length === 0) return undefined;
  const names = [...new Set(exchanges.flatMap(({ from, to }) => [from, to]))];
  const lanes = names.slice(0, MAX_LANES);
  const heads = lanes.map((name, index) => {
    const title = index === MAX_LANES - 1 && names.length > MAX_LANES ? `${names.length - index} others` : name;
    return html`<div><bdi class="${suspected.has(name) && 'suspected'}" title="${title}">${title}</bdi></div>`;
  });
  return html`<section id="sequence">
    <header><h2 id="sequence-title">Who said what to whom</h2></header>
    <div class="scroll"><div class="diagram" style="--lanes:${lanes.length}">
      <div class="lanes" aria-hidden="true">${heads}</div>
      <div role="listbox" aria-labelledby="sequence-title">${exchanges.map((exchange) => row(exchange, lanes))}</div>
    </div></div>
  </section>`;
}
