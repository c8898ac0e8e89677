// Metrics, pushed over OTLP or served to Prometheus.
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, reportFault } from '../../../sdk/src/internal.js';
import { envNumber } from '../env.js';
import {
  JsonMetricExporter,
  PeriodicExportingMetricReader,
  PrometheusExporter,
  ProtobufMetricExporter,
} from '../opentelemetry.js';
import type { Destination } from '../options.js';
import { Encoding, refusalStatus } from './encoding.js';
import { exporterOptions } from './transport.js';

/** How a receiver of traces alone, such as Jaeger or Tempo, answers. */
const TAKES_NO_METRICS: ReadonlySet<unknown> = new Set([404, 405, 415, 501]);
const SUCCESS = { code: 0 };

export interface MetricPush {
  readonly reader: PeriodicExportingMetricReader;
  /** From now on nothing is sent. */
  stop(): void;
}

type Exporter = Pick<JsonMetricExporter, 'export'>;

function sender(exporter: Exporter): (metrics: Parameters<Exporter['export']>[0]) => Promise<void> {
  const send = exporter.export.bind(exporter);
  return (metrics) =>
    new Promise((resolve, reject) =>
      send(metrics, ({ code, error }) => (code === SUCCESS.code ? resolve() : reject(error))),
    );
}

export function pushMetrics(destination: Destination): MetricPush {
  const encoding = new Encoding(destination.protobuf);
  const exporter = new JsonMetricExporter(exporterOptions(destination));
  const [asJson, asProtobuf] = [sender(exporter), sender(new ProtobufMetricExporter(exporterOptions(destination)))];
  let stopped = false;
  function onFailure(error: unknown): void {
    const status = refusalStatus(error);
    if (TAKES_NO_METRICS.has(status)) {
      stopped = true;
      return;
    }
    const reason = status ? `HTTP ${status}` : messageOf(error) || (error as { code?: string }).code;
    const fix = 'To send none, set OTEL_METRICS_EXPORTER=none.';
    reportFault(new Error(`The collector does not take metrics (${reason}). ${fix}`), 'metric export');
  }
  exporter.export = (metrics, done) => {
    if (stopped) return done(SUCCESS);
    const sending = encoding.send((protobuf) => (protobuf ? asProtobuf : asJson)(metrics));
    void sending.catch(onFailure).then(() => done(SUCCESS));
  };
  const exportIntervalMillis = envNumber('OTEL_METRIC_EXPORT_INTERVAL') ?? 60_000;
  const exportTimeoutMillis = Math.min(envNumber('OTEL_METRIC_EXPORT_TIMEOUT') ?? 30_000, exportIntervalMillis);
  return {
    reader: new PeriodicExportingMetricReader({ exporter, exportIntervalMillis, exportTimeoutMillis }),
    stop() {
      stopped = true;
    },
  };
}

export interface MetricServer {
  readonly reader: PrometheusExporter;
  readonly url: Promise<string | undefined>;
  stop(): void;
}

/** The server is ours, since a scraper's open connection to the exporter's own would keep the process alive. */
export function serveMetrics({ host, port }: { host: string; port: number }): MetricServer {
  const reader = new PrometheusExporter({ preventServerStart: true });
  const server = createServer((request, response) => {
    if (request.url?.split('?')[0] === '/metrics') reader.getMetricsRequestHandler(request, response);
    else response.writeHead(404).end();
  });
  server.on('connection', (socket) => socket.unref()).unref();
  const url = new Promise<string | undefined>((resolve) => {
    server.on('close', () => resolve(undefined));
    server.on('error', (cause) => {
      const message = `Metrics are not served (${cause.message}). Give another port in the prometheus option.`;
      reportFault(new Error(message, { cause }), 'prometheus');
      resolve(undefined);
    });
    server.listen({ host, port }, () => {
      resolve(`http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}/metrics`);
    });
  });
  return { reader, url, stop: () => void url.then(() => server.close().closeAllConnections()) };
}
