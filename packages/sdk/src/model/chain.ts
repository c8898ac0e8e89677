// The one way to the model.
import { config } from '../core/config.js';
import { ConfigError } from '../core/errors.js';
import { trackBusy } from '../core/run-state.js';
import { cached } from './cache.js';
import type { Link, ModelCall, Reply, TracedCall } from './call.js';
import { withChatSpan } from './chat-span.js';
import { type RoutedCall, withFallback } from './fallback.js';
import { limited } from './limit.js';
import { metered } from './meter.js';
import { replayLink } from './replay.js';
import { retried } from './retry.js';

const LINKS: readonly Link[] = [cached, retried, metered, limited];

const belowReplay = LINKS.reduceRight<(call: TracedCall) => Promise<Reply>>(
  (next, link) => (call) => link(call, next),
  (call) => call.wire(call),
);

const belowFallback = (call: ModelCall): Promise<Reply> => withChatSpan(call, belowReplay);

/** fallback → chat span → replay → cache → retry → budget → concurrency limit → wire */
export function callModel(call: RoutedCall): Promise<Reply> {
  const { scope } = call;
  if (scope.tenant === undefined && config().requireTenant) {
    return Promise.reject(
      new ConfigError(
        'TENANT_REQUIRED',
        'This model call has no tenant, and requireTenant is set. Start the work inside withScope({ tenant }, …) ' +
          'or run(…, { tenant }). If you did, a queue or an event emitter has lost the scope on the way.',
      ),
    );
  }
  const replayed = replayLink(call);
  const reply = withFallback(
    call,
    replayed ? (each) => withChatSpan(each, (traced) => replayed(traced, belowReplay)) : belowFallback,
  );
  if (scope.signal) trackBusy(scope.run, reply);
  return reply;
}
