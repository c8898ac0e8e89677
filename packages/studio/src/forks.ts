// Runs forks one after the other, and keeps them all within one budget.
import { SpancastError } from '../../sdk/src/internal.js';
import { count, dollars } from '../../traces/src/internal.js';
import { amountOf, type Cap, capOf, unitOf } from './cap.js';
import type { ForkRequest, ForkResult } from './shapes.js';

export interface ForkReport {
  /** The fork, or why there is none. */
  readonly result: ForkResult | string;
  /** Undefined where it is not known, and then the whole cap counts. */
  readonly spent: { readonly tokens: number; readonly usd: number } | undefined;
}

export interface ForkOptions {
  /** The application's module, to show. */
  readonly app: string;
  /** For all forks together. */
  readonly budget: Cap | undefined;
  /** Never rejects. */
  run(request: ForkRequest, signal: AbortSignal): Promise<ForkReport>;
}

export const capText = (cap: Cap): string => ('usd' in cap ? dollars(cap.usd) : `${count(cap.tokens)} tokens`);

export class Forks {
  #left: Cap | undefined;
  #last: Promise<unknown> = Promise.resolve();

  constructor(readonly options: ForkOptions) {
    this.#left = options.budget;
  }

  get left(): Cap | undefined {
    return this.#left;
  }

  /** With no cap, it may spend all that is left. */
  run(request: Omit<ForkRequest, 'cap'> & { cap?: Cap | undefined }, signal: AbortSignal): Promise<ForkResult> {
    const result = this.#last.then(() => this.#run({ ...request, cap: this.#capFor(request.cap) }, signal));
    this.#last = result.catch(() => {});
    return result;
  }

  #capFor(asked: Cap | undefined): Cap {
    const left = this.#left;
    const cap = (asked ?? left) as Cap;
    if (!left || (unitOf(cap) === unitOf(left) && amountOf(cap) <= amountOf(left) && amountOf(left) > 0)) return cap;
    const fix = amountOf(left) > 0 ? 'Give a cap within that, or start' : 'Start';
    throw new SpancastError(
      'BUDGET_EXCEEDED',
      `Of --budget, ${capText(left)} is left. ${fix} again with a higher one.`,
    );
  }

  async #run(request: ForkRequest, signal: AbortSignal): Promise<ForkResult> {
    signal.throwIfAborted();
    const { result, spent } = await this.options.run(request, signal);
    if (this.#left) {
      const unit = unitOf(this.#left);
      const rest = amountOf(this.#left) - (spent?.[unit] ?? amountOf(request.cap));
      this.#left = capOf(Math.max(0, Math.round(rest * 1e9) / 1e9), unit);
    }
    if (typeof result === 'string') throw new Error(result);
    return result;
  }
}
