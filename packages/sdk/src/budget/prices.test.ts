import assert from 'node:assert/strict';
import { test } from 'node:test';
import { calcPrice, waitForUpdate } from '@pydantic/genai-prices';
import fc from 'fast-check';
import { costOf, loadPrices, mostCostOf, ratesOf } from './prices.js';

const SERVERS = {
  openai: 'https://api.openai.com/v1',
  anthropic: 'https://api.anthropic.com/v1',
  deepseek: 'https://api.deepseek.com',
  google: 'https://generativelanguage.googleapis.com/v1beta/openai',
  openrouter: 'https://openrouter.ai/api/v1',
  perplexity: 'https://api.perplexity.ai',
  'x-ai': 'https://api.x.ai/v1',
};

test("costs are the library's own for its models, and never above what is reserved", async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse('2026-12-23T02:00Z') });
  await loadPrices('');
  const models = (await waitForUpdate())
    .filter(({ id }) => id in SERVERS)
    .flatMap(({ id, models }) => models.map((model) => ({ provider: id, model: model.id, baseURL: SERVERS[id] })))
    .filter((query) => ratesOf(query));
  assert.ok(models.length > 300);
  const count = fc.oneof(fc.nat(3000), fc.nat(300_000), fc.constantFrom(0, 200_000, 272_000));
  const counts = fc.tuple(count, count, count, count, count);
  const property = fc.property(fc.constantFrom(...models), counts, (query, [fresh, read, written, text, thought]) => {
    const [inputTokens, outputTokens] = [fresh + read + written, text + thought];
    const usage = { inputTokens, outputTokens, cacheReadTokens: read, cacheWriteTokens: written };
    const cost = costOf(ratesOf(query), { ...usage, reasoningTokens: thought });
    const theirs = {
      input_tokens: inputTokens,
      output_tokens: outputTokens,
      cache_read_tokens: read,
      cache_write_tokens: written,
      output_reasoning_tokens: thought,
    };
    const expected = calcPrice(theirs, query.model, { providerId: query.provider }).total_price;
    assert.ok(Math.abs(cost - expected) < 1e-9, `${cost} is not ${expected}`);
    assert.ok(cost <= mostCostOf(ratesOf(query), inputTokens + fresh, outputTokens) + 1e-12);
  });
  fc.assert(property, { seed: 7, numRuns: 1500 });
});
