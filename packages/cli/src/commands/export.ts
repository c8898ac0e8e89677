import { type Command, Option } from 'commander';
import { escapeJson, printable } from '../../../sdk/src/internal.js';
import { plural, safeSpan, toOtlp } from '../../../traces/src/internal.js';
import { checkEndpoint, send } from './endpoint.js';
import { print, respond, save } from './output.js';
import { loadTrace, readingCommand, type SourceOptions, TRACE_ARGUMENT } from './source.js';

interface ExportOptions extends SourceOptions {
  endpoint?: string;
  output?: string;
  content?: boolean;
}

const HELP = `
Without --content it sends only the spans' names and times, Spancast's
attributes and events without content, token counts, labels such as http.route,
errors' types and codes, and the service's name, version and environment. Your
own attributes need --content too. The OTEL_EXPORTER_OTLP_* variables give the
headers and the protocol. A request has up to 512 spans.`;

export function exportCommand(): Command {
  return readingCommand('export', 'send a trace to an OTLP endpoint, or save it as OTLP JSON')
    .argument(...TRACE_ARGUMENT)
    .option('--endpoint <url>', 'an OTLP/HTTP receiver (default: OTEL_EXPORTER_OTLP_ENDPOINT)')
    .addOption(new Option('-o, --output <file>', 'write a file instead; - is standard output').conflicts('endpoint'))
    .option('--content', "include prompts, replies, errors' messages, and all that is not known to be safe")
    .addHelpText('after', HELP)
    .action(async (argument: string | undefined, options: ExportOptions, command: Command) => {
      const { endpoint, output, content = false } = options;
      checkEndpoint(endpoint, command);
      const trace = await loadTrace(argument, options);
      const spans = content ? trace.spans : trace.spans.map(safeSpan);
      if (output === '-') return print([escapeJson(toOtlp(spans))]);
      if (output !== undefined) save(output, `${toOtlp(spans)}\n`, [argument, options.from]);
      const to =
        output ??
        (await send(spans, endpoint)) ??
        command.error('error: give --endpoint or --output. If you did, an OTEL_* variable has turned export off.');
      respond(
        options,
        () => ({ traceId: trace.traceId, spans: spans.length, to, content }),
        () => [
          `Exported ${plural(spans.length, 'span')} of trace ${trace.traceId} to ${printable(to)}, ` +
            (content ? 'with prompts and replies.' : 'without prompts and replies (--content adds them).'),
        ],
      );
    });
}
