import type { VNode } from 'preact';

const RING = 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2';
const THUMB =
  'M5 7.5 7.7 2c1.3 0 1.9 1 1.6 2.2L8.8 6.5h3.9c.9 0 1.4.7 1.3 1.5l-1 4.3c-.2.7-.7 1.2-1.5 1.2H5zM2 7.5h3v6H2z';

/** Strokes on a grid of 16. */
const PATHS = {
  logo: 'M2.5 3.5h11M5 8h5M8 12.5h5.5',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.5 10.5 14 14',
  right: 'm6 4 4 4-4 4',
  left: 'm10 4-4 4 4 4',
  close: 'm4 4 8 8M12 4l-8 8',
  theme: `${RING}v12M8 5l3.5-1.5M8 8l5.5-2M8 11l6-2.2`,
  keys: 'M1.5 4h13v8.5h-13zM4.5 7h0M8 7h0M11.5 7h0M5.5 10h5',
  wide: 'M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5 9.5 6.5M2.5 13.5l4-4',
  copy: 'M5.5 5.5h8v8h-8zM3 10.5h-.5v-8h8V3',
  alert: 'M8 2 1.5 13.5h13zM8 6.5v3M8 11.5h0',
  good: THUMB,
  poor: THUMB,
  keep: 'M4 2h8v12l-4-3-4 3z',
  fork: 'M4.5 2v12M4.5 10.5c0-3 7-1.5 7-6V2.5M9.5 4.2l2-2 2 2',
  compare: 'M2 3h12v10H2zM8 3v10',
  chat: 'M2 3h12v8H7.5L4.5 13.5V11H2z',
  chart: 'M2 2v12h12M4.5 10.5l3-4 2.5 2 3.5-4.5',
  ok: `${RING}M5.5 8.2l1.8 1.8 3.2-3.7`,
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  degraded: `${RING}M8 5v3.5M8 11h0`,
  cancelled: `${RING}M5.5 8h5`,
  waiting: `${RING}M6.6 6v4M9.4 6v4`,
  resumed: `${RING}M7 5.8 9.4 8 7 10.2`,
  unfinished: `${RING}M5.5 8h0M8 8h0M10.5 8h0`,
  running: 'M8 2a6 6 0 1 1-6 6',
  workflow: 'M2 2.5h5v4H2zM9 9.5h5v4H9zM4.5 6.5v5H9',
  agent: 'M8 2.5a2.6 2.6 0 1 0 0 5.2 2.6 2.6 0 0 0 0-5.2M3 13.5c.4-4.4 9.6-4.4 10 0',
  llm: 'M8 2c.5 3.6 2.4 5.5 6 6-3.6.5-5.5 2.4-6 6-.5-3.6-2.4-5.5-6-6 3.6-.5 5.5-2.4 6-6',
  tool: 'm3 4.5 3.5 3.5L3 11.5M8.5 12H13',
  message: 'M2.5 8h11M9.5 4l4 4-4 4',
  review: 'M8 2 3 3.8V8c0 3 2.2 4.9 5 6 2.8-1.1 5-3 5-6V3.8zM6 8l1.5 1.5L10 6.5',
  decision: 'M8 2l6 6-6 6-6-6z',
  function: 'M6 2.5c-3 0-.5 5.5-3.5 5.5 3 0 .5 5.5 3.5 5.5M10 2.5c3 0 .5 5.5 3.5 5.5-3 0-.5 5.5-3.5 5.5',
  score: THUMB,
  other: 'M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5',
  missing: 'M3.5 8h0M8 8h0M12.5 8h0',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
