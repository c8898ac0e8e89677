// What is measured, and what Spancast's figures are held to.

export interface Row {
  readonly id: string;
  readonly label: string;
  /** Default: the id. */
  readonly job?: string;
  /** Default: `traced`. */
  readonly mode?: string;
  /** Default: the floor and the SDKs. */
  readonly who?: readonly string[];
  /** The row whose floor this one is compared with. Default: its own. */
  readonly floor?: string;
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
const FLOOR = ['floor'];
const PEERS = ['ai', 'agents', 'langgraph', 'mastra'];
const WITH_FLOOR = [...FLOOR, ...OURS];
const WITH_USUAL = [...WITH_FLOOR, 'usual'];

export const SDKS = [...WITH_FLOOR, ...PEERS];

/** A job as it is with a tracer alone, and with its spans and their content on disk, as `startTelemetry()` has them. */
const tracedAndStored = (job: string, label: string): Row[] => [
  { id: job, label },
  { id: `${job}Stored`, label: 'the same, stored with content', job, mode: 'stored' },
];

export const SDK_HEATS: readonly Heat[] = [
  {
    turns: 60,
    rows: [
      ...tracedAndStored('call', 'structured call, µs'),
      {
        id: 'budget',
        label: 'structured call under a budget, µs',
        job: 'call',
        mode: 'budget',
        who: OURS,
        floor: 'call',
      },
    ],
  },
  { turns: 40, rows: tracedAndStored('stream', 'streamed reply of 1,000 chunks, ms') },
  { turns: 40, rows: tracedAndStored('tools', 'tool loop of 8 steps, ms') },
  { turns: 40, rows: tracedAndStored('chat', 'turn 100 of a conversation, ms') },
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

export const CLIENT_HEATS: readonly Heat[] = [
  {
    turns: 40,
    rows: [
      { id: 'openai', label: '`openai` client, µs', who: WITH_USUAL },
      { id: 'fetch', label: 'the same through `instrument(fetch)`, µs', who: OURS, floor: 'openai' },
      { id: 'global', label: 'the same through `instrument()`, µs', who: OURS, floor: 'openai' },
    ],
  },
  { turns: 40, rows: [{ id: 'anthropic', label: 'Anthropic client, µs', who: WITH_USUAL }] },
  { turns: 40, rows: [{ id: 'aiSdk', label: 'AI SDK model in `generateText`, µs', who: WITH_USUAL }] },
];

export interface Target {
  readonly label: string;
  readonly row: string;
  /** What Spancast's figure is divided by: a number, or the lowest figure of these contestants in a row. */
  readonly against: number | { readonly row?: string; readonly who: readonly string[] };
  readonly atMost: number;
}

const client = (row: string, label: string, floor = row): Target => ({
  label: `${label} ÷ floor`,
  row,
  against: { row: floor, who: FLOOR },
  atMost: 1.3,
});

export const TARGETS: readonly Target[] = [
  { label: 'default set-up ÷ floor that stores', row: 'callStored', against: { who: FLOOR }, atMost: 2 },
  { label: 'default set-up ÷ plain floor', row: 'callStored', against: { row: 'call', who: FLOOR }, atMost: 2 },
  { label: 'stream ÷ floor', row: 'stream', against: { who: FLOOR }, atMost: 1 },
  {
    label: 'stream in the default set-up ÷ floor that stores',
    row: 'streamStored',
    against: { who: FLOOR },
    atMost: 1,
  },
  client('openai', '`openai` client'),
  client('fetch', '`instrument(fetch)`', 'openai'),
  client('global', '`instrument()`', 'openai'),
  client('anthropic', 'Anthropic client'),
  client('aiSdk', 'AI SDK model'),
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
