// The chain. Every model call and every tool call passes these features' links, from the top down.
import { contextLimits } from '../ask/context/options.js';
import { repairs } from '../ask/repair.js';
import { responseCache } from '../budget/cache.js';
import { budgets } from '../budget/feature.js';
import { unmeteredCalls } from '../budget/unmetered.js';
import { aiSdkModels } from '../clients/ai-sdk/model.js';
import { openaiClient } from '../clients/openai/model.js';
import { concurrencyLimits } from '../limits/concurrency.js';
import { fallbacks } from '../limits/fallback.js';
import { rateLimits } from '../limits/rate.js';
import { retries } from '../limits/retry.js';
import { timeouts } from '../limits/timeout.js';
import { chatSpans } from '../model/chat-span.js';
import { install } from '../model/feature.js';
import { usersLinks } from '../model/use.js';
import { recordings } from '../replay/feature.js';
import { forks } from '../replay/fork-link.js';
import { lateTurns } from './serve/late.js';

install([
  lateTurns, // before recordings, which keep the history as this leaves it
  contextLimits,
  timeouts,
  forks, // a fork's change is made before any link sees the call
  fallbacks, // first, so that each provider gets the user's links and a span of its own
  usersLinks, // before the rest, so that what they pass on is what is shown, recorded and reserved
  chatSpans, // one span covers a call and its retries
  recordings, // a call that is answered here or by the cache has its span, and costs nothing
  responseCache,
  retries, // above the rest, so that a call that backs off holds no reservation and no slot
  repairs, // a request that is reshaped after a refusal uses no attempt, and is reserved anew
  budgets, // every request is charged, a failed one too
  concurrencyLimits,
  rateLimits, // last, so that nothing holds a request back once it has been paced
  openaiClient,
  aiSdkModels,
  unmeteredCalls,
]);
