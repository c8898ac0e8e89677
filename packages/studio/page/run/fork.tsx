// The form that changes one step and runs the rest again, under a cap that is shown first.
import type { ComponentChildren, VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { amountOf, type Cap, capOf, type Unit, unitOf } from '../../src/cap.js';
import type { ForkResult, RunItem, RunView, StepView } from '../../src/shapes.js';
import { call, Studio } from '../api.js';
import { Choice } from '../parts/facts.js';
import { Icon } from '../parts/icon.js';
import { Empty, Problem } from '../parts/states.js';
import { change, go, href } from '../place.js';
import { count, dollars, oneLine } from '../wording.js';

/** The cap that is offered: room for a longer run, and for the reply that a call reserves. */
const HEADROOM = 3;
const LEAST = { usd: 0.05, tokens: 20_000 };

/** What the forks of this visit reported, by their ids. */
export const forkResults = new Map<string, ForkResult>();

const amountText = (amount: number, unit: Unit): string =>
  unit === 'tokens'
    ? `${count(amount)} tokens`
    : amount === Number(amount.toFixed(2))
      ? `$${amount.toFixed(2)}`
      : dollars(amount);

function offered(run: RunItem, unit: Unit, left: Cap | undefined): string {
  const amount = Math.max(LEAST[unit], Number(((run[unit] ?? 0) * HEADROOM).toPrecision(1)));
  return String(left ? Math.min(amount, amountOf(left)) : amount);
}

function Frame({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const pane = useRef<HTMLElement>(null);
  const close = (): void => change({ fork: undefined });
  useLayoutEffect(() => {
    pane.current?.scrollIntoView({ block: 'nearest' });
    pane.current?.querySelector<HTMLElement>('textarea, input')?.focus();
  }, []);
  return (
    <section ref={pane} class="pane" aria-label="Fork">
      <header>
        <h2>
          <Icon name="fork" />
          <bdi>{oneLine(title)}</bdi>
        </h2>
        <button type="button" class="tool" aria-label="Close" onClick={close}>
          <Icon name="close" />
        </button>
      </header>
      {children}
    </section>
  );
}

/** With no step, it runs today's code with no change. */
export function ForkForm({ view, step }: { view: RunView; step: StepView | undefined }): VNode {
  const { run, texts, unrecorded } = view;
  const studio = useContext(Studio);
  const forks = studio?.setup.forks;
  const left = forks?.left;
  const editable = step?.editable;
  const recorded = {
    instructions: texts[editable?.instructions ?? -1] ?? '',
    output: texts[editable?.output ?? -1] ?? '',
  };
  const isTool = step?.kind === 'tool';
  const [field, setField] = useState<keyof typeof recorded>(isTool ? 'output' : 'instructions');
  const [edited, setEdited] = useState(recorded);
  const [model, setModel] = useState('');
  const [isEverywhere, setEverywhere] = useState(false);
  const [unit, setUnit] = useState<Unit>(left ? unitOf(left) : run.usd ? 'usd' : 'tokens');
  const [amount, setAmount] = useState(offered(run, unit, left));
  const [running, setRunning] = useState<AbortController>();
  const [error, setError] = useState<string>();
  // A fork that nobody waits for spends no more.
  useLayoutEffect(() => () => running?.abort(), [running]);

  const title = step && editable ? `Fork at ${step.title}` : "Fork with today's code";
  if (unrecorded) {
    return (
      <Frame title={title}>
        <Empty icon="fork" title="A fork needs a recording">
          <p>{unrecorded}</p>
        </Empty>
      </Frame>
    );
  }
  if (!forks) {
    return (
      <Frame title={title}>
        <Empty icon="fork" title="A fork needs your code">
          <p>Start the studio with the module that exports your agents:</p>
          <pre>npx spancast studio --app ./agents.ts</pre>
        </Empty>
      </Frame>
    );
  }

  async function onSubmit(event: Event): Promise<void> {
    event.preventDefault();
    const stop = new AbortController();
    const isEdited = field === 'output' || edited.instructions !== recorded.instructions;
    const request = {
      ...(editable && {
        at: (isEverywhere && editable.name) || step?.id,
        [field]: isEdited ? edited[field] : undefined,
      }),
      ...{ id: run.id, model: (field === 'instructions' && model.trim()) || undefined },
      cap: capOf(Number(amount), unit),
    };
    setError(undefined);
    setRunning(stop);
    try {
      const result = await call('fork', request, stop.signal);
      forkResults.set(result.id, result);
      go(href('compare', { a: run.id, b: result.id }));
    } catch (thrown) {
      if (!stop.signal.aborted) setError((thrown as Error).message);
    }
    setRunning(undefined);
    studio?.reload();
  }

  const original = unit === 'tokens' || run.usd !== undefined ? amountText(run[unit] ?? 0, unit) : 'an unknown amount';
  return (
    <Frame title={title}>
      <form class="scroll padded fork" onSubmit={onSubmit}>
        {editable && !isTool && (
          <Choice<keyof typeof recorded>
            label="What to change"
            value={field}
            onChange={setField}
            options={[
              ['instructions', 'Instructions'],
              ['output', 'Reply'],
            ]}
          />
        )}
        {editable ? (
          <textarea
            aria-label={field === 'instructions' ? 'Instructions' : isTool ? 'Result' : 'Reply'}
            class={field === 'output' && /^[[{]/.test(recorded.output) ? 'data' : undefined}
            dir="auto"
            value={edited[field]}
            onInput={({ currentTarget }) => setEdited({ ...edited, [field]: currentTarget.value })}
          />
        ) : (
          <p>
            It runs <code>{oneLine(forks.app)}</code>, as it is now, on this run's input. To edit an instruction, a
            reply or a tool's result, choose that step and then Fork here.
          </p>
        )}
        {editable?.name && (
          <label class="check">
            <input type="checkbox" checked={isEverywhere} onChange={() => setEverywhere(!isEverywhere)} />
            At every step of {oneLine(editable.name)}
          </label>
        )}
        <div class="fields">
          {field === 'instructions' && (
            <label>
              Model
              <input
                placeholder="As in the code"
                value={model}
                onInput={({ currentTarget }) => setModel(currentTarget.value)}
              />
            </label>
          )}
          <label>
            Cap
            <input
              type="number"
              required
              min="0"
              step={unit === 'usd' ? 'any' : 1}
              value={amount}
              onInput={({ currentTarget }) => setAmount(currentTarget.value)}
            />
          </label>
          {!left && (
            <Choice<Unit>
              label="The cap's unit"
              value={unit}
              options={[
                ['usd', 'dollars'],
                ['tokens', 'tokens'],
              ]}
              onChange={(next) => {
                setUnit(next);
                setAmount(offered(run, next, left));
              }}
            />
          )}
        </div>
        <p class="quiet">
          The original used {original}. Calls that are unchanged are answered from its trace, for nothing. No Spancast
          tool has its effect, and the rest of your code runs for real.
          {left && ` Of --budget, ${amountText(amountOf(left), unit)} is left.`}
        </p>
        {error !== undefined && <Problem text={error} />}
        <div class="actions">
          <button type="submit" class="button primary" disabled={running !== undefined || !(Number(amount) > 0)}>
            <Icon name={running ? 'running' : 'fork'} />
            {running ? 'Running' : 'Run'} for at most {amountText(Number(amount), unit)}
          </button>
          {running && (
            <button type="button" class="button" onClick={() => running.abort()}>
              Stop
            </button>
          )}
        </div>
      </form>
    </Frame>
  );
}
