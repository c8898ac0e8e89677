// OpenTelemetry's Node SDK, with every default that sends or reveals something turned off.
import { randomBytes, randomUUID } from 'node:crypto';
import { metrics, type ProxyTracerProvider, trace } from '@opentelemetry/api';
import { env, reportFault } from '../../sdk/src/internal.js';
import { envDetector, NodeSDK } from './opentelemetry.js';
import type { SpanProcessor } from './processor.js';

type SdkOptions = NonNullable<ConstructorParameters<typeof NodeSDK>[0]>;

export function hasTracerProvider(): boolean {
  const proxy = trace.getTracerProvider() as Partial<ProxyTracerProvider>;
  return !proxy.getDelegateTracer || proxy.getDelegateTracer('spancast') !== undefined;
}

/** The SDK's own detectors would export the command line, the user's name and the host's id. */
function detectors(): SdkOptions['resourceDetectors'] {
  if (env('OTEL_NODE_RESOURCE_DETECTORS')) return undefined;
  // The instance id keeps apart the metrics that several processes of one service push.
  const attributes = {
    'service.name': env('npm_package_name') ?? 'unknown_service',
    'service.instance.id': randomUUID(),
  };
  return [{ detect: () => ({ attributes }) }, envDetector];
}

/** Only this variable keeps the SDK from both exporting logs and taking the place of the application's logger. */
function withoutLogs(start: () => void): void {
  const before = process.env.OTEL_LOGS_EXPORTER;
  process.env.OTEL_LOGS_EXPORTER = 'none';
  try {
    start();
  } finally {
    if (before === undefined) delete process.env.OTEL_LOGS_EXPORTER;
    else process.env.OTEL_LOGS_EXPORTER = before;
  }
}

/**
 * A trace's id ends in that of its root span, which the SDK asks for just before. So a score that is given by trace id
 * days later has the root as its parent in any backend.
 */
function idGenerator(): SdkOptions['idGenerator'] {
  let [digits, spanId] = ['', ''];
  const random = (): string => {
    digits ||= randomBytes(512).toString('hex');
    const id = digits.slice(0, 16);
    digits = digits.slice(16);
    return id;
  };
  return {
    generateSpanId() {
      spanId = random();
      return spanId;
    },
    generateTraceId: () => random() + spanId,
  };
}

export interface StartedSdk {
  /** Frees the API's global providers, so that others can be registered. */
  unregister(): void;
  shutdown(): Promise<void>;
}

export function startSdk(
  serviceName: string | undefined,
  spanProcessors: SpanProcessor[],
  metricReaders: NonNullable<SdkOptions['metricReaders']>,
): StartedSdk {
  const meters = metrics.getMeterProvider();
  const sdk = new NodeSDK({
    serviceName: serviceName ?? env('OTEL_SERVICE_NAME'),
    resourceDetectors: detectors(),
    idGenerator: idGenerator(),
    spanProcessors,
    metricReaders,
  });
  withoutLogs(() => sdk.start());
  const ownsTracers = hasTracerProvider();
  const ownsMeters = metrics.getMeterProvider() !== meters;
  if (metricReaders.length > 0 && !ownsMeters) {
    reportFault(new Error("The application has its own meter provider, so Spancast's metrics go there."), 'metrics');
  }
  return {
    unregister() {
      if (ownsTracers) trace.disable();
      if (ownsMeters) metrics.disable();
    },
    shutdown: () => sdk.shutdown(),
  };
}
