// From startTelemetry's options and the environment to a plan of what goes where.

import {
  ConfigError,
  config,
  env,
  expectFunction,
  expectKnown,
  expectNumber,
  expectText,
  invalid,
} from '../../sdk/src/internal.js';
import { envChoices, envFile, envNumber, ignoreEnv, otlpVariable, type Signal } from './env.js';
import type { SpanProcessor } from './processor.js';
import { checkStoreOptions, type StoreOptions } from './store/writer.js';
import { expectProcessor } from './without-content.js';

export type ContentMode = 'local' | 'all' | 'none';

export interface TelemetryOptions {
  /** Default `OTEL_SERVICE_NAME`, else the name of the package whose script is running. */
  serviceName?: string;
  /**
   * An OTLP/HTTP receiver, such as `http://localhost:4318`. The default is that of the `OTEL_*` variables, else none. A
   * URL that ends in `/v1/traces` gets no metrics, and a receiver that takes none, such as Jaeger, is asked only once.
   */
  endpoint?: string;
  /**
   * The local store, or its folder. By default it is on where there is no endpoint, or `SPANCAST_DIR` is set.
   * `storeProcessor` says how it works.
   */
  store?: boolean | string | StoreOptions;
  /**
   * Where prompts, replies, goals, tool data, comments and the error messages that Spancast did not write go: to the
   * store alone (`local`, the default), everywhere (`all`) or nowhere (`none`). Names, `tenant` and your own
   * `attributes` go everywhere. `withoutContent` says what a span loses.
   *
   * A model client's key becomes `[api key]`, unless it is a placeholder such as `not-needed`. These become
   * `[credential]` in Spancast's spans:
   * - By name, in an object, JSON text, headers or a URL's query: `password`, `apiKey`, `accessToken` and their like,
   *   and `authorization`, `cookie`, `token` and `secret` unless they hold plain words.
   * - By shape: `Bearer …`, `Basic …`, the password in a URL, a JSON Web Token, a key that starts with `sk-` or `ghp_`.
   * - Whatever was masked earlier in the run, wherever it then stands.
   *
   * Of a Node request, a span holds the method, URL, headers and body. A masked run still replays and resumes: its
   * recording keeps each tool's result and each model's reply as they were, with any credential in them.
   */
  content?: ContentMode;
  /**
   * Rewrites each string of content in Spancast's spans. A run can be replayed only from content that it left
   * unchanged.
   */
  redact?: (text: string) => string;
  /**
   * Serves metrics at `/metrics`. `true` is 127.0.0.1:9464, and a number is a port. In a container, set `host:
   * '0.0.0.0'`. The server never keeps the process alive.
   */
  prometheus?: boolean | number | { host?: string; port?: number };
  /**
   * More destinations. They get content only under `content: 'all'`. One that throws is reported, and hurts no other.
   */
  spanProcessors?: readonly SpanProcessor[];
}

export interface Destination {
  url: string;
  protobuf: boolean;
  /** How long the collector may be silent, and so how long a dead one holds the end of the process. */
  timeoutMillis: number;
  tls: Record<'ca' | 'cert' | 'key', string | undefined>;
}

export interface Plan {
  traces: Destination | undefined;
  metrics: Destination | undefined;
  store: StoreOptions | undefined;
  prometheus: { host: string; port: number } | undefined;
  content: ContentMode;
}

const OWNER = 'startTelemetry()';
const OPTIONS = ['serviceName', 'endpoint', 'store', 'content', 'redact', 'prometheus', 'spanProcessors'];
const A_URL = 'an http or https URL, such as http://localhost:4318';
const CAPTURE_VARIABLES = ['CONTENT', 'MESSAGE_CONTENT'].map((name) => `OTEL_INSTRUMENTATION_GENAI_CAPTURE_${name}`);

const isHttpUrl = (text: string): boolean => /^https?:\/\//i.test(text) && URL.canParse(text);

export function checkOptions(options: TelemetryOptions): void {
  expectKnown(OWNER, options, OPTIONS);
  const { serviceName, endpoint, store, content, redact, prometheus, spanProcessors = [] } = options;
  expectText(OWNER, 'serviceName', serviceName);
  expectFunction(OWNER, 'redact', redact);
  // The value is not quoted: it may hold a password.
  if (endpoint !== undefined && !isHttpUrl(endpoint)) {
    throw new ConfigError('INVALID_OPTION', `${OWNER}: endpoint must be ${A_URL}.`);
  }
  if (content !== undefined && !['local', 'all', 'none'].includes(content)) {
    throw invalid(OWNER, 'content', "'local', 'all' or 'none'", content);
  }
  if (typeof store === 'object') checkStoreOptions(`${OWNER}: store`, store);
  else if (typeof store !== 'boolean') expectText(OWNER, 'store', store);
  if (typeof prometheus === 'object') {
    expectKnown(OWNER, prometheus, ['host', 'port'], 'prometheus');
    expectText(OWNER, 'prometheus.host', prometheus.host);
  }
  const port = typeof prometheus === 'object' ? prometheus.port : prometheus;
  if (typeof port !== 'boolean') expectNumber(OWNER, 'the prometheus port', port, { min: 0, max: 65_535, whole: true });
  if (!Array.isArray(spanProcessors)) throw invalid(OWNER, 'spanProcessors', 'a list', spanProcessors);
  for (const processor of spanProcessors) expectProcessor(OWNER, 'each of spanProcessors', processor);
}

function withPath(base: string, signal: Signal): string | undefined {
  const url = new URL(base);
  const path = url.pathname.replace(/\/+$/, '');
  if (path.endsWith('/v1/traces') && signal === 'METRICS') return undefined;
  url.pathname = path.endsWith('/v1/traces') ? path : `${path}/v1/${signal.toLowerCase()}`;
  return url.href;
}

function urlOf(signal: Signal, endpoint: string | undefined, asked: boolean): string | undefined {
  const name = otlpVariable(signal, 'ENDPOINT');
  const isOwn = name.includes(signal);
  const url = endpoint && withPath(endpoint, signal);
  if (url || (endpoint && !isOwn)) return url;
  const value = env(name) ?? (asked ? 'http://localhost:4318' : undefined);
  if (value === undefined) return undefined;
  if (!isHttpUrl(value)) return ignoreEnv(name, A_URL);
  return isOwn ? value : withPath(value, signal);
}

function destination(signal: Signal, endpoint?: string, exporters?: string[]): Destination | undefined {
  if (exporters && !exporters.includes('otlp')) return undefined;
  const url = urlOf(signal, endpoint, exporters !== undefined);
  if (!url) return undefined;
  const protocol = envChoices(otlpVariable(signal, 'PROTOCOL'), ['http/json', 'http/protobuf']);
  const timeoutMillis = envNumber(otlpVariable(signal, 'TIMEOUT')) ?? 5000;
  const file = (setting: string): string | undefined => envFile(otlpVariable(signal, setting));
  const tls = { ca: file('CERTIFICATE'), cert: file('CLIENT_CERTIFICATE'), key: file('CLIENT_KEY') };
  return { url, protobuf: protocol?.[0] === 'http/protobuf', timeoutMillis, tls };
}

function defaultContent(): ContentMode {
  if (config().content === false) return 'none';
  const name = CAPTURE_VARIABLES.find(env);
  if (!name) return 'local';
  const capture = envChoices(name, ['span_only', 'span_and_event', 'true', 'event_only', 'no_content', 'false'])?.[0];
  return capture === 'true' || capture?.startsWith('span') ? 'all' : 'none';
}

function storeOf(store: NonNullable<TelemetryOptions['store']>): Plan['store'] {
  if (typeof store === 'boolean') return store ? {} : undefined;
  return typeof store === 'string' ? { dir: store } : store;
}

function prometheusOf(option: TelemetryOptions['prometheus']): Plan['prometheus'] {
  if (option === undefined || option === false) return undefined;
  const { host, port } = typeof option === 'object' ? option : { port: option === true ? undefined : option };
  return {
    host: host ?? env('OTEL_EXPORTER_PROMETHEUS_HOST') ?? '127.0.0.1',
    port: port ?? envNumber('OTEL_EXPORTER_PROMETHEUS_PORT', 0, 65_535) ?? 9464,
  };
}

export function toPlan({ endpoint, store, content, prometheus }: TelemetryOptions): Plan {
  if (env('OTEL_SDK_DISABLED')?.toLowerCase() === 'true') {
    return { traces: undefined, metrics: undefined, store: undefined, prometheus: undefined, content: 'none' };
  }
  const traceExporters = envChoices('OTEL_TRACES_EXPORTER', ['otlp', 'none']);
  const metricExporters = envChoices('OTEL_METRICS_EXPORTER', ['otlp', 'prometheus', 'none']);
  const traces = destination('TRACES', endpoint, traceExporters);
  return {
    traces,
    metrics: destination('METRICS', endpoint, metricExporters),
    store: storeOf(store ?? (env('SPANCAST_DIR') !== undefined || !(traces || traceExporters?.includes('none')))),
    prometheus: prometheusOf(prometheus ?? metricExporters?.includes('prometheus')),
    content: content ?? defaultContent(),
  };
}
