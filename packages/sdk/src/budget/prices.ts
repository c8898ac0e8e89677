// Prices from @pydantic/genai-prices, which is loaded with the first call and never goes online.

import type * as Library from '@pydantic/genai-prices';
import { config } from '../scope/config.js';
import { reportFault } from '../scope/faults.js';
import type { Billed } from '../scope/usage.js';
import { keyMaker, setBounded } from '../values/bounded-map.js';
import type { Price } from './options.js';

/** Dollars for a million tokens. Tiers go by the request's input tokens, and price all of its tokens. */
type Rate = number | { readonly base: number; readonly tiers: readonly { start: number; price: number }[] };

export type Rates = { readonly [Key in keyof Price]: Rate } & {
  readonly audioInput?: Rate;
  readonly audioOutput?: Rate;
  readonly imageInput?: Rate;
  readonly imageOutput?: Rate;
  readonly requestUsd?: number;
  readonly searchUsd?: number;
};

export interface PriceQuery {
  readonly model: string;
  readonly provider: string;
  readonly baseURL: string;
  readonly serviceTier?: unknown;
}

/** Prices change with the date and the time of day, on the minute. */
const VALID_MS = 60_000;

let library: typeof Library | null | undefined;
let loading: Promise<void> | undefined;
/** A look-up searches all of the library's models, so its result is kept for its minute. */
const known = new Map<string, Rates | undefined>();
const keyOf = keyMaker();

/** Makes `ratesOf` ready for this model. */
export function loadPrices(model: string): Promise<void> | undefined {
  if (library !== undefined || override(model)) return undefined;
  loading ??= import('@pydantic/genai-prices').then(
    (loaded) => {
      library = loaded;
    },
    (error) => {
      library = null;
      reportFault(error, 'loading prices');
    },
  );
  return loading;
}

export function override(model: string): Price | undefined {
  const { prices } = config();
  return prices && Object.hasOwn(prices, model) ? prices[model] : undefined;
}

const FREE: Rates = { input: 0, output: 0 };
const isFree = (entry: Library.ModelPrice): boolean => Object.keys(entry).length === 0;
const FREE_ROUTE = /:free$|^openrouter\/free$/;
/** What a gateway puts before the name of a model that only its maker sells, as in `azure/gpt-5`. */
const ROUTE = /^.*\/(?=gpt-\d|o\d|claude-|gemini-|grok-)/;

/** The library's id for who bills a call. A `Model` that gives no address is known by its provider's name. */
export function sellerOf({ provider, baseURL }: Pick<PriceQuery, 'provider' | 'baseURL'>): string | undefined {
  if (baseURL.startsWith('http')) return library?.findProvider({ providerApiUrl: baseURL })?.id;
  return library?.findProvider({ providerId: provider.split('.')[0] })?.id;
}

/** The library's entry, which is empty for a model that is free. */
function listed(query: PriceQuery, timestamp: Date): Library.ModelPrice | undefined {
  const { provider, serviceTier } = query;
  const seller = sellerOf(query);
  // Ollama serves open weights under the names that their makers sell.
  if (!seller && provider === 'ollama') return undefined;
  if (FREE_ROUTE.test(query.model)) return {};
  const model = seller ? query.model : query.model.replace(ROUTE, '');
  const priceContext = typeof serviceTier === 'string' ? { service_tier: serviceTier } : undefined;
  const find = (providerId?: string): Library.ModelPrice | undefined =>
    library?.calcPrice({ input_tokens: 0 }, model, { providerId, timestamp, priceContext })?.model_price;
  try {
    if (seller) return find(seller);
    // A server that the library does not know is taken for a gateway to the model's maker.
    const found = find() ?? find('openai');
    // What one seller gives away, another may charge for.
    return found && isFree(found) ? undefined : found;
  } catch (error) {
    reportFault(error, 'looking up a price');
    return undefined;
  }
}

function ratesIn(found: Library.ModelPrice | undefined): Rates | undefined {
  if (found?.input_mtok === undefined) return found && isFree(found) ? FREE : undefined;
  return {
    input: found.input_mtok,
    output: found.output_mtok ?? 0,
    cacheRead: found.cache_read_mtok,
    cacheWrite: found.cache_write_mtok,
    cacheWrite1h: found.cache_write_1h_mtok,
    reasoning: found.output_reasoning_mtok,
    audioInput: found.input_audio_mtok,
    audioOutput: found.output_audio_mtok,
    imageInput: found.input_image_mtok,
    imageOutput: found.output_image_mtok,
    searchUsd: rateAt(found.web_searches_kcount ?? 0, 0) / 1000,
    requestUsd: rateAt(found.requests_kcount ?? 0, 0) / 1000,
  };
}

/** The model's rates now, or nothing where they are unknown. */
export function ratesOf(query: PriceQuery): Rates | undefined {
  const own = override(query.model);
  if (own || !library) return own;
  const minute = Math.floor(Date.now() / VALID_MS) * VALID_MS;
  const key = keyOf(minute, query.provider, query.baseURL, query.serviceTier, query.model);
  if (known.has(key)) return known.get(key);
  const rates = ratesIn(listed(query, new Date(minute)));
  setBounded(known, key, rates);
  return rates;
}

/** Dollars for an hour of audio, for a model that bills by its length. */
export function hourlyRateOf(query: PriceQuery): number | undefined {
  const { audio_hours, input_audio_hours = audio_hours } = listed(query, new Date()) ?? {};
  return input_audio_hours && rateAt(input_audio_hours, 0);
}

function rateAt(rate: Rate, inputTokens: number): number {
  if (typeof rate === 'number') return rate;
  return rate.tiers.findLast(({ start }) => inputTokens > start)?.price ?? rate.base;
}

export function costOf(rates: Rates, usage: Billed): number {
  const { input, output, cacheRead = input, cacheWrite = input, reasoning = output, requestUsd = 0 } = rates;
  const { audioInput = input, audioOutput = output, searchUsd = 0, cacheWrite1h = cacheWrite } = rates;
  const { inputTokens, outputTokens, searches = 0 } = usage;
  // A part is never more than its whole, whatever a server says.
  const read = Math.min(usage.cacheReadTokens ?? 0, inputTokens);
  const written = Math.min(usage.cacheWriteTokens ?? 0, inputTokens - read);
  const kept = Math.min(usage.cacheWrite1hTokens ?? 0, written);
  const thought = Math.min(usage.reasoningTokens ?? 0, outputTokens);
  const heard = Math.min(usage.audioInputTokens ?? 0, inputTokens - read - written);
  const spoken = Math.min(usage.audioOutputTokens ?? 0, outputTokens - thought);
  const perMillion =
    (inputTokens - read - written - heard) * rateAt(input, inputTokens) +
    heard * rateAt(audioInput, inputTokens) +
    read * rateAt(cacheRead, inputTokens) +
    (written - kept) * rateAt(cacheWrite, inputTokens) +
    kept * rateAt(cacheWrite1h, inputTokens) +
    (outputTokens - thought - spoken) * rateAt(output, inputTokens) +
    spoken * rateAt(audioOutput, inputTokens) +
    thought * rateAt(reasoning, inputTokens);
  return perMillion / 1e6 + requestUsd + searches * searchUsd;
}

/** The highest rate of any tier that a request of at most `inputTokens` can fall in. */
function highestRate(rate: Rate | undefined, inputTokens: number): number {
  if (typeof rate !== 'object') return rate ?? 0;
  return Math.max(rate.base, ...rate.tiers.map(({ start, price }) => (inputTokens > start ? price : 0)));
}

/** What a request may use that has a price of its own. */
export interface Extras {
  readonly hears?: boolean;
  readonly speaks?: boolean;
  readonly searches?: number;
}

/** The most that at most so many tokens can cost, however they split into cached, fresh and reasoning ones. */
export function mostCostOf(rates: Rates, inputTokens: number, outputTokens: number, extras: Extras = {}): number {
  const top = (rate: Rate | undefined): number => highestRate(rate, inputTokens);
  const input = Math.max(
    top(rates.input),
    top(rates.cacheRead),
    top(rates.cacheWrite),
    top(rates.cacheWrite1h),
    extras.hears ? top(rates.audioInput) : 0,
  );
  const output = Math.max(top(rates.output), top(rates.reasoning), extras.speaks ? top(rates.audioOutput) : 0);
  const fees = (rates.requestUsd ?? 0) + (extras.searches ?? 0) * (rates.searchUsd ?? 0);
  return (inputTokens * input + outputTokens * output) / 1e6 + fees;
}
