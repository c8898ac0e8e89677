import { type Command, Option } from 'commander';
import { type Filter, matches } from '../analysis/filter.js';
import { count } from '../format.js';
import { renderList } from '../terminal/list.js';
import { withFilters } from './filters.js';
import { respond, warn } from './output.js';
import { parseCount } from './parse.js';
import { openSource, readingCommand, type SourceOptions } from './source.js';

const DEFAULT_LIMIT = 20;

interface ListOptions extends SourceOptions, Filter {
  limit?: number;
  all?: boolean;
}

export function listCommand(): Command {
  return withFilters(readingCommand('list', 'list runs, the latest first'))
    .option('-n, --limit <count>', `show at most this many (default: ${DEFAULT_LIMIT}; all with --json)`, parseCount)
    .addOption(new Option('--all', 'show every run').conflicts('limit'))
    .action(async (options: ListOptions) => {
      const source = openSource(options);
      const all = await source.list();
      const matching = all.filter((run) => matches(run, options));
      const shown = matching.slice(0, options.limit ?? (options.all || options.json ? undefined : DEFAULT_LIMIT));
      respond(
        options,
        () => shown,
        (screen) => (shown.length > 0 ? renderList(shown, all, screen) : []),
      );
      if (options.json) return;
      if (all.length === 0) warn(`There is no trace in ${source.name}. Record one with startTelemetry().`);
      else if (shown.length === 0) warn(`No run matches, of ${count(all.length)} in ${source.name}.`);
      else if (shown.length < matching.length) {
        warn(`The latest ${count(shown.length)} of ${count(matching.length)}. --all shows them all.`);
      }
    });
}
