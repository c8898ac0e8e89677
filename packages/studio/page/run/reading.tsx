// The reading pane: all that one step was given, and gave.
import type { VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { RunView, Section, StepView } from '../../src/shapes.js';
import { Studio } from '../api.js';
import { Cost, Status, Tokens } from '../parts/facts.js';
import { Marked } from '../parts/hits.js';
import { Icon } from '../parts/icon.js';
import { change, hrefWith } from '../place.js';
import { count, duration, folded, oneLine } from '../wording.js';
import { ancestorsOf } from './tree.js';

const LONG_TEXT = 20_000;
const MAX_PATH = 4;

/** Undefined unless the text is JSON that survives parsing, as a very large number would not. */
export function indented(text: string): string | undefined {
  try {
    const value = /^[[{]/.test(text) ? JSON.parse(text) : undefined;
    return JSON.stringify(value) === text ? JSON.stringify(value, null, 2) : undefined;
  } catch {
    return undefined;
  }
}

function Passage(props: { label: string; text: string; section: Section; words: readonly string[] }): VNode {
  const { label, text, section, words } = props;
  const [isWhole, setWhole] = useState(false);
  const [isCopied, setCopied] = useState(false);
  // A prompt is shown as it was sent, to the letter.
  const json = section.title ? undefined : indented(text);
  const plain = words.length > 0 ? folded(text) : '';
  const isHit = words.some((word) => plain.includes(word));
  const isCut = text.length > LONG_TEXT && !isWhole && !isHit;
  const body = (
    <pre class={json || section.folded || /^[[{]"/.test(text) ? 'data' : undefined} dir="auto">
      <Marked text={(json ?? text).slice(0, isCut ? LONG_TEXT : undefined)} words={words} />
    </pre>
  );
  if (section.folded) {
    return (
      <details class="passage" open={isHit}>
        <summary>
          <Icon name="right" />
          <code>{oneLine(label)}</code>
          <span class="quiet">{oneLine(text.split('\n', 1)[0] ?? '')}</span>
        </summary>
        {body}
      </details>
    );
  }
  return (
    <article class="passage" data-label={label}>
      <header>
        <h4>{oneLine(label)}</h4>
        <button
          type="button"
          class="tool"
          aria-label={`Copy ${oneLine(label)}`}
          title="Copy"
          onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}
          onBlur={() => setCopied(false)}
        >
          <Icon name={isCopied ? 'ok' : 'copy'} />
        </button>
      </header>
      {body}
      {isCut && (
        <button type="button" class="link" onClick={() => setWhole(true)}>
          Show all {count(text.length)} characters
        </button>
      )}
    </article>
  );
}

interface ReadingProps {
  readonly view: RunView;
  readonly step: StepView;
  readonly words: readonly string[];
  readonly isWide: boolean;
}

export function Reading({ view: { steps, texts, unrecorded }, step, words, isWide }: ReadingProps): VNode {
  const { id, kind, title, status, notes, sections, attributes } = step;
  const [isLive, scroller] = [useContext(Studio) !== undefined, useRef<HTMLDivElement>(null)];
  const path = ancestorsOf(steps, id).slice(-MAX_PATH);
  const told = notes.filter(
    ({ tone, text }) => tone !== 'quiet' && !/^(✗ failed|waits for approval|cancelled)/.test(text),
  );
  useLayoutEffect(() => {
    const pane = scroller.current;
    const top = pane?.querySelector('mark')?.getBoundingClientRect().top;
    if (pane && top !== undefined) pane.scrollTop += top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
  }, [words]);
  return (
    <section class="pane" aria-label="The chosen step">
      <header>
        <div>
          {path.length > 0 && <p class="path">{oneLine(path.map((above) => above.title).join(' › '))}</p>}
          <h2 class={`kind-${kind}`}>
            <Icon name={kind} />
            <bdi>{oneLine(title)}</bdi>
            {status !== 'ok' && <Status of={status} />}
          </h2>
          <p class="facts">
            <span>{duration(step.durationMs)}</span>
            {step.tokens > 0 && (
              <span>
                <Tokens of={step} /> tokens{step.estimated && ', estimated'}
              </span>
            )}
            {step.tokens > 0 && step.usd !== undefined && (
              <span>
                <Cost of={step} />
              </span>
            )}
            {told.map(({ tone, text }) => (
              <bdi key={text} class={tone}>
                {oneLine(text)}
              </bdi>
            ))}
          </p>
        </div>
        {isLive && step.editable && !unrecorded && (
          <a class="button" href={hrefWith({ step: id, fork: 'step' })}>
            <Icon name="fork" /> Fork here
          </a>
        )}
        <button
          type="button"
          class="tool no-phone"
          aria-label="Widen the pane"
          title="Widen (w)"
          aria-pressed={isWide}
          onClick={() => change({ wide: isWide ? undefined : '1' })}
        >
          <Icon name="wide" />
        </button>
      </header>
      <div ref={scroller} class="scroll padded" tabIndex={-1}>
        {sections.length === 0 && <p class="quiet">No text was recorded for this step.</p>}
        {sections.map((section) => (
          <section key={section.title} aria-label={section.title || undefined}>
            {section.title && <h3>{section.title}</h3>}
            {section.passages.map(([label, at], index) => (
              <Passage key={index} label={label} text={texts[at] as string} section={section} words={words} />
            ))}
          </section>
        ))}
        <details class="attributes">
          <summary>
            <Icon name="right" /> Attributes <code>{id}</code>
          </summary>
          <dl>
            {attributes.map((at, index) =>
              index % 2 === 0 ? (
                <dt key={index}>{oneLine(texts[at] ?? '')}</dt>
              ) : (
                <dd key={index}>{oneLine(texts[at] ?? '')}</dd>
              ),
            )}
          </dl>
        </details>
      </div>
    </section>
  );
}
