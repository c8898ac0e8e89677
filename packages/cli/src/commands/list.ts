import { type Command, Option } from 'commander';
import type { TraceSource, TraceSummary } from '../../../traces/src/internal.js';
import {
  buildRun,
  count,
  type Filter,
  findRuns,
  loadListed,
  runName,
  SMALL_TRACE_SPANS,
  tellingName,
  unknownNames,
} from '../../../traces/src/internal.js';
import { renderList } from '../terminal/list.js';
import { warnOfCaveats, withFilters } from './filters.js';
import { respond, warn } from './output.js';
import { parseCount } from './parse.js';
import { fromHint, openSource, readingCommand, type SourceOptions } from './source.js';

const DEFAULT_LIMIT = 20;

interface ListOptions extends SourceOptions, Filter {
  limit?: number;
  all?: boolean;
}

async function named(run: TraceSummary, source: TraceSource): Promise<TraceSummary> {
  if (runName(run) !== 'run' || run.spans > SMALL_TRACE_SPANS) return run;
  // A running application may prune its store meanwhile.
  const trace = await loadListed(source, run).catch(() => undefined);
  return trace ? { ...run, name: tellingName(buildRun(trace)) } : run;
}

/** Any option but those of the source may call for runs that are not among a server's latest. */
const wantsMore = ({ from, header, ...others }: ListOptions): boolean => Object.keys(others).length > 0;

const HELP = `
Times are local. --attribute looks at a run's outermost span. A role that was
called directly goes by its agent and its own name. In the first 20 rows, a
run() with no name goes by that of its only child, if it has at most 1,000
spans. Requests or tenants that share a trace id have a row each.

--text looks in inputs, prompts, replies, tools' data, comments and errors, but
not in instructions. It finds a word inside another, in any script, whatever its
case, accents or width. --score takes <, <=, =, !=, >= and >. Verdicts are the
scores review, check, verify, schema and guard: the share that passed.

With no other option, a server is asked for 100 traces (Jaeger, for each
service). It searches only its recent ones unless --since is given.`;

export function listCommand(): Command {
  return withFilters(readingCommand('list', 'list runs, the latest first'))
    .option('-n, --limit <count>', `show at most this many (default: ${DEFAULT_LIMIT}; all with --json)`, parseCount)
    .addOption(new Option('--all', 'show every run').conflicts('limit'))
    .addHelpText('after', HELP)
    .action(async (options: ListOptions) => {
      const source = openSource(options);
      const limit = options.limit ?? (options.all || options.json ? undefined : DEFAULT_LIMIT);
      const page = await findRuns(source, { ...options, limit, recent: !wantsMore(options) });
      const { runs: shown, storedIds: all, total } = page;
      const rows = options.json
        ? shown
        : await Promise.all(shown.map((run, index) => (index < DEFAULT_LIMIT ? named(run, source) : run)));
      respond(
        options,
        () => shown,
        (screen) => (shown.length > 0 ? renderList(rows, all, screen) : []),
      );
      warnOfCaveats(page.caveats);
      if (options.json) return;
      if (all.length === 0)
        warn(`There is no trace in ${source.name}. Record one with startTelemetry().${fromHint(options)}`);
      else if (shown.length === 0) {
        warn(`No run matches, of ${count(all.length)} in ${source.name}.`);
        for (const line of await unknownNames(source, options)) warn(line);
      } else if (page.next !== undefined) {
        warn(
          `The latest ${count(shown.length)} ${total === undefined ? 'that match' : `of ${count(total)}`}. --all shows them all.`,
        );
      }
    });
}
