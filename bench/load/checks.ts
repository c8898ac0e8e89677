// The promises, each judged from the evidence.
import { type Evidence, type Life, unsent } from './evidence.js';
import { Audit } from './ledgers/tally.js';
import { RUN_LIMIT } from './plan.js';
import type { Surprises } from './protocol.js';

export interface Verdict extends Pick<Audit, 'checked' | 'broken' | 'first'> {
  /** What was found, for the table. */
  readonly found: string;
}

interface Check {
  readonly promise: string;
  judge(evidence: Evidence): Verdict;
}

/** What code that is compiled late and bounded caches may add to a worker's heap in the second half of a soak of any length. */
const HEAP_SLACK_MB = 3;

export const n = (count: number): string => count.toLocaleString('en');
const sum = <Item>(items: readonly Item[], of: (item: Item) => number): number =>
  items.reduce((total, item) => total + of(item), 0);
const percent = (part: number): string => `${(Math.floor(part * 10_000) / 100).toFixed(2)}%`;

function all<Item>(items: Iterable<Item>, holds: (item: Item) => boolean, found: string): Verdict {
  const audit = new Audit();
  for (const item of items) audit.check(holds(item), () => JSON.stringify(item));
  return { ...audit, found };
}

const searched = (audit: Audit, what: string): Verdict => ({
  ...audit,
  found: `${n(audit.broken)} of ${n(audit.checked)} ${what}`,
});

function none(surprises: readonly Surprises[]): Verdict {
  return all(surprises, ({ count }) => count === 0, n(sum(surprises, ({ count }) => count)));
}

const survivors = (lives: readonly Life[]): Life[] => lives.filter(({ wasKilled }) => !wasKilled);
const unstored = ({ dropped }: Life): number => dropped.store_failed ?? 0;
const stored = (life: Life): number => life.stored ?? 0;
const ended = (lives: readonly Life[]): string => n(sum(lives, (life) => life.ended));

export const CHECKS = {
  'tenant-budgets': {
    promise: "No tenant's budget is passed",
    judge({ accounts }) {
      const fullest = Math.max(...accounts.map(({ billed, limit }) => billed / limit));
      return all(accounts, ({ billed, limit }) => billed <= limit, `The fullest was billed ${percent(fullest)}`);
    },
  },
  'run-budgets': {
    promise: "No run's budget is passed by work that outlives it",
    judge({ ledgers: { model } }) {
      const fullest = [...model.tokensByJob.values()].reduce((most, tokens) => Math.max(most, tokens), 0);
      const found = `The fullest of ${n(model.tokensByJob.size)} was billed ${percent(fullest / RUN_LIMIT)}`;
      return all(model.tokensByJob, ([, tokens]) => tokens <= RUN_LIMIT, found);
    },
  },
  books: {
    promise: 'The books hold all that was billed, and nothing stays reserved',
    judge({ accounts }) {
      const [spent, billed] = [sum(accounts, (one) => one.spent), sum(accounts, (one) => one.billed)];
      const found = `${n(spent)} tokens in Redis, ${n(billed)} billed`;
      return all(accounts, (one) => one.spent >= one.billed && one.reserved === 0, found);
    },
  },
  requests: {
    promise: "No tenant's canary or key in another's request",
    judge: ({ ledgers }) => searched(ledgers.model.requests, 'requests'),
  },
  spans: {
    promise: "None in another's span",
    judge: ({ ledgers }) => searched(ledgers.canaries.spans, 'spans with content, in the collector and the stores'),
  },
  recordings: {
    promise: "None in another's recording",
    judge: ({ ledgers }) => searched(ledgers.canaries.recordings, 'recordings'),
  },
  streams: {
    promise: "None in another's stream",
    judge: ({ ledgers }) => searched(ledgers.canaries.streams, 'streams'),
  },
  effects: {
    promise: 'No effect happens twice, and each that a customer was told of has happened',
    judge({ ledgers: { bank, toldPaid, endings } }) {
      const jobs = [...new Set([...bank.payments.keys(), ...toldPaid])];
      const payments = jobs.map((job) => ({ job, payments: bank.payments.of(job) }));
      const doubts = `${n(endings.of('EFFECT_UNKNOWN'))} resumes stopped with \`EFFECT_UNKNOWN\``;
      const found = `${n(bank.payments.total)} payments for ${n(jobs.length)} jobs; ${doubts}`;
      return all(payments, (one) => one.payments === 1, found);
    },
  },
  refusals: {
    promise: 'A refusal stands against a later approval',
    judge({ ledgers: { bank, refused } }) {
      const paid = [...refused].filter((job) => bank.payments.has(job)).length;
      return all(refused, (job) => !bank.payments.has(job), `${n(paid)} of ${n(refused.size)} were paid`);
    },
  },
  collector: {
    promise: 'Every span ends, and reaches the collector or is counted as lost',
    judge({ lives }) {
      const own = survivors(lives);
      const [delivered, counted] = [sum(own, (life) => life.delivered), sum(own, unsent)];
      const found = `Of ${ended(own)}, ${n(delivered)} delivered and ${n(counted)} counted`;
      return all(own, (life) => life.started === life.ended && life.delivered + unsent(life) === life.ended, found);
    },
  },
  store: {
    promise: 'Every span reaches the local store or is counted as lost',
    judge({ lives }) {
      const own = survivors(lives).filter((life) => life.stored !== undefined);
      const found = `Of ${ended(own)}, ${n(sum(own, stored))} stored and ${n(sum(own, unstored))} counted`;
      return all(own, (life) => stored(life) + unstored(life) === life.ended, found);
    },
  },
  killed: {
    promise: "A killed worker's store has the spans that it had ended",
    judge({ lives }) {
      const own = lives.filter(({ wasKilled }) => wasKilled);
      const waiting = sum(own, (life) => Math.max(0, life.ended - life.delivered - unsent(life)));
      const found =
        `${ended(own)} had ended at their last word, and ${n(sum(own, stored))} are stored. ` +
        `The collector lacks about ${n(waiting)} that were waiting, which nobody was left to count`;
      return all(own, (life) => stored(life) + unstored(life) >= life.ended, found);
    },
  },
  heap: {
    promise: `A worker's heap at rest grows by at most ${HEAP_SLACK_MB} MB in the second half, and no socket or timer is left`,
    judge({ rests }) {
      const last = rests.at(-1);
      const middle = rests.filter(({ dealt }) => dealt <= (last?.dealt ?? 0) / 2).at(-1);
      const workers = [...(last?.held ?? [])].flatMap(([name, end]) => {
        const before = middle?.held.get(name);
        return before && end ? [{ name, ...end, grownMb: end.heapMb - before.heapMb }] : [];
      });
      const found = workers.map(({ grownMb }) => `${grownMb.toFixed(1)} MB`).join(' and ');
      // The one socket is the connection to Redis.
      return all(workers, (one) => one.grownMb <= HEAP_SLACK_MB && one.sockets <= 1 && one.timers === 0, found);
    },
  },
  typed: {
    promise: 'Every run ends in a result or a typed error',
    judge: ({ ledgers }) => searched(ledgers.typed, 'did not'),
  },
  unhandled: {
    promise: 'No unhandled rejection',
    judge: ({ lives }) => none(lives.map(({ unhandled }) => unhandled)),
  },
  warnings: {
    promise: 'No warning but of the faults that were brought about',
    judge: ({ lives }) => none(lives.map(({ faults }) => faults)),
  },
} satisfies Record<string, Check>;

export type CheckName = keyof typeof CHECKS;
