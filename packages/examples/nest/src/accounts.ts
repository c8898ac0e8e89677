import { Injectable } from '@nestjs/common';

export interface Account {
  readonly tenant: string;
  readonly user: string;
  readonly roles: readonly string[];
}

const ACCOUNTS = new Map<string, Account>([
  ['acme-admin', { tenant: 'acme', user: 'u1', roles: ['admin'] }],
  ['acme-user', { tenant: 'acme', user: 'u2', roles: [] }],
  ['globex-admin', { tenant: 'globex', user: 'u3', roles: ['admin'] }],
]);

const MONTHLY_TOKENS = new Map([['acme', 2_000_000]]);
const TRIAL_TOKENS = 20_000;

/** Stands in for the table of customers. */
@Injectable()
export class Accounts {
  byKey(key: string | undefined): Account | undefined {
    return ACCOUNTS.get(key ?? '');
  }

  monthlyTokens(tenant: string): number {
    return MONTHLY_TOKENS.get(tenant) ?? TRIAL_TOKENS;
  }
}
