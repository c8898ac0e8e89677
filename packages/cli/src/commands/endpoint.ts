// The OTLP receiver that --endpoint names.
import type { Command } from 'commander';
import { isServer, type TraceSpan } from '../../../traces/src/internal.js';

export function checkEndpoint(endpoint: string | undefined, command: Command): void {
  if (endpoint === undefined || (isServer(endpoint) && URL.canParse(endpoint))) return;
  // The value is not quoted: it may hold a password.
  command.error('error: --endpoint must be an http or https URL, such as http://localhost:4318.');
}

/** OpenTelemetry's exporter is loaded only by a command that sends. */
export const send = async (spans: readonly TraceSpan[], endpoint: string | undefined): Promise<string | undefined> =>
  (await import('../send.js')).sendSpans(spans, endpoint);
