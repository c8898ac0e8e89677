// A budget crosses only if the worker will count in the very same account. Any other is refused.
import { randomUUID } from 'node:crypto';
import type { BudgetAlert, BudgetStore, Scope, SharedBudget } from '../../../sdk/src/internal.js';
import {
  BudgetStoreError,
  ConfigError,
  describeBudgets,
  entryOf,
  holdDescribed,
  messageOf,
  termsOf,
} from '../../../sdk/src/internal.js';
import { type RedisClient, script, within } from '../client.js';
import { type RedisBudgets, storeOn } from '../stores/budgets.js';
import type { CarriedBudget } from './format.js';

const put = script(`redis.call('SET', KEYS[1], '', 'PX', 600000)`);
const has = script<number>(`return redis.call('EXISTS', KEYS[1])`);

/** Where each literal budget has moved. */
const homes = new WeakMap<BudgetStore, RedisBudgets>();
const probes = new WeakMap<RedisClient, WeakMap<RedisClient, Promise<boolean>>>();

// Addresses cannot tell: one server has many, and a database number or a keyPrefix divides it.
async function probe(theirs: RedisBudgets, ours: RedisBudgets): Promise<boolean> {
  const keys = [`${ours.settings.prefix}:probe:${randomUUID()}`];
  await within(theirs.client, theirs.settings.timeoutMs, () => put(theirs.client, keys));
  return (await within(ours.client, ours.settings.timeoutMs, () => has(ours.client, keys))) === 1;
}

function onOneRedis(theirs: RedisBudgets, ours: RedisBudgets): Promise<boolean> | true {
  if (theirs.client === ours.client) return true;
  const known = entryOf(probes, ours.client, () => new WeakMap());
  const failed = (cause: unknown): never => {
    known.delete(theirs.client);
    const message = `The call was not sent, since its budget could not be checked. ${messageOf(cause)}`;
    throw new BudgetStoreError(message, { cause });
  };
  return entryOf(known, theirs.client, () => probe(theirs, ours).catch(failed));
}

async function carry(budget: SharedBudget, tenant: string | undefined, ours: RedisBudgets): Promise<CarriedBudget[]> {
  const { store, shared, carried } = termsOf(budget);
  if (!shared && !carried && !homes.has(store)) homes.set(store, ours);
  const home = homes.get(store) ?? store;
  // `describeBudgets` has the words for a budget in memory or in a folder.
  if (!('isLocal' in home) && !('inRedis' in home && (await onOneRedis(home as RedisBudgets, ours)))) {
    throw new ConfigError(
      'BUDGET_NOT_SHARED',
      `The budget "${budget.name}" is not kept in the Redis of this remote call, so the worker cannot count in it. ` +
        'Give it redisBudgets() on that Redis and database, with no keyPrefix, or set it on the served member instead.',
    );
  }
  const described = await describeBudgets([budget], tenant, home);
  return described.map((description) => ({ budget: description, store: (home as RedisBudgets).settings }));
}

/** `ours` is on the queue's Redis, and literal budgets move into it. */
export async function carryBudgets({ budgets, tenant }: Scope, ours: RedisBudgets): Promise<CarriedBudget[]> {
  return (await Promise.all(budgets.map((budget) => carry(budget, tenant, ours)))).flat();
}

export function holdCarried(
  carried: readonly CarriedBudget[],
  client: RedisClient,
  onAlert: (from: CarriedBudget, alert: BudgetAlert) => unknown,
): SharedBudget[] {
  return carried.flatMap((one) =>
    holdDescribed([one.budget], storeOn(client, one.store), (_id, alert) => onAlert(one, alert)),
  );
}
