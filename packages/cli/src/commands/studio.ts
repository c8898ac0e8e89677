import { type Command, InvalidArgumentError } from 'commander';
import { printable } from '../../../sdk/src/internal.js';
import { serveMcp, startStudio } from '../../../studio/src/internal.js';
import type { TraceSpan } from '../../../traces/src/internal.js';
import { openInBrowser } from '../browser.js';
import { forksFor } from '../fork-process.js';
import { version } from '../version.js';
import { checkEndpoint, send } from './endpoint.js';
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
Its pages:
  Runs     a live list, to search and to filter by outcome, agent, tenant, time
           or score (helpful<1). A conversation's turns open as a chat.
  A run    the waterfall, the sequence diagram, the cost and the suspects,
           beside each step's prompt, tools and reply. A step appears once it
           has ended, and ~ marks estimated usage.
  Trends   cost, failures, latency and scores, by agent, role, version, model
           or tenant. A point leads to its runs.
  Compare  any two runs that you tick, with the words that differ.
The URL holds all that is shown, so a step can be linked. ? lists the keys.

The thumbs give the score "helpful". Where --from is no store, scores go to
--endpoint, without their comments. "Keep as case" writes a masked recording for
"spancast eval". Until you say what a good answer is, the case expects the same
answer or, if the run was scored low, another.

With --app it can fork: choose a step, then "Fork here", and edit its
instructions, its reply or the tool's result. Each fork has a cap that you set
on the page, and --budget bounds all of them together. One that you stop counts
with its whole cap. Each loads your code anew in a process of its own, with the
studio's environment, so start the studio where your API key is set.

It listens on 127.0.0.1 alone, and refuses a foreign Host or Origin. Every
request needs the token in the printed URL, which is new at each start. From
another machine, use an SSH tunnel. Text from users and models is never read as
HTML or Markdown, and the page loads nothing remote.`;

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
      async function sendScore(span: TraceSpan): Promise<void> {
        const to = await send([span], endpoint);
        if (!to) throw new Error('The score was not sent: an OTEL_* variable has turned export off.');
      }
      const source = openSource(options);
      const { url, launchUrl } = await startStudio(
        { source, cases, forks: forksFor(options), send: endpoint ? sendScore : undefined },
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
Its tools:
  find_runs  ten runs a page, by the filters of "spancast list"
  show       a run's tree or, with step, one step's prompt, tools and reply
  why        a run's suspects
  why_many   what the bad runs share
  diff       where two runs part
  stats      failures, times, cost and scores, as in "spancast stats"
  fork       a fork, and its diff. It is offered only with --app and --budget,
             which is for all forks together.

An answer has at most about 8,000 characters, and says how to get the rest. If
the agent does not start the command in your project's folder, give --from the
whole path of .spancast.`;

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
