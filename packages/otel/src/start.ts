import { isDeepStrictEqual } from 'node:util';
import { ConfigError, config, endRequestSpan, reportFault, updateConfig } from '../../sdk/src/internal.js';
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
function isolated(current: () => SpanProcessor): SpanProcessor {
  const attempt = (call: () => void): void => {
    try {
      call();
    } catch (error) {
      reportFault(error, 'span processor');
    }
  };
  return {
    onStart: (span, parentContext) => attempt(() => current().onStart(span, parentContext)),
    onEnding: (span) => attempt(() => current().onEnding?.(span)),
    onEnd: (span) => attempt(() => current().onEnd(span)),
    forceFlush: async () => current().forceFlush(),
    shutdown: async () => current().shutdown(),
  };
}

/** What of a set-up is still equal when its file has run again. Functions and instances are new then. */
function plainPart({
  serviceName,
  endpoint,
  store,
  content,
  prometheus,
  redact,
  spanProcessors = [],
}: TelemetryOptions): unknown {
  const kinds = spanProcessors.map((processor) => processor.constructor?.name);
  return structuredClone([serviceName, endpoint, store, content, prometheus, redact !== undefined, kinds]);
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
  let given = (options.spanProcessors ?? []).map(outward);
  const others = given.map((_, index) => isolated(() => given[index] as SpanProcessor));
  // Other libraries record content whatever Spancast does.
  const local = store && plan.content === 'none' ? withoutContent(store) : store;
  const processors = [local, queue && outward(queue), ...others].filter((processor) => processor !== undefined);
  const readers = [push?.reader, server?.reader].filter((reader) => reader !== undefined);
  const sdk = startSdk(options.serviceName, processors, readers);
  drops.announce();

  const before = config();
  const content = plan.content === 'all' || (plan.content === 'local' && store !== undefined);
  updateConfig({ content, redact: options.redact ?? before.redact });

  const setUp = plainPart(options);
  running.reload = (again) => {
    if (!isDeepStrictEqual(plainPart(again), setUp)) return false;
    // Not shut down, since a new processor may share its exporter with the old one.
    void settle(
      given.map((processor) => () => processor.forceFlush()),
      'flush',
    );
    given = (again.spanProcessors ?? []).map(outward);
    if (again.redact) updateConfig({ redact: again.redact });
    return true;
  };

  const flushMetrics = (): unknown => push?.reader.forceFlush();
  const flushSpans = processors.map((processor) => () => processor.forceFlush());
  async function flush(flushOptions?: FlushOptions): Promise<void> {
    endRequestSpan();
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
    running.telemetry = running.reload = undefined;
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
 * Sends spans to an OTLP endpoint or, where there is none, to the local store. No logs are exported.
 *
 * Called again with no options, or with the same as after a hot reload, it gives the telemetry that is running. The new
 * `redact` and `spanProcessors` then take the place of the old. With other options it throws `TELEMETRY_RUNNING`.
 *
 * Where the application has a tracer provider it throws `PROVIDER_EXISTS`. OpenTelemetry keeps the first provider, so
 * it does not suit an application that registers one later either. The SDK behind it is built into the package, and
 * uses the application's `@opentelemetry/api`, from 1.9 on.
 *
 * **Variables.** An option wins over a variable, and a wrong variable is reported and ignored.
 * - As in OpenTelemetry: `OTEL_EXPORTER_OTLP_ENDPOINT`, `_HEADERS`, `_COMPRESSION`, `_CERTIFICATE`,
 *   `_CLIENT_CERTIFICATE` and `_CLIENT_KEY`, with their `_TRACES_` and `_METRICS_` forms; `OTEL_SDK_DISABLED`,
 *   `OTEL_PROPAGATORS`, `OTEL_LOG_LEVEL`, `OTEL_METRIC_EXPORT_INTERVAL` (60,000 ms) and the span limits.
 * - `OTEL_EXPORTER_OTLP_PROTOCOL`: `http/json` (the default) or `http/protobuf`. There is no gRPC.
 * - `OTEL_EXPORTER_OTLP_TIMEOUT`: how long the collector may be silent, also while connecting. Default 5,000 ms.
 * - `OTEL_TRACES_EXPORTER`: `otlp` (to `localhost:4318` if no endpoint is set), or `none`, which also turns off the
 *   default store.
 * - `OTEL_METRICS_EXPORTER`: `otlp`, `prometheus` (with `OTEL_EXPORTER_PROMETHEUS_HOST` and `_PORT`), both, or `none`.
 * - `OTEL_BSP_SCHEDULE_DELAY`, `_MAX_QUEUE_SIZE` and `_MAX_EXPORT_BATCH_SIZE`: by default 200 ms, 100,000 and 512.
 * - `OTEL_TRACES_SAMPLER` and `_ARG`: the store keeps the other runs too, without content or other libraries' spans.
 *   Usage, budgets and metrics count every call.
 * - `OTEL_RESOURCE_ATTRIBUTES`, `OTEL_NODE_RESOURCE_DETECTORS`: by default the resource has only the service's name, a
 *   random instance id and the SDK's version, and no host, user or command line.
 * - `OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT`, else `…_CAPTURE_MESSAGE_CONTENT`: `SPAN_ONLY`, `SPAN_AND_EVENT` and
 *   `true` mean `content: 'all'`. `EVENT_ONLY`, `NO_CONTENT` and `false` mean `'none'`.
 *
 * **Delivery.** The queue holds up to 128 million characters of attributes, with 500 more for each span. A batch is
 * full at 2 million, and four are in flight at once.
 * - While the collector is down, slow, or answers 429, 502, 503 or 504, spans are kept and sent again, with a backoff
 *   of up to 10 seconds. After a 413 the batch is halved, and after a 415 it is sent in OTLP's other encoding, which is
 *   then kept to. Spans go as JSON at first.
 * - When a script ends, spans and metrics are sent first. A dead collector delays that by about the export timeout, and
 *   leaves the exit code alone.
 * - On `process.exit()` or an uncaught error, up to 40 waiting batches are sent, for 2 seconds at most. A batch that
 *   was in flight may arrive twice.
 * - Spancast listens to no signal, so await `shutdown()` in your handler. With no handler the collector misses the
 *   spans that were waiting, while the store has every finished model call and tool call.
 */
export function startTelemetry(options: TelemetryOptions = {}): Telemetry {
  checkOptions(options);
  if (running.telemetry) {
    const isEmpty = Object.values(options).every((value) => value === undefined);
    if (isEmpty || running.reload?.(options)) return running.telemetry;
    throw new ConfigError(
      'TELEMETRY_RUNNING',
      'Telemetry is already running with other options, so these would be ignored. Call startTelemetry() once and ' +
        'without "--import spancast/register", or await shutdown() first.',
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
