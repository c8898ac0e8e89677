import { pypi, run } from './install.js';

/**
 * Runs Python source with `opentelemetry-proto` installed and `input` on its stdin. Gives its stdout, or rejects with
 * its traceback. OTLP JSON writes ids in hex, where protobuf's own JSON parser reads base64: convert them first.
 */
export async function runOtlpPython(source: string, input = ''): Promise<string> {
  const python = await pypi('opentelemetry-proto<2');
  return run(python, ['-X', 'utf8', '-c', source], { input });
}
