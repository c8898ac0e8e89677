import { ConfigError, config, reportFault, updateConfig } from '../../sdk/src/internal.js';
import { Drops } from './drops.js';
import { pushMetrics, serveMetrics } from './export/metrics.js';
import { ExportQueue } from './export/queue.js';
import { otlpTransport } from './export/transport.js';
import type { Telemetry } from './flush.js';
import { type FlushOptions, running, settle } from './flush.js';
import { hasTracerProvider, startSdk } from './node-sdk.js';
import { checkOptions, type TelemetryOptions, toPlan } from './options.js';
import type { SpanProcessor } from './processor.js';
import { StoreWriter } from './store/writer.js';
import { withoutContent } from './without-content.js';

/** A processor that throws would keep the span from those after it, and reach the application's own `span.end()`. */
function isolated(processor: SpanProcessor): SpanProcessor {
  const attempt = (call: () => void): void => {
    try {
      call();
    } catch (error) {
      reportFault(error, 'span processor');
    }
  };
  return {
    onStart: (span, parentContext) => attempt(() => processor.onStart(span, parentContext)),
    onEnding: (span) => attempt(() => processor.onEnding?.(span)),
    onEnd: (span) => attempt(() => processor.onEnd(span)),
    forceFlush: async () => processor.forceFlush(),
    shutdown: async () => processor.shutdown(),
  };
}

function start(options: TelemetryOptions): Telemetry {
  const plan = toPlan(options);
  const drops = new Drops();
  const store = plan.store && new StoreWriter(plan.store, drops, true);
  const queue = plan.traces && new ExportQueue(otlpTransport(plan.traces), drops);
  const push = plan.metrics && pushMetrics(plan.metrics);
  const server = plan.prometheus && serveMetrics(plan.prometheus);
  const outward = (processor: SpanProcessor): SpanProcessor =>
    plan.content === 'all' ? processor : withoutContent(processor);
  const others = (options.spanProcessors ?? []).map((processor) => isolated(outward(processor)));
  // Other libraries record content whatever Spancast does.
  const local = store && plan.content === 'none' ? withoutContent(store) : store;
  const processors = [local, queue && outward(queue), ...others].filter((processor) => processor !== undefined);
  const readers = [push?.reader, server?.reader].filter((reader) => reader !== undefined);
  const sdk = startSdk(options.serviceName, processors, readers);
  drops.announce();

  const before = config();
  const content = plan.content === 'all' || (plan.content === 'local' && store !== undefined);
  updateConfig({ content, redact: options.redact ?? before.redact });

  const flushMetrics = (): unknown => push?.reader.forceFlush();
  const flushSpans = processors.map((processor) => () => processor.forceFlush());
  async function flush(flushOptions?: FlushOptions): Promise<void> {
    await settle([...flushSpans, flushMetrics], 'flush', flushOptions);
    drops.report();
  }

  // The event loop runs dry again after this flush, so it is made once. `onExit` takes the spans that come later.
  function onIdle(): void {
    const flushOthers = others.map((processor) => () => processor.forceFlush());
    const toCollector = queue?.justFailed ? [] : [() => queue?.forceFlush(), flushMetrics];
    void settle([...flushOthers, ...toCollector], 'flush');
  }
  function onExit(): void {
    drops.exiting();
    queue?.exit();
  }
  process.once('beforeExit', onIdle).on('exit', onExit);

  async function stop(flushOptions?: FlushOptions): Promise<void> {
    const flushThenStop = async (): Promise<void> => {
      await Promise.allSettled([...flushSpans, flushMetrics].map(async (task) => task()));
      // For the spans that ended meanwhile.
      if (!queue?.justFailed) await queue?.forceFlush();
      await end();
    };
    await settle([flushThenStop], 'shutdown', flushOptions);
    // Past the time limit, what is left is given up.
    end().catch(() => {});
    drops.report();
  }
  let ending: Promise<void> | undefined;
  function end(): Promise<void> {
    if (ending) return ending;
    process.off('beforeExit', onIdle).off('exit', onExit);
    push?.stop();
    server?.stop();
    ending = sdk.shutdown();
    sdk.unregister();
    updateConfig({ content: before.content, ...(options.redact && { redact: before.redact }) });
    running.telemetry = undefined;
    return ending;
  }

  let stopping: Promise<void> | undefined;
  return {
    get dropped() {
      return drops.total;
    },
    store: store?.dir,
    metricsUrl: server?.url ?? Promise.resolve(undefined),
    flush: (flushOptions) => stopping ?? flush(flushOptions),
    shutdown(flushOptions) {
      stopping ??= stop(flushOptions);
      return stopping;
    },
  };
}

/**
 * Sends spans to an OTLP endpoint or, where there is none, to the local store.
 * Called again with no options, it gives the telemetry that is running.
 */
export function startTelemetry(options: TelemetryOptions = {}): Telemetry {
  checkOptions(options);
  if (running.telemetry) {
    if (Object.values(options).every((value) => value === undefined)) return running.telemetry;
    throw new ConfigError(
      'TELEMETRY_RUNNING',
      'Telemetry is already running, so these options would be ignored. Call startTelemetry() once and without ' +
        '"--import spancast/register", or await shutdown() first.',
    );
  }
  if (hasTracerProvider()) {
    throw new ConfigError(
      'PROVIDER_EXISTS',
      "The application already has an OpenTelemetry tracer provider, and Spancast's spans join it. Remove " +
        'startTelemetry() or "spancast/register". For the local store, add storeProcessor() to that provider.',
    );
  }
  running.telemetry = start(options);
  return running.telemetry;
}
