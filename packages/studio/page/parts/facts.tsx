// The small things that every page says of a run.
import type { ComponentChildren, VNode } from 'preact';
import type { RunItem, Standing, Used } from '../../src/shapes.js';
import { count, duration, oneLine, price, scoreText } from '../wording.js';
import { Icon } from './icon.js';

export const STANDINGS: Readonly<Record<Standing, string>> = {
  ok: 'ok',
  degraded: 'degraded',
  failed: 'failed',
  cancelled: 'cancelled',
  waiting: 'waits for approval',
  resumed: 'resumed later',
  unfinished: 'unfinished',
  running: 'running',
};

export function Status({ of, brief }: { of: Standing; brief?: boolean }): VNode {
  return (
    <span class={`status ${of} ${brief ? '' : 'pill'}`} title={brief ? STANDINGS[of] : undefined}>
      <Icon name={of} />
      <span class={brief ? 'unseen' : undefined}>{STANDINGS[of]}</span>
    </span>
  );
}

function Amount({ used, text }: { used: Used; text: string }): VNode {
  if (!used.estimated) return <>{text}</>;
  return <abbr title="Estimated: a server reported no usage">~{text}</abbr>;
}

export const Tokens = ({ of }: { of: Used }): VNode => <Amount used={of} text={count(of.tokens)} />;

export const Cost = ({ of }: { of: Used }): VNode =>
  of.usd === undefined ? <span class="quiet">unknown</span> : <Amount used={of} text={price(of.usd)} />;

export function Scores({ of }: { of: RunItem['scores'] }): VNode {
  return (
    <>
      {of.map(({ name, value }) => (
        <span key={name} class={`chip ${value === 0 ? 'bad' : ''}`}>
          <bdi>{oneLine(name)}</bdi> <b>{scoreText(value)}</b>
        </span>
      ))}
    </>
  );
}

export function Figure({ name, children }: { name: string; children: ComponentChildren }): VNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

export function RunFigures({ run }: { run: RunItem }): VNode {
  return (
    <dl class="figures">
      <Figure name="Time">{duration(run.durationMs)}</Figure>
      <Figure name="Model calls">{count(run.calls)}</Figure>
      <Figure name={run.estimated ? 'Tokens, estimated' : 'Tokens'}>
        <Tokens of={run} />
      </Figure>
      <Figure name="Cost">
        <Cost of={run} />
      </Figure>
    </dl>
  );
}

interface ChoiceProps<Value> {
  readonly label: string;
  readonly options: readonly (readonly [value: Value, text: ComponentChildren])[];
  readonly value: Value;
  readonly look?: 'segments' | 'tabs';
  onChange(value: Value): void;
}

export function Choice<Value>({ label, options, value, look = 'segments', onChange }: ChoiceProps<Value>): VNode {
  return (
    <fieldset class={look} aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
