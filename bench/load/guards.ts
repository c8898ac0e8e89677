// The guards that can be taken out of a scratch copy of Spancast, and the checks that must then fail.
import type { Patch } from './bundle.js';
import type { CheckName } from './checks.js';
import type { Fault } from './faults.js';
import type { Seat } from './fleet.js';
import type { Kind } from './plan.js';

export interface Guard {
  readonly what: string;
  readonly breaks: readonly CheckName[];
  readonly patches: readonly Patch[];
  /** The least of the soak that shows it. By default that is 200 jobs on one worker, with no fault but the model's. */
  readonly kinds: readonly Kind[];
  readonly jobs?: number;
  readonly faults?: readonly Fault[];
  readonly seats?: readonly Seat[];
}

const swap = (file: string, from: string, to: string): Patch[] => [{ file, from, to }];
const cut = (file: string, from: string): Patch[] => swap(file, from, '');

export const GUARDS: Readonly<Record<string, Guard>> = {
  started: {
    what: 'An effect is stored as started before it runs',
    breaks: ['effects'],
    patches: swap('sdk/src/replay/recorded.ts', 'recorder.started({ ...asked, effect })', 'Promise.resolve()'),
    kinds: ['light'],
    faults: ['kill'],
    seats: ['plain', 'victim'],
  },
  'write-through': {
    what: 'The store writes spans as they end',
    breaks: ['killed'],
    patches: swap(
      'otel/src/store/writer.ts',
      'if (--trace.openSpans <= 0) this.#close(trace);',
      'if (this.#dirty.add(trace));',
    ),
    kinds: ['light'],
    faults: ['kill'],
    seats: ['plain', 'victim'],
  },
  lease: {
    what: 'One attempt at a run holds its lease',
    breaks: ['effects'],
    patches: swap('sdk/src/replay/run-log.ts', 'held?.holder === this.#holder &&', 'held &&'),
    kinds: ['race'],
    jobs: 50,
  },
  'first-answer': {
    what: 'The first answer to an approval stands',
    breaks: ['refusals'],
    patches: [
      ...swap('sdk/src/replay/approval.ts', 'const answer = await', 'place.passOver(); const answer = await'),
      ...cut('sdk/src/replay/feature.ts', ', ...journal.recorder?.answers'),
    ],
    kinds: ['refund'],
    jobs: 50,
  },
  limit: {
    what: "Redis refuses a reservation past a budget's limit",
    breaks: ['tenant-budgets'],
    patches: swap('cluster/src/stores/budget-scripts.ts', "return limit ~= '' and", 'return false and'),
    kinds: ['light'],
    jobs: 400,
  },
  reservation: {
    what: 'Calls in flight count against a budget',
    breaks: ['run-budgets'],
    patches: swap('sdk/src/budget/memory-store.ts', 'for (const one of books) addHeld(one, amount);', ''),
    kinds: ['fanout'],
    jobs: 50,
  },
  outliving: {
    what: 'Work that outlives its run keeps its budgets',
    breaks: ['run-budgets'],
    patches: swap(
      'sdk/src/scope/inheritance.ts',
      'budget: scope, guard: scope, limit: around',
      'budget: around, guard: scope, limit: around',
    ),
    kinds: ['fanout'],
    jobs: 50,
  },
  'lost-replies': {
    what: 'A request whose reply is lost is charged',
    breaks: ['books'],
    patches: swap('sdk/src/budget/charge.ts', '!reply && !progress.billable', '!reply'),
    kinds: ['light'],
    jobs: 400,
  },
  tenants: {
    what: "Work for another tenant inherits nothing of the last one's",
    breaks: ['requests', 'spans', 'recordings', 'streams'],
    patches: swap(
      'sdk/src/scope/inheritance.ts',
      'const scope = settle(outer);',
      'const scope = settle(outer); return scope;',
    ),
    kinds: ['light', 'chat'],
    seats: ['storing'],
  },
  'queue-count': {
    what: 'A span that a full queue drops is counted',
    breaks: ['collector'],
    patches: cut('otel/src/export/queue.ts', "this.#drops.add(this.#stopped ? 'after_shutdown' : 'queue_full', 1);"),
    kinds: ['light'],
    faults: ['collector'],
  },
  'store-count': {
    what: 'A span that a full disk drops is counted',
    breaks: ['store'],
    patches: cut('otel/src/store/writer.ts', "this.#drops.add('store_failed', spans.length, error);"),
    kinds: ['light'],
    jobs: 400,
    faults: ['disk'],
    seats: ['storing'],
  },
  signals: {
    what: 'A run lets go of the signals around it',
    breaks: ['heap'],
    patches: cut('sdk/src/scope/signals.ts', 'for (const stop of this.#stops) stop();'),
    kinds: ['light'],
    jobs: 3000,
  },
  'model-errors': {
    what: "A model's failure gets a type",
    breaks: ['typed'],
    patches: swap('sdk/src/model/generate.ts', 'toModelError(cause, call);', 'cause;'),
    kinds: ['light'],
  },
  orphans: {
    what: "A rejection that the run's own failure caused needs no handler",
    breaks: ['unhandled'],
    patches: cut('sdk/src/scope/signals.ts', 'if (isRunFailure(error)) work.catch(() => {});'),
    kinds: ['fanout'],
    jobs: 50,
  },
  listeners: {
    what: 'All runs share one listener on a signal',
    breaks: ['warnings'],
    patches: cut('sdk/src/scope/signals.ts', 'signal[LISTENERS] = created;'),
    kinds: ['light'],
  },
};
