// The `rateLimit` setting, and one request's part of it.

import { randomUUID } from 'node:crypto';
import { expectKnown, expectNumber, invalid } from '../errors/expect.js';
import type { ModelCall } from '../model/call.js';
import { billedModel } from '../model/call.js';
import { notify, reportFault } from '../scope/faults.js';
import { sleep, unlessAborted } from '../scope/signals.js';
import type { TokenCounts } from '../scope/usage.js';
import { isFields } from '../values/json.js';
import type { RateGrant, RateRequest, RateStore } from './rate-store.js';
import { ASK_EVERY_MS, memoryRates } from './rate-store.js';

export interface ModelRateLimit {
  /** Requests leave evenly spaced, since providers enforce this by the second too. Retries count. */
  requestsPerMinute?: number;
  /**
   * Input and output, in any minute. A request leaves on an estimate, which its reported usage then replaces: a token
   * for four bytes, and as much more as the model's recent calls took. One that is over the limit leaves alone.
   */
  tokensPerMinute?: number;
}

/** The limits that each model of each provider has for itself. */
export interface RateLimit extends ModelRateLimit {
  /** By a model's name: limits that take the place of those above. */
  models?: Readonly<Record<string, ModelRateLimit>>;
  /**
   * `redisRateLimits(redis)` shares the limits between processes. While a store fails, each process keeps to them by
   * itself, and `onFault` is told.
   */
  store?: RateStore;
}

const LIMITS = ['requestsPerMinute', 'tokensPerMinute'] as const;

function checkLimits(limit: ModelRateLimit, owner: string, option: string, others: readonly string[] = []): void {
  if (!isFields(limit as unknown)) throw invalid(owner, option, '{ requestsPerMinute?, tokensPerMinute? }', limit);
  expectKnown(`${owner}: ${option}`, limit, [...LIMITS, ...others]);
  for (const name of LIMITS) expectNumber(owner, `${option}.${name}`, limit[name], { min: 1 });
}

export function checkRateLimit(rateLimit: RateLimit, owner: string): void {
  checkLimits(rateLimit, owner, 'rateLimit', ['models', 'store']);
  const { models = {}, store = memoryRates } = rateLimit;
  if (!isFields(models)) throw invalid(owner, 'rateLimit.models', "limits by model's name", models);
  for (const [name, limit] of Object.entries(models)) checkLimits(limit, owner, `rateLimit.models["${name}"]`);
  if (typeof store?.take !== 'function' || typeof store.adjust !== 'function') {
    // A client or a URL may hold a password.
    throw invalid(owner, 'rateLimit.store', 'redisRateLimits(redis) of spancast/redis', '…');
  }
}

const BYTES_PER_TOKEN = 4;
/** For an image, a file or a sound, and for the output of a model that has not answered yet. */
const UNKNOWN_TOKENS = 1000;

function inputTokens({ messages, tools, output, params }: ModelCall): number {
  let attachments = 0;
  const json = JSON.stringify(
    [messages, tools?.map((tool) => [tool.description, tool.input.schema]), output?.schema, params],
    (key, value) => {
      if (key !== 'image_url' && key !== 'input_audio' && key !== 'file') return typeof value === 'bigint' ? '' : value;
      attachments += 1;
      return undefined;
    },
  );
  return Math.ceil(Buffer.byteLength(json) / BYTES_PER_TOKEN) + attachments * UNKNOWN_TOKENS;
}

/** What one model's calls share. */
export interface Account {
  readonly key: string;
  /** What its recent calls took beyond the estimate of their input. */
  extraTokens?: number;
}

/** One request under `rateLimit`. */
export class Quota {
  readonly #id = randomUUID();
  readonly #input: number;
  #booked: (RateGrant & { readonly tokens: number }) | undefined;

  static of(call: ModelCall, account: Account, rateLimit: RateLimit): Quota | undefined {
    const { models = {}, store = memoryRates } = rateLimit;
    const name = billedModel(call);
    const limit = { ...rateLimit, ...(Object.hasOwn(models, name) && models[name]) };
    return LIMITS.some((key) => limit[key]) ? new Quota(call, account, limit, store) : undefined;
  }

  private constructor(
    private readonly call: ModelCall,
    private readonly account: Account,
    private readonly limit: ModelRateLimit,
    private store: RateStore,
  ) {
    this.#input = limit.tokensPerMinute ? inputTokens(call) : 0;
  }

  get #request(): RateRequest {
    const { requestsPerMinute = Infinity, tokensPerMinute = 0 } = this.limit;
    const { key, extraTokens = Math.min(this.call.maxTokens ?? Infinity, UNKNOWN_TOKENS) } = this.account;
    const tokens = Math.min(Math.max(1, Math.ceil(this.#input + extraTokens)), Math.floor(tokensPerMinute));
    return { key, id: this.#id, intervalMs: 60_000 / requestsPerMinute, tokens, tokensPerMinute };
  }

  /** The milliseconds of the scarcer limit that it uses. */
  get cost(): number {
    const { intervalMs, tokens, tokensPerMinute } = this.#request;
    return Math.max(intervalMs, tokens && (tokens * 60_000) / tokensPerMinute);
  }

  /** Resolves when the request may leave. */
  async take(): Promise<void> {
    const { signal } = this.call.scope;
    while (!this.#booked) {
      const request = this.#request;
      const grant = await unlessAborted(this.#ask(request), signal);
      this.#booked = grant && { ...grant, tokens: request.tokens };
      const waitMs = grant?.waitMs ?? ASK_EVERY_MS;
      if (waitMs > 0) await sleep(waitMs, signal);
    }
  }

  async #ask(request: RateRequest): Promise<RateGrant | undefined> {
    try {
      return await this.store.take(request);
    } catch (error) {
      reportFault(error, 'rateLimit store');
      this.store = memoryRates;
      return memoryRates.take(request);
    }
  }

  /** Puts what the request took in the place of the estimate, which stands where that is unknown. */
  settle(usage: TokenCounts | undefined, isBillable: boolean): void {
    if (!this.#booked?.tokens) return;
    const { tokens, second } = this.#booked;
    const reported = usage && usage.inputTokens + usage.outputTokens;
    if (reported) {
      const extra = reported - this.#input;
      this.account.extraTokens = 0.8 * (this.account.extraTokens ?? extra) + 0.2 * extra;
    }
    const change = (reported || (isBillable ? tokens : 0)) - tokens;
    if (change !== 0) notify((key) => this.store.adjust(key, second, change), this.account.key, 'rateLimit store');
  }
}
