import { randomUUID } from 'node:crypto';
import { ConfigError } from '../errors/errors.js';
import { expectKnown, invalid } from '../errors/expect.js';
import type { Notebook } from '../model/feature.js';
import type { Scope } from '../scope/scope.js';
import { LiteralStore } from './literal-store.js';
import type { BudgetLimits, BudgetSetting, SharedBudget } from './options.js';
import { checkLimits, DEFAULT_ALERTS, holding, TERMS, type Terms, termsOf, UNITS } from './terms.js';

const LITERAL_KEYS = ['tokens', 'usd', 'alertAt', 'onAlert'];
const SHARED_ONLY = ['name', 'period', 'perTenant', 'store'];

type One = BudgetLimits | SharedBudget;

function isBudget(one: One): one is SharedBudget {
  return typeof one === 'object' && one !== null && TERMS in one;
}

function listOf(setting: BudgetSetting, owner: string): readonly One[] {
  if (!Array.isArray(setting)) return [setting as One];
  if (setting.length > 0) return setting;
  throw new ConfigError('INVALID_OPTION', `${owner}: budget is an empty list. Put a budget in it, or leave it out.`);
}

function checkLiteral(limits: BudgetLimits, owner: string): void {
  if (typeof limits !== 'object' || limits === null) {
    throw invalid(owner, 'budget', '{ tokens }, { usd } or a Budget', limits);
  }
  const misplaced =
    SHARED_ONLY.find((key) => key in limits) ?? UNITS.find((unit) => typeof limits[unit] === 'function');
  if (misplaced) {
    throw new ConfigError(
      'INVALID_OPTION',
      `${owner}: a literal budget starts afresh with each call, so it cannot have this "${misplaced}". ` +
        'Make one new Budget({ name, … }), and pass that.',
    );
  }
  expectKnown(owner, limits, LITERAL_KEYS, 'budget');
  checkLimits(limits, owner, 'budget.');
}

/** Refuses a budget that is wrong, where it is declared. */
export function checkBudget(setting: BudgetSetting, owner: string): void {
  for (const one of listOf(setting, owner)) if (!isBudget(one)) checkLiteral(one, owner);
}

function fresh(limits: BudgetLimits, owner: string, notebook: Notebook | undefined): SharedBudget {
  checkLiteral(limits, owner);
  const { tokens, usd, alertAt = DEFAULT_ALERTS, onAlert } = limits;
  const store = new LiteralStore(notebook);
  const own = { name: owner, id: randomUUID(), tokens, usd, alertAt, onAlert, store };
  return holding({ ...own, shared: false, period: undefined, perTenant: false });
}

/** Those of `budgets` that hold in `scope`. A trial spends no customer's allowance. */
export const heldIn = ({ trial }: Scope, budgets: readonly SharedBudget[]): readonly SharedBudget[] =>
  trial?.kind ? budgets.filter((one) => !one.perTenant) : budgets;

/** Whether `own` is this process's copy of a budget that another process described. */
function standsFor(own: Terms, carried: Terms): boolean {
  const same = own.id === carried.id && own.period === carried.period && own.perTenant === carried.perTenant;
  return carried.carried === true && same && !('isLocal' in own.store);
}

/** `held` with the budgets of `setting`: a fresh one for each literal, and a shared one only once. */
export function holdBudgets(
  held: readonly SharedBudget[],
  setting: BudgetSetting,
  owner: string,
  notebook?: () => Notebook | undefined,
): readonly SharedBudget[] {
  let all = held;
  for (const one of listOf(setting, owner)) {
    if (!isBudget(one)) all = [...all, fresh(one, owner, notebook?.())];
    else if (!all.includes(one)) all = [...all.filter((other) => !standsFor(termsOf(one), termsOf(other))), one];
  }
  return all;
}
