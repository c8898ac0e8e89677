// The service behind the tool with an effect.
import type { ServerResponse } from 'node:http';
import { Tally } from './tally.js';

export class Bank {
  readonly payments = new Tally<number>();
  /** Called for a job once it is paid, before the worker hears of that. */
  readonly onPaid = new Map<number, (worker: string) => void>();

  serve(body: string, response: ServerResponse): void {
    const { job, worker } = JSON.parse(body) as { job: number; worker: string };
    this.payments.add(job);
    this.onPaid.get(job)?.(worker);
    setTimeout(() => response.end('{}'), 5);
  }
}
