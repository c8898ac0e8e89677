// Charges a request that could not be reserved for, such as one for an image, with what its reply has told.
import { SpanKind } from '@opentelemetry/api';
import type { Overheard } from '../model/feature.js';
import type { Scope } from '../scope/scope.js';
import type { UsageEvent } from '../scope/usage.js';
import { ATTR } from '../telemetry/names.js';
import { observe } from '../telemetry/span.js';
import { addressOf } from '../values/address.js';
import { bill, enter, eventOf } from './charge.js';
import { costOf, hourlyRateOf, loadPrices, ratesOf } from './prices.js';
import { spendUnreserved } from './room.js';
import { toNanoUsd } from './store.js';
import type { Line } from './terms.js';

const OPERATION = 'generate_content';

async function usdOf(heard: Overheard): Promise<number | undefined> {
  const { model, usage, images, seconds = 0 } = heard;
  await loadPrices(model);
  if (!usage) {
    const hourly = hourlyRateOf(heard);
    return hourly && (hourly * seconds) / 3600;
  }
  const rates = ratesOf(heard);
  if (!rates) return undefined;
  const { input, output, imageInput = input, imageOutput = output } = rates;
  const asText = costOf({ input, output }, images);
  return costOf(rates, usage) + Math.max(0, costOf({ input: imageInput, output: imageOutput }, images) - asText);
}

/** Books it like any request, on a span of its own. Gives nothing where the reply has told nothing. */
export async function chargeOverheard(
  heard: Overheard,
  { scope, lines, startedAt }: { scope: Scope; lines: readonly Line[]; startedAt: number },
): Promise<UsageEvent | undefined> {
  if (!heard.usage && !heard.seconds && heard.usd === undefined) return undefined;
  const { model: name, provider, usage = { inputTokens: 0, outputTokens: 0 }, usd = await usdOf(heard) } = heard;
  const { address, port } = addressOf(heard.baseURL) ?? {};
  const attributes = {
    [ATTR.operation]: OPERATION,
    [ATTR.provider]: provider,
    [ATTR.serverAddress]: address,
    [ATTR.serverPort]: port,
    [ATTR.requestModel]: name,
    [ATTR.purpose]: scope.purpose,
    [ATTR.agent]: scope.role?.agent,
    [ATTR.role]: scope.role?.name,
  };
  const spec = { name: `${OPERATION} ${name}`, attributes, scope, startedAt, spanKind: SpanKind.CLIENT };
  return observe({ kind: 'llm', ...spec }, async (span) => {
    const event = eventOf({ scope, span, model: { name, provider } }, usage, usd, false);
    enter(scope, span, event);
    bill(event);
    const cost = { tokens: usage.inputTokens + usage.outputTokens, nanoUsd: toNanoUsd(usd ?? 0) };
    await spendUnreserved(lines, cost, span);
    return event;
  });
}
