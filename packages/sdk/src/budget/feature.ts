// Budgets as a feature: their options, their place in the scope, and their link.

import { billedModel, type ModelCall, type NextModel } from '../model/call.js';
import { type Feature, memory } from '../model/feature.js';
import type { Reply } from '../model/model.js';
import { aFunction } from '../model/options.js';
import { currentScope, declareFields } from '../scope/scope.js';
import type { UsageEvent } from '../scope/usage.js';
import { charge } from './charge.js';
import { BudgetExceededError, BudgetStoreError } from './errors.js';
import { tokenCounter } from './estimate.js';
import { checkBudget, heldIn, holdBudgets } from './hold.js';
import { underBudgets } from './meter.js';
import { type BudgetSetting, checkPrices, type Price, type SharedBudget } from './options.js';
import { notePlan, planOf } from './plans.js';
import { loadPrices } from './prices.js';
import { ratesAsked } from './served.js';

export interface BudgetSettings {
  /**
   * A hard limit on spending: a literal for each call of what it is set on, a `Budget`, or a list of them. All the
   * budgets around a call apply at once, also to work that outlives its run. A limit that is zero, negative, infinite
   * or missing throws a `ConfigError`: to have no limit, set no budget.
   *
   * A `perTenant` budget that is named beside a `tenant` is that tenant's plan. Work that names only its tenant under
   * another's plan, as a queue's job does, gets the one that its own was last named with. The process remembers those of
   * 10,000 tenants. Past that, a tenant that it does not know has an allowance of its own in the other's plan. A trial
   * (`fork`, `evaluate`, `compare`) counts in no `perTenant` budget but one that it is given.
   *
   * **Reserving.** A request reserves its input and `maxTokens` in all its budgets or in none, and dollars at the
   * dearest rate that it can meet. If that does not fit, it waits in line for the calls in flight, until an abort or a
   * timeout. With none in flight, its output limit is cut to fit. If its input alone does not fit, or the cut truncates
   * its reply, it throws `BudgetExceededError`. Each retry reserves anew.
   *
   * **With no `maxTokens`** it reserves an eighth of the free room: at least 4,096 tokens, and at most the model's own
   * maximum (128,000 where that is unknown). Where this covers the maximum no limit is sent, and a limit that the
   * server refuses as too high is left out. A reply that the share cuts off is asked for once more with all the room
   * that is left, and both requests are charged. `ask.stream`, a direct stream, and a request with a hosted MCP tool or
   * a stored `conversation` cannot be asked for again. They wait for an eighth of all that is unspent, so about
   * eight run at once in an ample budget, and throw `TRUNCATED` past it.
   *
   * **Input** is reserved as follows, in tokens:
   * - Text, tool data and `params`: one for each UTF-8 byte, or near the limit a count (see `countTokens`).
   * - The chat template: 64 a request and 8 a message. An output schema: 128, and 1.25 times its text.
   * - Tools: 320, and for each tool 32, its name, its description and 1.25 times its schema.
   * - An image: the most that its model bills for one, such as 1,500 on `gpt-4o`, 48,200 on `gpt-4o-mini`, 36,100 from
   *   GPT-5.6 on, 4,800 on Claude (1,700 before 4.7) and 2,300 on Gemini 3, and less with `detail: 'low'` on a GPT model.
   *   Where that is unknown, 16,500. Near the limit, an inline PNG, JPEG, GIF or WebP counts by its size on the Claude
   *   and GPT models that bill by patches.
   * - Audio: one for 16 characters of base64.
   * - A PDF or a text file: its text, and 3,000 a page. A file by id or URL, encrypted or of another kind: 100,000.
   * - A `previous_response_id` among this process's last 1,000 responses: all the tokens of that response.
   * - Any other, a `conversation`, a stored `prompt` or hosted tools: 100,000, or all the room if that is less.
   *
   * Reasoning that a provider leaves outside the output limit is capped or reserved too, and so are `max_tool_calls`
   * web searches (else 10).
   *
   * **The charge** is the usage that the server reports, even for a reply that fails its checks. An HTTP refusal, no
   * connection and a cached reply cost nothing. A reply with no usage, `background: true`, and a broken or aborted
   * request cost their whole reservation, since the model may have gone on unseen. A model that is known not to reason,
   * and any model under no budget, is then charged for what was seen: a token for each byte of a reply, or three for
   * each character of a broken stream and 64 more. Such charges are marked `estimated`.
   *
   * **The one way past a limit** is a server that bills more than was reserved: a gateway adds a prompt, the output
   * limit is ignored, or a dearer model answers. The real cost is charged, and `onFault` is told. Later calls reserve at
   * that model's price and, for ten minutes through that client, as many tokens.
   */
  budget?: BudgetSetting;
}

export interface BudgetConfig {
  /**
   * Prices by model name. They take the place of the built-in ones, which come from `@pydantic/genai-prices`, offline:
   * update that package for newer ones. Those cover cached input, reasoning, audio, web search, long-context tiers and
   * the time of day, but not other hosted tools, such as the one that draws. A server that the library does not know is
   * taken for a gateway, and its models are priced as their makers sell them, except on Ollama.
   *
   * **A call costs what its reply says.** The first of these that is known counts:
   * 1. The cost that the server reports, as OpenRouter, xAI, Perplexity and LiteLLM do.
   * 2. Your price for the model that the reply names, with or without its date. Then yours for the name that was asked.
   * 3. The built-in price of the model that the reply names, then of the one that was asked for, at the reply's service
   *    tier. A `:free` route costs 0.
   *
   * A budget reserves at the dearest model and tier that the request names, or that have served that name and key in
   * this process. An Azure deployment or an OpenRouter model with no known price is reserved at $30 and $180 for a million
   * tokens until a reply has named a model that has one, and a router such as `openrouter/auto` always is.
   *
   * An unknown price is `undefined`, never 0, and so is every total that includes it. Under a `usd` budget any other
   * name with no price throws `UNKNOWN_PRICE` before sending.
   */
  prices?: Readonly<Record<string, Price>>;
  /**
   * Counts a text's tokens with your model's own tokenizer, to tighten what a budget reserves.
   *
   * Where it is unset or gives `undefined`, a text is reserved by its bytes, which for English are about four times the
   * count. A call that this would have cut or refused is counted first with `gpt-tokenizer`, which is loaded only then.
   * GPT-3.5 to GPT-5 and the o-series are counted exactly. Other models are counted by `cl100k`, with a margin of 50%
   * and a token for each digit. Those not known to have a large vocabulary, as DeepSeek, Qwen, Gemini, Gemma, Grok,
   * GLM, Kimi and Llama 3 and 4 do, get 1.25 more for each character outside ASCII. A server that counts more than this
   * is reserved for by bytes for ten minutes.
   */
  countTokens?: (text: string, model: string) => number | undefined;
  /**
   * For billing: it is told of every charged request, whatever the sampling and even if the run fails. It is not waited
   * for, and what it throws goes to `onFault`. A request of `fork`, `evaluate`, `compare` or `why --confirm` has
   * `trial`, and no `tenant`.
   *
   * A request under a budget whose worker dies is told by the worker that ends the job: `estimated`, at its reservation.
   */
  onUsage?: (event: UsageEvent) => unknown;
}

declare module '../model/settings.js' {
  interface Limits extends BudgetSettings {}
}

declare module '../scope/config.js' {
  interface Config extends BudgetConfig {}
}

declare module '../scope/scope.js' {
  interface Scope {
    readonly budgets: readonly SharedBudget[];
    /** Whether `budgets` has the one that `configure()` gives each run. */
    readonly hasConfiguredBudget: boolean;
  }
}

declareFields('budget', { budgets: [], hasConfiguredBudget: false });

function charged(call: ModelCall, next: NextModel): Promise<Reply> {
  if (call.scope.budgets.length > 0) return underBudgets(call, next);
  const basis = { rates: ratesAsked(call) };
  return next(call).then(
    (reply) => {
      charge(call, reply, basis);
      return reply;
    },
    (error) => {
      charge(call, undefined, basis);
      throw error;
    },
  );
}

export const budgets: Feature = {
  options: {
    limit: { budget: checkBudget },
    config: { prices: checkPrices, countTokens: aFunction, onUsage: aFunction },
  },
  layer({ budget, tenant }, owner, areConfigured) {
    if (budget === undefined && tenant === undefined) return undefined;
    const own = budget ? holdBudgets([], budget, owner, () => memory()?.notebook(currentScope(), owner)) : [];
    const named = tenant === undefined || currentScope().trial ? undefined : notePlan(tenant, own);
    return (outer) => {
      // Work that outlives its run has that run's configured budget, and gets no fresh one.
      if (areConfigured && outer.hasConfiguredBudget) return outer;
      const hasConfiguredBudget = outer.hasConfiguredBudget || areConfigured;
      const known = tenant === undefined || named ? undefined : planOf(tenant, outer);
      const added = heldIn(outer, [...own, ...(known?.budgets ?? [])]);
      const budgets = added.length > 0 ? holdBudgets(outer.budgets, added, owner) : outer.budgets;
      return { ...outer, hasConfiguredBudget, budgets, plan: named ?? known ?? outer.plan };
    };
  },
  model: (call, next) => loadPrices(billedModel(call))?.then(() => charged(call, next)) ?? charged(call, next),
  tokenCounter,
  errors: { BudgetExceededError, BudgetStoreError },
};
