// The options that say where traces come from.
import { Command, InvalidArgumentError } from 'commander';
import { SpancastError } from '../../../sdk/src/internal.js';
import type { Trace, TraceSource } from '../../../traces/src/internal.js';
import { asListed, buildRun, expectRun, openTraces, type Run } from '../../../traces/src/internal.js';
import { warn } from './output.js';

export interface SourceOptions {
  from?: string;
  header?: Record<string, string>;
  json?: boolean;
}

export const TRACE_ARGUMENT = [
  '[trace]',
  'the start of a trace id, or a file of traces (default: the latest)',
] as const;

function addHeader(text: string, headers: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([\w-]+)\s*:\s*(.*)$/.exec(text) ?? [];
  if (!name || value === undefined) throw new InvalidArgumentError('Write it as "Name: value".');
  return { ...headers, [name]: value };
}

/** A command that reads traces. */
export function readingCommand(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .option('--from <source>', 'a store folder, an OTLP or Jaeger JSON file, or a Jaeger or Tempo URL')
    .option('--header <header>', 'sent to the --from URL, as "Name: value" (repeatable)', addHeader)
    .option('--json', 'print JSON');
}

export const openSource = ({ from, header }: SourceOptions): TraceSource => openTraces(from, { headers: header });

/** An id has only hexadecimal digits, so an argument with a dot or a slash names a file or a URL. */
export const namesSource = (argument: string | undefined): boolean => /[./\\]/.test(argument ?? '');

/** The file or URL that `argument` names, and else the source of `options`. */
export const sourceFor = (argument: string | undefined, options: SourceOptions): TraceSource =>
  openSource(namesSource(argument) ? { ...options, from: argument } : options);

/** The local store is looked for in the working folder alone, which surprises whoever is in a subfolder. */
export const fromHint = ({ from }: SourceOptions): string =>
  from === undefined ? ' If the store is in another folder, name it with --from.' : '';

function withFromHint(error: unknown, options: SourceOptions): never {
  if (error instanceof SpancastError && error.code === 'TRACE_NOT_FOUND') error.message += fromHint(options);
  throw error;
}

export async function loadAnyTrace(argument: string | undefined, options: SourceOptions): Promise<Trace> {
  const source = sourceFor(argument, options);
  const trace = await (namesSource(argument)
    ? source.load()
    : source.load(argument).catch((error) => withFromHint(error, options)));
  for (const warning of trace.warnings) warn(`warning: ${warning}`);
  return trace;
}

/** A score is stored whether or not its run is, and alone it is no run. */
export async function loadTrace(argument: string | undefined, options: SourceOptions): Promise<Trace> {
  return expectRun(await loadAnyTrace(argument, options));
}

/** `trace` is given by a caller that has loaded it. */
export async function loadRun(argument: string | undefined, options: SourceOptions, trace?: Trace): Promise<Run> {
  const run = buildRun(trace ?? (await loadTrace(argument, options)));
  return asListed(sourceFor(argument, options), run);
}
