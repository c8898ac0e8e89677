// The people behind the jobs: they click twice, try again after a failure, and look at what they get.
import { deleteRecording, type Message, type RecordingStore, readRecording } from 'spancast';
import type { Fleet } from './fleet.js';
import type { Ledgers } from './ledgers/ledgers.js';
import type { Job } from './plan.js';
import { KILLED, type Order, type Outcome, UNTYPED } from './protocol.js';
import type { WorkerProcess } from './worker-process.js';

const MAX_TRIES = 8;
const FINAL = ['ok', 'APPROVAL_REQUIRED', 'BUDGET_EXCEEDED'];

export class Customers {
  constructor(
    private readonly fleet: Fleet,
    private readonly ledgers: Ledgers,
    private readonly recordings: RecordingStore,
  ) {}

  /** Sees a job through. Its first run is on `worker`. */
  async serve(job: Job, worker: WorkerProcess = this.fleet.pick()): Promise<void> {
    this.ledgers.jobs.add(job.kind);
    if (job.kind === 'chat') await this.#chat(job, worker);
    else if (job.kind === 'refund') await this.#refund(job, worker);
    else if (job.kind === 'race') await this.#twice({ job }, worker);
    else return void (await this.#send({ job }, worker));
    await this.#readRecording(job);
  }

  /** A payment that one worker begins, with no rival. */
  async pay(job: Job, worker: WorkerProcess): Promise<void> {
    await this.#persist({ job }, worker);
    await this.#readRecording(job);
  }

  async #send(order: Order, worker: WorkerProcess = this.fleet.pick()): Promise<Outcome> {
    const { endings, typed, canaries, toldPaid } = this.ledgers;
    const outcome = (await worker.ask('order', order)) ?? { ending: KILLED };
    const { ending, text = '' } = outcome;
    endings.add(ending);
    if (ending !== KILLED) typed.check(ending !== UNTYPED, () => text);
    if (order.job.kind === 'chat') canaries.streams.checkCanaries(order.job.tenant, text);
    if (text.includes('The tool said: Paid')) toldPaid.add(order.job.id);
    return outcome;
  }

  /** Resumes until the run is over or waits for a person. The bank is asked about an effect that is in doubt. */
  async #persist(order: Order, worker?: WorkerProcess): Promise<Outcome> {
    let outcome = await this.#send(order, worker);
    for (let tries = 1; tries < MAX_TRIES && !FINAL.includes(outcome.ending); tries++) {
      const found = this.ledgers.bank.payments.has(order.job.id) ? { result: 'Paid' } : ('run' as const);
      const doubtful = outcome.ending === 'EFFECT_UNKNOWN' ? (outcome.ids ?? []) : [];
      outcome = await this.#send({ ...order, effects: Object.fromEntries(doubtful.map((id) => [id, found])) });
    }
    return outcome;
  }

  /** A double click, which reaches two workers. */
  async #twice(order: Order, worker: WorkerProcess): Promise<void> {
    const outcomes = await Promise.all([worker, this.fleet.pick(worker)].map((one) => this.#send(order, one)));
    if (!outcomes.every(({ ending }) => FINAL.includes(ending))) await this.#persist(order);
  }

  async #refund(job: Job, worker: WorkerProcess): Promise<void> {
    const { ending, ids = [] } = await this.#persist({ job }, worker);
    if (ending !== 'APPROVAL_REQUIRED') return;
    const answer = (approved: boolean): Order => ({
      job,
      approvals: Object.fromEntries(ids.map((id) => [id, approved])),
    });
    if (job.seed % 3 === 0) return this.#twice(answer(true), this.fleet.pick());
    const approvesFirst = job.seed % 3 === 1;
    const first = await this.#persist(answer(approvesFirst));
    if (!approvesFirst && first.ending === 'ok') this.ledgers.refused.add(job.id);
    await this.#persist(answer(true));
  }

  async #chat(job: Job, worker: WorkerProcess): Promise<void> {
    const { messages = [] as Message[] } = await this.#send({ job }, worker);
    await this.#readRecording(job);
    await this.#send({ job, history: messages });
  }

  /** It is then deleted, which keeps Redis small. */
  async #readRecording({ runId, tenant }: Job): Promise<void> {
    const recording = await readRecording(this.recordings, runId, { tenant }).catch((error) => {
      // Work that outlived the last turn has written to its recording after that was deleted.
      if (error.code !== 'RECORDING_INCOMPLETE') throw error;
    });
    this.ledgers.canaries.recordings.checkCanaries(tenant, JSON.stringify(recording ?? null));
    await deleteRecording(this.recordings, runId, { tenant });
  }
}
