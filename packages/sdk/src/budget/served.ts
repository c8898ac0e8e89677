// A server may answer with another model or tier than was asked for. This finds the rates of what a reply says, and
// the dearest that a request must reckon with.

import type { ModelCall } from '../model/call.js';
import { billedModel, routeKey } from '../model/call.js';
import type { Reply } from '../model/model.js';
import { providerOf } from '../model/model.js';
import { shared } from '../scope/shared.js';
import { keyMaker, setBounded } from '../values/bounded-map.js';
import { mostCostOf, override, type PriceQuery, type Rates, ratesOf, sellerOf } from './prices.js';

/** Reserved where only the reply can tell the model. Of those on sale, only o1-pro costs more. */
const CEILING: Rates = { input: 30, output: 180 };
/** They take names that no list has, and their replies tell the model or the cost. */
const TELLING_SELLERS: readonly unknown[] = ['azure', 'openrouter'];
/** It picks a model for each request, so one reply says nothing of the next. */
const ROUTER = /router|auto|^@preset/;
const SNAPSHOT_DATE = /-\d{4}-?\d\d-?\d\d$/;

type Served = Pick<Reply, 'model' | 'serviceTier'>;

/** The dearest that has served each name, or `unpriced` where a reply has left the cost unknown. */
const dearestSeen = shared('served models', () => new Map<string, Served | 'unpriced'>());

function queryOf(call: ModelCall): PriceQuery {
  const { model, params } = call;
  const [provider, baseURL] = [providerOf(model), model.baseURL ?? ''];
  return { model: billedModel(call), provider, baseURL, serviceTier: params?.service_tier };
}

const joinKey = keyMaker();

const keyOf = (call: ModelCall): string => joinKey(routeKey(call), call.params?.service_tier);

const weightOf = (rates: Rates | undefined): number => (rates ? mostCostOf(rates, 1000, 1000) : -1);

function ratesServed(asked: PriceQuery, { model, serviceTier }: Served): Rates | undefined {
  const query = { ...asked, serviceTier: serviceTier ?? asked.serviceTier };
  // A reply may leave out the route, such as `:free`.
  if (!model || model === asked.model || asked.model.startsWith(`${model}:`)) return ratesOf(query);
  const own = override(model) ?? override(model.replace(SNAPSHOT_DATE, '')) ?? override(asked.model);
  return own ?? ratesOf({ ...query, model }) ?? ratesOf(query);
}

/** The rates of the request as it is worded. */
export const ratesAsked = (call: ModelCall): Rates | undefined => ratesOf(queryOf(call));

/** The rates of what served `call`, which later reservations then allow for. */
export function ratesOfReply(call: ModelCall, reply: Reply, asked: Rates | undefined): Rates | undefined {
  const query = queryOf(call);
  const { model = query.model, serviceTier } = reply;
  const rates = model === query.model && serviceTier === undefined ? asked : ratesServed(query, reply);
  const key = keyOf(call);
  const seen = dearestSeen.get(key);
  const before = typeof seen === 'object' ? ratesServed(query, seen) : asked;
  if (weightOf(rates) > weightOf(before)) setBounded(dearestSeen, key, { model, serviceTier });
  else if (!before && seen !== 'unpriced' && reply.usage && reply.usd === undefined)
    setBounded(dearestSeen, key, 'unpriced');
  return rates;
}

export interface Reckoning {
  /** All that the call may be charged at. There are none where nothing bounds the price. */
  readonly rates: readonly Rates[];
  /** Whether they only stand in until a reply has told the model. */
  readonly provisional: boolean;
}

export function reckoningFor(call: ModelCall): Reckoning {
  const query = queryOf(call);
  const seen = dearestSeen.get(keyOf(call));
  const learnt = typeof seen === 'object' ? ratesServed(query, seen) : undefined;
  const asked = ratesOf(query);
  if (!asked && (seen === 'unpriced' || !TELLING_SELLERS.includes(sellerOf(query)))) {
    return { rates: [], provisional: false };
  }
  const isRouter = ROUTER.test(query.model);
  const others: readonly unknown[] = Array.isArray(call.params?.models) ? call.params.models : [];
  const candidates = [
    asked ?? (learnt && !isRouter ? learnt : CEILING),
    learnt,
    // A cheaper tier that is busy may hand the request to the usual one.
    ratesOf({ ...query, serviceTier: undefined }),
    // OpenRouter's own fallbacks.
    ...others.map((model) => ratesOf({ ...query, model: String(model) }) ?? CEILING),
  ];
  const rates = [...new Set(candidates)].filter((one) => one !== undefined);
  return { rates, provisional: !asked && !learnt && !isRouter };
}
