import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pypi } from './install.js';
import { HOST, type Server, startServer } from './process.js';

export interface ReceivedSpan {
  traceId: string;
  spanId: string;
  parentSpanId: string | undefined;
  name: string;
  status: { code?: string; message?: string };
  /** MLflow adds attributes of its own under `mlflow.`, and gives strings that hold JSON back parsed. */
  attributes: Record<string, unknown>;
  events: { name: string; attributes: Record<string, unknown> }[];
}

export interface OtlpReceiver extends Server {
  /** Takes OTLP traces as protobuf or JSON. There is no intake for metrics or logs. */
  tracesUrl: string;
  /** Must be sent with every export. */
  headers: Record<string, string>;
  /** `tracesUrl` and `headers` as the standard variables, for a child process. */
  env: Record<string, string>;
  /** A trace's spans, once at least `atLeast` of them have arrived. */
  spans(traceId: string, atLeast?: number): Promise<ReceivedSpan[]>;
}

interface AnyValue {
  string_value?: string;
  bool_value?: boolean;
  int_value?: number | string;
  double_value?: number;
  array_value?: { values?: AnyValue[] };
  kvlist_value?: { values?: Attribute[] };
}

interface Attribute {
  key: string;
  value?: AnyValue;
}

interface StoredSpan {
  trace_id: string;
  span_id: string;
  parent_span_id?: string;
  name: string;
  status?: ReceivedSpan['status'];
  attributes?: Attribute[];
  events?: { name: string; attributes?: Attribute[] }[];
}

const EXPERIMENT_HEADER = 'x-mlflow-experiment-id';
const DEFAULT_EXPERIMENT = '0';
const ARRIVE_WITHIN_MS = 30_000;

function plain(value: AnyValue = {}): unknown {
  if (value.array_value) return (value.array_value.values ?? []).map((item) => plain(item));
  if (value.kvlist_value) return record(value.kvlist_value.values);
  if (value.int_value !== undefined) return Number(value.int_value);
  return value.string_value ?? value.bool_value ?? value.double_value;
}

const record = (attributes: Attribute[] = []): Record<string, unknown> =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));

const hex = (base64: string): string => Buffer.from(base64, 'base64').toString('hex');

async function storedSpans(url: string, traceId: string): Promise<ReceivedSpan[]> {
  const query = new URLSearchParams({ trace_id: `tr-${traceId}`, allow_partial: 'true' });
  const response = await fetch(`${url}/api/3.0/mlflow/traces/get?${query}`);
  const body = await response.text();
  if (response.status === 404) return [];
  if (!response.ok) throw new Error(`MLflow answered ${response.status} for trace ${traceId}: ${body}`);
  const spans: StoredSpan[] = JSON.parse(body).trace.spans ?? [];
  return spans.map((span) => ({
    traceId: hex(span.trace_id),
    spanId: hex(span.span_id),
    parentSpanId: span.parent_span_id ? hex(span.parent_span_id) : undefined,
    name: span.name,
    status: span.status ?? {},
    attributes: record(span.attributes),
    events: (span.events ?? []).map(({ name, attributes }) => ({ name, attributes: record(attributes) })),
  }));
}

/** Starts MLflow's tracking server, a real OTLP/HTTP receiver with a query API. */
export async function startOtlpReceiver(): Promise<OtlpReceiver> {
  // `mlflow server` runs this app in a child process, which would outlive a kill. The variables that it sets for the
  // app are not public, so the version is pinned.
  const { url, log, stop } = await startServer({
    program: await pypi('mlflow==3.18.2'),
    args: ({ main }) => ['-m', 'uvicorn', 'mlflow.server.fastapi_app:app', '--host', HOST, '--port', `${main}`],
    env: (_, folder) => ({
      _MLFLOW_SERVER_FILE_STORE: `sqlite:///${join(folder, 'mlflow.db')}`,
      _MLFLOW_SERVER_ARTIFACT_ROOT: join(folder, 'artifacts'),
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: 'false',
      MLFLOW_DISABLE_TELEMETRY: 'true',
      // Otherwise it downloads model prices when a span reports token usage.
      MLFLOW_MODEL_CATALOG_URI: '',
    }),
    // Unlike /health, this waits for the database to be created.
    ready: `/api/2.0/mlflow/experiments/get?experiment_id=${DEFAULT_EXPERIMENT}`,
  });

  async function spans(traceId: string, atLeast = 1): Promise<ReceivedSpan[]> {
    const deadline = Date.now() + ARRIVE_WITHIN_MS;
    for (;;) {
      const found = await storedSpans(url, traceId);
      if (found.length >= atLeast) return found;
      if (Date.now() > deadline) {
        throw new Error(`Trace ${traceId} has ${found.length} of ${atLeast} spans. MLflow:\n${log().slice(-2000)}`);
      }
      await sleep(250);
    }
  }

  const tracesUrl = `${url}/v1/traces`;
  const env = {
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: tracesUrl,
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: `${EXPERIMENT_HEADER}=${DEFAULT_EXPERIMENT}`,
  };
  return { url, tracesUrl, headers: { [EXPERIMENT_HEADER]: DEFAULT_EXPERIMENT }, env, spans, log, stop };
}
