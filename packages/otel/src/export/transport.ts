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
import { Encoding, UNSUPPORTED_MEDIA } from './encoding.js';
import { type Posted, sendBlocking } from './last-send.js';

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

interface ExporterOptions {
  url: string;
  timeoutMillis: number;
  httpAgentOptions: AgentOptions;
}

/** An exporter's own timeout starts only once it is connected. An agent's covers that, but replaces its certificates. */
export function exporterOptions({ url, timeoutMillis, tls }: Destination): ExporterOptions {
  return { url, timeoutMillis, httpAgentOptions: { keepAlive: true, timeout: timeoutMillis, ...tls } };
}

function sender(exporter: JsonTraceExporter | ProtobufTraceExporter): Transport['send'] {
  // The exporter only logs a partial success, and has no public way to it. It reads each just before it calls back.
  let refused = 0;
  Reflect.get(exporter, '_delegate')._responseHandler = {
    handleResponse(response: { partialSuccess?: { rejectedSpans?: unknown } } | null): void {
      refused = Math.max(0, Number(response?.partialSuccess?.rejectedSpans) || 0);
    },
  };
  return (spans) =>
    new Promise((resolve, reject) => {
      context.with(UNTRACED, () =>
        exporter.export(spans as unknown as Spans, ({ code, error }) => {
          if (code === 0) resolve(Math.min(refused, spans.length));
          else reject(error);
          refused = 0;
        }),
      );
    });
}

export function otlpTransport(destination: Destination): Transport {
  const encoding = new Encoding(destination.protobuf);
  const asJson = sender(new JsonTraceExporter(exporterOptions(destination)));
  const asProtobuf = sender(new ProtobufTraceExporter(exporterOptions(destination)));
  return {
    send: (spans) => encoding.send((protobuf) => (protobuf ? asProtobuf : asJson)(spans)),
    sendBlocking(batches) {
      const post = (protobuf: boolean): Posted => {
        const serializer = protobuf ? ProtobufTraceSerializer : JsonTraceSerializer;
        const bodies = batches.map(
          (spans) => serializer.serializeRequest(spans as unknown as Spans) ?? new Uint8Array(),
        );
        return sendBlocking({ ...destination, protobuf }, bodies);
      };
      const { sent, status } = post(encoding.protobuf);
      return sent === 0 && status === UNSUPPORTED_MEDIA ? post(!encoding.protobuf).sent : sent;
    },
  };
}
