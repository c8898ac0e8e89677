// Takes the budget alerts of a started run back to the process that started it, for as long as that lives.

import { randomUUID } from 'node:crypto';
import { type BudgetAlert, entryOf, notify, reportFault, type Scope, termsOf } from '../../../sdk/src/internal.js';
import { LOOK } from './channels.js';
import type { CarriedBudget } from './format.js';
import type { Link } from './link.js';
import type { Route } from './route.js';
import type { Workplace } from './tenure.js';

/** Nothing tells a starter that a run has ended, so it keeps the handlers that it has used last. */
const MAX_HANDLERS = 10_000;

type Handler = (alert: BudgetAlert) => unknown;
type Listening = ReturnType<Link['channels']['listen']> & { readonly channel: string };

const listenings = new WeakMap<Link, Map<Handler, Listening>>();

function listen({ link, board }: Route, onAlert: Handler): Listening {
  const all = entryOf(listenings, link, () => new Map());
  const listening = all.get(onAlert) ?? subscribe(link, board.alertsChannel(randomUUID()), onAlert);
  all.delete(onAlert);
  all.set(onAlert, listening);
  for (const [oldest, { stop }] of all) {
    if (all.size <= MAX_HANDLERS) break;
    all.delete(oldest);
    stop();
  }
  return listening;
}

function subscribe({ channels }: Link, channel: string, onAlert: Handler): Listening {
  const hear = (message: string): void => {
    if (message !== LOOK) notify(onAlert, JSON.parse(message), 'onAlert');
  };
  return { channel, ...channels.listen(channel, hear) };
}

/** `carried`, which are the budgets of `scope`, each with the channel on which its `onAlert` listens from now on. */
export function hearAlerts(route: Route, scope: Scope, carried: readonly CarriedBudget[]): Promise<CarriedBudget[]> {
  const withChannel = async (one: CarriedBudget, onAlert: Handler | undefined): Promise<CarriedBudget> => {
    if (!onAlert) return one;
    const { channel, subscribed } = listen(route, onAlert);
    await route.ask(() => subscribed);
    return { ...one, alertsTo: channel };
  };
  const terms = scope.budgets.map(termsOf);
  return Promise.all(carried.map((one, index) => withChannel(one, terms[index]?.onAlert)));
}

/** On the worker. Its own `onAlert` comes first, and an alert that nobody hears is a warning. */
export async function sendAlert(
  { client, onAlert }: Workplace,
  { alertsTo }: CarriedBudget,
  alert: BudgetAlert,
): Promise<void> {
  if (onAlert) return notify(onAlert, alert, 'onAlert');
  if (alertsTo && (await client.publish(alertsTo, JSON.stringify(alert)).catch(() => 0)) > 0) return;
  const message =
    `The budget "${alert.budget}" has reached ${alert.threshold * 100}% in a started run, whose starter cannot be told. ` +
    'Give the worker that Budget in its own configure(), or give serve() an onAlert.';
  reportFault(new Error(message), 'onAlert');
}
