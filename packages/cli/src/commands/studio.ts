import { type Command, InvalidArgumentError } from 'commander';
import { serveMcp, startStudio } from '../../../studio/src/internal.js';
import type { TraceSpan } from '../../../traces/src/internal.js';
import { openInBrowser } from '../browser.js';
import { forksFor } from '../fork-process.js';
import { printable } from '../printable.js';
import { version } from '../version.js';
import { checkEndpoint } from './export.js';
import { respond } from './output.js';
import { openSource, readingCommand, type SourceOptions } from './source.js';
import { type AppOptions, appOptions } from './trying.js';

type ServingOptions = SourceOptions & Partial<AppOptions>;

interface StudioOptions extends ServingOptions {
  port?: number;
  open: boolean;
  endpoint?: string;
  cases?: string;
}

function parsePort(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('Give a number up to 65535, or 0 for a free port.');
}

const STUDIO_HELP = `
It listens on 127.0.0.1, and needs the token in the URL that it prints. With
--app it can fork, each time with the code as it then is. Each fork has a cap
that you set on the page, and --budget bounds all of them together.`;

export function studioCommand(): Command {
  const command = readingCommand('studio', 'watch, search, score, compare and fork runs in a browser')
    .option('--port <number>', 'default: 0, which is any free one', parsePort)
    .option('--no-open', 'do not open a browser')
    .option('--cases <folder>', 'where a run is kept as a case (default: evals)')
    .option('--endpoint <url>', 'the OTLP/HTTP receiver for scores, where --from is no store');
  return appOptions(command)
    .addHelpText('after', STUDIO_HELP)
    .action(async (options: StudioOptions) => {
      const { endpoint, cases, port } = options;
      checkEndpoint(endpoint, command);
      if (options.budget && options.app === undefined) command.error('error: --budget is for forks, which need --app.');
      async function send(span: TraceSpan): Promise<void> {
        const to = await (await import('../send.js')).sendSpans([span], endpoint);
        if (!to) throw new Error('The score was not sent: an OTEL_* variable has turned export off.');
      }
      const source = openSource(options);
      const { url, launchUrl } = await startStudio(
        { source, cases, forks: forksFor(options), send: endpoint ? send : undefined },
        port,
      );
      respond(
        options,
        () => ({ url, source: source.name }),
        () => [`The studio of ${printable(source.name)} is at`, '', `  ${url}`, '', 'Ctrl+C ends it.'],
      );
      openInBrowser(launchUrl, options);
    });
}

const MCP_HELP = `
Its tools are find_runs, show, why, why_many, diff and stats. With --app and
--budget it has fork too, and that budget is for all forks together.`;

export function mcpCommand(): Command {
  const command = readingCommand('mcp', 'answer a coding agent, as an MCP server on standard input and output');
  return appOptions(command)
    .addHelpText('after', MCP_HELP)
    .action(async (options: ServingOptions) => {
      if ((options.app === undefined) !== (options.budget === undefined))
        command.error('error: to fork, it needs both --app and --budget.');
      await serveMcp({ source: openSource(options), forks: forksFor(options) }, version);
    });
}
