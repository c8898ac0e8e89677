// The application's own OpenTelemetry set-up. It is loaded first, so that it can patch `http` and `openai`.
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { HttpInstrumentation } from '@opentelemetry/instrumentation-http';
import { OpenAIInstrumentation } from '@opentelemetry/instrumentation-openai';
import { NodeSDK } from '@opentelemetry/sdk-node';
import { BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { storeProcessor, withoutContent } from 'spancast/otel';

const exporting = process.env.OTEL_EXPORTER_OTLP_ENDPOINT ? [new BatchSpanProcessor(new OTLPTraceExporter())] : [];

export const telemetry = new NodeSDK({
  serviceName: 'support-desk',
  instrumentations: [new HttpInstrumentation(), new OpenAIInstrumentation()],
  spanProcessors: [storeProcessor(), ...exporting.map(withoutContent)],
  metricReaders: [],
  logRecordProcessors: [],
});
telemetry.start();
