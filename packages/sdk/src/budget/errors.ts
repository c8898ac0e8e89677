import { type ErrorDetails, ExhaustedError, SpancastError } from '../errors/errors.js';
import type { BudgetUnit } from './options.js';

export interface BudgetShortfall {
  readonly budget: string;
  readonly tenant: string | undefined;
  readonly unit: BudgetUnit;
  readonly spent: number;
  readonly limit: number;
  readonly resetsAt: Date | undefined;
}

/**
 * A call does not fit in a budget, or its reply was cut short to fit. It is never retried, and no supervisor or tool
 * loop works around it. A topology's `onExhausted` can turn it into a result, and the run is then `degraded`. That
 * handler runs outside the topology's own budget, but inside those around it.
 */
export class BudgetExceededError extends ExhaustedError implements BudgetShortfall {
  static {
    BudgetExceededError.prototype.name = 'BudgetExceededError';
  }

  /** The budget's name or, for a literal, what it is set on. */
  readonly budget: string;
  readonly tenant: string | undefined;
  /** Of `spent` and `limit`. */
  readonly unit: BudgetUnit;
  readonly spent: number;
  readonly limit: number;
  /** When the budget's period ends, if it has one. */
  readonly resetsAt: Date | undefined;

  constructor(message: string, shortfall: BudgetShortfall) {
    super(message, { code: 'BUDGET_EXCEEDED', reason: 'budget' });
    this.budget = shortfall.budget;
    this.tenant = shortfall.tenant;
    this.unit = shortfall.unit;
    this.spent = shortfall.spent;
    this.limit = shortfall.limit;
    this.resetsAt = shortfall.resetsAt;
  }

  override get fatal(): boolean {
    return true;
  }
}

/** A budget's store could not say whether a call fits, so the call was not sent. */
export class BudgetStoreError extends SpancastError {
  static {
    BudgetStoreError.prototype.name = 'BudgetStoreError';
  }

  constructor(message: string, details?: ErrorDetails) {
    super('BUDGET_STORE_FAILED', message, details);
  }

  override get fatal(): boolean {
    return true;
  }
}
