// The filters that the runs and the trends share.
import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { InputOf } from '../../src/server/routes.js';
import type { Choices } from '../../src/shapes.js';
import { call } from '../api.js';
import { useKeys } from '../keys.js';
import { STANDINGS } from '../parts/facts.js';
import { Icon } from '../parts/icon.js';
import { change, type Params } from '../place.js';
import { clock, day, oneLine } from '../wording.js';

/** Those with no field of their own come from a chart, and are shown as chips. */
const CHIPS = { role: 'role', promptVersion: 'version', model: 'model', tool: 'tool', conversation: 'conversation' };
const NAMES = ['text', 'outcome', 'agent', 'tenant', 'score', 'since', 'until', 'forks', ...Object.keys(CHIPS)];
const AGES = {
  '15m': 'Last 15 minutes',
  '1h': 'Last hour',
  '24h': 'Last 24 hours',
  '7d': 'Last 7 days',
  '30d': 'Last 30 days',
};
const TYPING_MS = 250;

export const filtersOf = (params: Params): Params =>
  Object.fromEntries(NAMES.flatMap((name) => (params[name] === undefined ? [] : [[name, params[name]]])));

/** The server checks the values, and says what is wrong with one. */
export const queryOf = (params: Params): InputOf<'runs'> => ({
  ...filtersOf(params),
  forks: params.forks !== undefined,
});

const set = (changes: Params): void => change({ ...changes, after: undefined });

export const clearFilters = (): void => set(Object.fromEntries(NAMES.map((name) => [name, undefined])));

function Search({ value = '' }: { value: string | undefined }): VNode {
  const [field, timer] = [useRef<HTMLInputElement>(null), useRef(0)];
  const [typed, setTyped] = useState(value);
  useLayoutEffect(() => setTyped(value), [value]);
  useLayoutEffect(() => () => clearTimeout(timer.current), []);
  useKeys({ '/': () => field.current?.select() });
  function onInput(text: string): void {
    setTyped(text);
    clearTimeout(timer.current);
    const search = (): void => change({ text: text || undefined, after: undefined }, value ? 'replace' : 'push');
    timer.current = window.setTimeout(search, TYPING_MS);
  }
  return (
    <label class="search">
      <Icon name="search" />
      <input
        ref={field}
        type="search"
        aria-label="Search what was said"
        placeholder="Search what was said"
        value={typed}
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
        onKeyDown={({ key, currentTarget }) => (key === 'Enter' || key === 'ArrowDown') && currentTarget.blur()}
      />
      <kbd>/</kbd>
    </label>
  );
}

function Field(props: { name: string; label: string; params: Params; options: readonly string[] | undefined }): VNode {
  const { name, label, params, options = [] } = props;
  const [id, value] = [useId(), params[name] ?? ''];
  const [typed, setTyped] = useState(value);
  useLayoutEffect(() => setTyped(value), [value]);
  return (
    <>
      <input
        class={value ? 'set' : undefined}
        aria-label={label}
        placeholder={label}
        list={id}
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        onChange={({ currentTarget }) => set({ [name]: currentTarget.value.trim() || undefined })}
      />
      <datalist id={id}>
        {options.map((option) => (
          <option key={option} value={option} />
        ))}
      </datalist>
    </>
  );
}

function Menu(props: { label: string; value?: string; options: object; onChange(value?: string): void }): VNode {
  return (
    <select
      class={props.value ? 'set' : undefined}
      aria-label={props.label}
      value={props.value ?? ''}
      onChange={({ currentTarget }) => props.onChange(currentTarget.value || undefined)}
    >
      <option value="">Any {props.label.toLowerCase()}</option>
      {Object.entries(props.options).map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

function periodText(since: string, until: string | undefined): string {
  const [from, to] = [Date.parse(since), Date.parse(until ?? '')];
  if (Number.isNaN(from)) return `Since ${since}`;
  if (Number.isNaN(to)) return `Since ${day(from)}, ${clock(from)}`;
  return clock(from) === clock(to) ? day(from) : `${day(from)}, ${clock(from)}–${clock(to)}`;
}

export function Filters({ params, children }: { params: Params; children?: ComponentChildren }): VNode {
  const [choices, setChoices] = useState<Choices>();
  const { outcome, since, until, tenant } = params;
  const { running, ...outcomes } = { ...STANDINGS, unfinished: 'running or unfinished' };
  const ages = since === undefined || since in AGES ? AGES : { ...AGES, [since]: periodText(since, until) };
  const chips = Object.entries(CHIPS).flatMap(([name, word]) =>
    params[name] ? [[name, `${word} ${params[name]}`]] : [],
  );
  // They are only suggestions, so a failure needs no word.
  const suggest = (): unknown => choices ?? call('choices', {}).then(setChoices, () => {});
  return (
    <search class="filters" onFocusIn={suggest}>
      <Search value={params.text} />
      <Menu label="Outcome" value={outcome} options={outcomes} onChange={(outcome) => set({ outcome })} />
      <Field name="agent" label="Agent" params={params} options={choices?.agents} />
      <Field name="tenant" label="Tenant" params={params} options={choices?.tenants} />
      <Field
        name="score"
        label="Score"
        params={params}
        options={choices?.scores.flatMap((name) => [`${name}<1`, `${name}>=1`])}
      />
      <Menu label="Time" value={since} options={ages} onChange={(since) => set({ since, until: undefined })} />
      <label class="check">
        <input
          type="checkbox"
          checked={params.forks !== undefined}
          onChange={({ currentTarget }) => set({ forks: currentTarget.checked ? '1' : undefined })}
        />
        Forks
      </label>
      {[...chips, ...(tenant === '' ? [['tenant', 'no tenant']] : [])].map(([name = '', text = '']) => (
        <button
          key={name}
          type="button"
          class="button set"
          title="Remove this filter"
          onClick={() => set({ [name]: undefined })}
        >
          <bdi>{oneLine(text)}</bdi>
          <Icon name="close" />
        </button>
      ))}
      {children}
    </search>
  );
}
