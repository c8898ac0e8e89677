import { Injectable, Logger } from '@nestjs/common';
import { Budget, folderBudgets } from 'spancast';
import { Accounts } from './accounts';

@Injectable()
export class Alerts {
  readonly #logger = new Logger('Alerts');

  send(tenant: string | undefined, share: number): void {
    this.#logger.warn(`${tenant} has used ${share * 100}% of this month's tokens.`);
  }
}

/** Each tenant's tokens for the month. On several machines, use `redisBudgets(redis)` as the store. */
@Injectable()
export class Plan extends Budget {
  constructor(accounts: Accounts, alerts: Alerts) {
    super({
      name: 'plan',
      tokens: (tenant) => accounts.monthlyTokens(tenant),
      period: 'month',
      perTenant: true,
      store: folderBudgets(process.env.BUDGETS_DIR),
      alertAt: [0.8],
      onAlert: ({ tenant, threshold }) => alerts.send(tenant, threshold),
    });
  }
}
