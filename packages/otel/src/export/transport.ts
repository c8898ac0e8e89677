import type { AgentOptions } from 'node:https';
import { context, createContextKey, ROOT_CONTEXT } from '@opentelemetry/api';
import {
  JsonTraceExporter,
  JsonTraceSerializer,
  ProtobufTraceExporter,
  ProtobufTraceSerializer,
} from '../opentelemetry.js';
import type { Destination } from '../options.js';
import type { SdkSpan } from '../processor.js';
import { sendBlocking } from './last-send.js';

export interface Transport {
  /**
   * Gives the number of spans that the collector refused while it took the rest.
   * Rejects with an error whose `code` is the HTTP status, where trying again cannot help.
   */
  send(spans: SdkSpan[]): Promise<number>;
  /** For a process that is exiting. Says how many of the batches were delivered. */
  sendBlocking(batches: SdkSpan[][]): number;
}

type Spans = Parameters<JsonTraceExporter['export']>[0];

/** An HTTP instrumentation would otherwise make a span of each export, and so export for ever. */
const UNTRACED = ROOT_CONTEXT.setValue(createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING'), true);

export function refusalStatus(error: unknown): number | undefined {
  const code = (error as { code?: unknown } | undefined)?.code;
  return typeof code === 'number' ? code : undefined;
}

interface ExporterOptions {
  url: string;
  timeoutMillis: number;
  httpAgentOptions: AgentOptions;
}

/** An exporter's own timeout starts only once it is connected. An agent's covers that, but replaces its certificates. */
export function exporterOptions({ url, timeoutMillis, tls }: Destination): ExporterOptions {
  return { url, timeoutMillis, httpAgentOptions: { keepAlive: true, timeout: timeoutMillis, ...tls } };
}

export function otlpTransport(destination: Destination): Transport {
  const { protobuf } = destination;
  const exporter = new (protobuf ? ProtobufTraceExporter : JsonTraceExporter)(exporterOptions(destination));
  const serializer = protobuf ? ProtobufTraceSerializer : JsonTraceSerializer;
  // The exporter only logs a partial success, and has no public way to it. It reads each just before it calls back.
  let refused = 0;
  Reflect.get(exporter, '_delegate')._responseHandler = {
    handleResponse(response: { partialSuccess?: { rejectedSpans?: unknown } } | null): void {
      refused = Math.max(0, Number(response?.partialSuccess?.rejectedSpans) || 0);
    },
  };
  return {
    send: (spans) =>
      new Promise((resolve, reject) => {
        context.with(UNTRACED, () =>
          exporter.export(spans as unknown as Spans, ({ code, error }) => {
            if (code === 0) resolve(Math.min(refused, spans.length));
            else reject(error);
            refused = 0;
          }),
        );
      }),
    sendBlocking(batches) {
      const bodies = batches.map((spans) => serializer.serializeRequest(spans as unknown as Spans) ?? new Uint8Array());
      return sendBlocking(destination, bodies);
    },
  };
}
