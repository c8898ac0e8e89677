// What is measured, and what Spancast's figures are held to.

export interface Row {
  readonly id: string;
  readonly label: string;
  /** Default: the id. */
  readonly job?: string;
  /** Default: `traced`. */
  readonly mode?: string;
  /** Default: all contestants. */
  readonly who?: readonly string[];
}

/** Rows whose workers take turns with each other. */
export interface Heat {
  readonly rows: readonly Row[];
  /** Default 1. */
  readonly turns?: number;
  /** How often it is run in a round, each time in new processes. Default 1. */
  readonly starts?: number;
}

const OURS = ['spancast'];
const WITH_FLOOR = ['floor', 'spancast'];

export const HEATS: readonly Heat[] = [
  {
    turns: 60,
    rows: [
      { id: 'call', label: 'structured call, µs' },
      { id: 'budget', label: 'the same with a budget, µs', job: 'call', mode: 'budget', who: OURS },
      { id: 'store', label: 'the same with the local store and content, µs', job: 'call', mode: 'store', who: OURS },
    ],
  },
  { rows: [{ id: 'cold', label: "a process's first 1,000 structured calls, µs each" }] },
  { turns: 60, rows: [{ id: 'pipeline', label: 'three stages, µs' }] },
  {
    turns: 12,
    rows: [
      { id: 'fanOut', label: 'fan-out of 1,000, ms' },
      { id: 'largeFanOut', label: 'fan-out of 10,000, ms', who: WITH_FLOOR },
    ],
  },
  {
    turns: 6,
    rows: [
      { id: 'heldFanOut', label: 'fan-out of 1,000 that all wait at once, ms', who: WITH_FLOOR },
      { id: 'largeHeldFanOut', label: 'fan-out of 10,000 that all wait at once, ms', who: WITH_FLOOR },
    ],
  },
  {
    turns: 30,
    rows: [
      { id: 'method', label: 'traced method that does nothing, µs', who: WITH_FLOOR },
      { id: 'untraced', label: 'the same with no provider, µs', job: 'method', mode: 'untraced', who: OURS },
    ],
  },
  { rows: [{ id: 'heap', label: 'heap of 1,000 waiting runs, MB' }] },
  { turns: 5, rows: [{ id: 'graph', label: 'graph whose critical path is 300 ms, ms' }] },
  { starts: 5, rows: [{ id: 'import', label: 'import, ms' }] },
  {
    rows: [
      { id: 'fenced', label: 'JSON in a code fence' },
      { id: 'reasoning', label: 'JSON after reasoning tags' },
      { id: 'invalid', label: 'a reply that fails the schema' },
    ],
  },
];

export interface Target {
  readonly label: string;
  readonly row: string;
  /** What Spancast's figure is divided by: a number, or the lowest figure of these contestants in a row. */
  readonly against: number | { readonly row?: string; readonly who: readonly string[] };
  readonly atMost: number;
}

const FLOOR = ['floor'];
const PEERS = ['ai', 'agents', 'langgraph', 'mastra'];

export const TARGETS: readonly Target[] = [
  { label: 'structured call ÷ floor', row: 'call', against: { who: FLOOR }, atMost: 1.5 },
  { label: 'structured call ÷ best other SDK', row: 'call', against: { who: PEERS }, atMost: 0.5 },
  { label: 'call with a budget ÷ floor', row: 'budget', against: { row: 'call', who: FLOOR }, atMost: 1.7 },
  { label: 'three stages ÷ floor', row: 'pipeline', against: { who: FLOOR }, atMost: 2 },
  { label: 'three stages ÷ best other SDK', row: 'pipeline', against: { who: PEERS }, atMost: 1 },
  { label: 'fan-out of 1,000 ÷ floor', row: 'fanOut', against: { who: FLOOR }, atMost: 2 },
  { label: 'fan-out of 1,000 ÷ best other SDK', row: 'fanOut', against: { who: PEERS }, atMost: 1 },
  { label: 'fan-out of 10,000 ÷ that of 1,000', row: 'largeFanOut', against: { row: 'fanOut', who: OURS }, atMost: 12 },
  {
    label: 'the same when all wait at once',
    row: 'largeHeldFanOut',
    against: { row: 'heldFanOut', who: OURS },
    atMost: 12,
  },
  { label: 'traced method ÷ bare span', row: 'method', against: { who: FLOOR }, atMost: 1.4 },
  { label: 'method with no provider, µs', row: 'untraced', against: 1, atMost: 0.5 },
  { label: 'heap ÷ floor', row: 'heap', against: { who: FLOOR }, atMost: 2 },
  { label: 'import ÷ `ai`', row: 'import', against: { who: ['ai'] }, atMost: 1 },
  { label: 'graph ÷ critical path', row: 'graph', against: 300, atMost: 1.03 },
];
