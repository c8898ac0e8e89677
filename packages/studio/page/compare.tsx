// Two runs side by side: their figures, their answers, where they part, and their steps.
import { type Change, diffWordsWithSpace } from 'diff';
import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Comparison, Side } from '../src/shapes.js';
import { useAnswer } from './api.js';
import { useTitle } from './keys.js';
import { RunFigures, Scores, Status } from './parts/facts.js';
import { Icon } from './parts/icon.js';
import { Awaited } from './parts/states.js';
import { go, href, type Params } from './place.js';
import { forkResults } from './run/fork.js';
import { indented } from './run/reading.js';
import { Tree } from './run/tree.js';
import { oneLine, plural, printable, when } from './wording.js';

const CHANGES_AT_ONCE = 20;
/** Texts that differ in more words than this are shown whole, unmarked. */
const MAX_EDITS = 1000;

/** One side's words. The space between two changed ones is marked with them. */
function marked(parts: readonly Change[], Tag: 'del' | 'ins'): (VNode | string)[] {
  const own = parts.filter(({ added, removed }) => !(Tag === 'ins' ? removed : added));
  const isChanged = (at: number): boolean => Boolean(own[at]?.added || own[at]?.removed);
  const runs: { text: string; isNew: boolean }[] = [];
  for (const [at, { value }] of own.entries()) {
    const isNew = isChanged(at) || (value === ' ' && isChanged(at - 1) && isChanged(at + 1));
    const last = runs.at(-1);
    if (last?.isNew === isNew) last.text += value;
    else runs.push({ text: value, isNew });
  }
  return runs.map(({ text, isNew }, at) => (isNew ? <Tag key={at}>{text}</Tag> : text));
}

function Texts({ a, b, none }: { a: string | undefined; b: string | undefined; none: string }): VNode {
  const [before, after] = [a, b].map((text = '') => printable(indented(text) ?? text)) as [string, string];
  const parts = useMemo(() => diffWordsWithSpace(before, after, { maxEditLength: MAX_EDITS }), [before, after]);
  const side = (given: string | undefined, text: string, tag: 'del' | 'ins'): VNode => (
    <pre class={given === undefined ? 'quiet' : /^[[{]/.test(text) ? 'data' : undefined} dir="auto">
      {given === undefined ? none : parts ? marked(parts, tag) : text}
    </pre>
  );
  return (
    <div class="pair texts">
      {side(a, before, 'del')}
      {side(b, after, 'ins')}
    </div>
  );
}

function Card({ side: { run }, letter }: { side: Side; letter: string }): VNode {
  return (
    <div class="card">
      <h2>
        <span class={`letter ${letter}`}>{letter}</span>
        <a href={href('run', { id: run.id })}>
          <bdi>{oneLine(run.name)}</bdi>
        </a>
        <Status of={run.outcome} />
        {run.fork && <span class="chip">fork</span>}
        <Scores of={run.scores} />
      </h2>
      <p class="facts">
        <span>{when(run.startMs)}</span>
        <code>{run.id.slice(0, 8)}</code>
      </p>
      <RunFigures run={run} />
    </div>
  );
}

function Steps({ side: { run, steps } }: { side: Side }): VNode {
  const [chosen, setChosen] = useState<string>();
  const marked = useMemo(() => new Set(steps.filter(({ changed }) => changed).map(({ id }) => id)), [steps]);
  const onOpen = (step: string): void => go(href('run', { id: run.id, step }));
  return (
    <div class="steps" style={{ '--rows': steps.length }}>
      <Tree
        {...{ steps, marked, chosen, onOpen, words: [] }}
        onChoose={(id, move) => (move === 'push' ? onOpen(id) : setChosen(id))}
      />
    </div>
  );
}

function Compared({ comparison: { a, b, changes, comparedContent } }: { comparison: Comparison }): VNode {
  const [shown, setShown] = useState(CHANGES_AT_ONCE);
  return (
    <>
      <div class="pair">
        <Card side={a} letter="A" />
        <Card side={b} letter="B" />
      </div>
      <section aria-label="Answer">
        <h2>Answer {a.answer !== undefined && a.answer === b.answer && <span class="chip">the same</span>}</h2>
        <Texts a={a.answer} b={b.answer} none="No answer" />
      </section>
      <section aria-label="Changes">
        <h2>
          {changes.length === 0
            ? 'The runs took the same steps'
            : `${plural(changes.length, 'change')}, the earliest first`}
        </h2>
        {!comparedContent && <p class="quiet">A run has no prompts or replies, so none were compared.</p>}
        {changes.slice(0, shown).map((one) => (
          <article key={`${one.stepA} ${one.stepB} ${one.field}`}>
            <h3>
              <a href={href('run', one.stepB ? { id: b.run.id, step: one.stepB } : { id: a.run.id, step: one.stepA })}>
                {oneLine(one.path)}
              </a>
              <span class="chip">{one.field === 'step' ? `only in ${one.stepA ? 'A' : 'B'}` : one.field}</span>
            </h3>
            {one.field !== 'step' && <Texts a={one.a} b={one.b} none="None" />}
          </article>
        ))}
        {changes.length > shown && (
          <button type="button" class="button" onClick={() => setShown(shown + CHANGES_AT_ONCE)}>
            More changes
          </button>
        )}
      </section>
      <section aria-label="Steps">
        <h2>Steps</h2>
        <div class="pair">
          <Steps side={a} />
          <Steps side={b} />
        </div>
      </section>
    </>
  );
}

export function ComparePage({ params: { a = '', b = '' } }: { params: Params }): VNode {
  const answer = useAnswer('compare', { a, b });
  const fork = forkResults.get(b);
  useTitle('Compare');
  return (
    <div class="scroll padded compare">
      <h1 class="unseen">Two runs compared</h1>
      {fork && (
        <p class="notice" role="status">
          <Icon name="fork" />
          <span>
            {fork.saved.calls === 0
              ? 'No model call of this fork was answered from the trace.'
              : `The trace answered ${plural(fork.saved.calls, 'call')} of this fork, which saved ${plural(fork.saved.tokens, 'token')}.`}
            {fork.wouldRun.length > 0 && ` It would have run ${oneLine(fork.wouldRun.join(', '))}.`}
            {answer.error !== undefined && ` Its answer: ${oneLine(fork.answer)}`}
          </span>
        </p>
      )}
      <Awaited answer={answer}>{(comparison) => <Compared comparison={comparison} />}</Awaited>
    </div>
  );
}
