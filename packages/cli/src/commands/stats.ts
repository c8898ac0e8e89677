import type { Command } from 'commander';
import { type Filter, GROUPINGS, type Grouping, statsOf, unknownNames } from '../../../traces/src/internal.js';
import { renderStats } from '../terminal/stats.js';
import { warnOfPart, withFilters } from './filters.js';
import { byName, respond, warn } from './output.js';
import { listOf } from './parse.js';
import { fromHint, openSource, readingCommand, type SourceOptions } from './source.js';

interface StatsOptions extends SourceOptions, Filter {
  by?: Grouping[];
}

const HELP = `
By tenant, conversation, day or hour, failures and times are those of whole
runs. By agent, role or version they are those of its steps, and by model or
tool those of its calls. A role's cost is that of its own calls. A retry is an
attempt that was made again, or a model call that redoes work. Times are local.

A score is the mean over the runs that have it, whose number follows it. A
run's score counts for all that took part, and a verdict for the role that was
judged.

A * marks a difference from the role's version before that is beyond chance.
It may be in failures, time, cost or a score. The test is Fisher's exact one, on
how many runs of each version lie above the median of both. With Holm's
correction, the chance of any false mark in a table is at most 5%. It does not
say why they differ: the requests or another role may have changed too.`;

export function statsCommand(): Command {
  return withFilters(readingCommand('stats', 'failures, retries, times, cost and scores, over many runs'))
    .option(
      '--by <groups>',
      `any of ${GROUPINGS.join(', ')} (default: role,version, or model where there are none)`,
      listOf(GROUPINGS),
    )
    .addHelpText('after', HELP)
    .action(async (options: StatsOptions, command: Command) => {
      const { by: asked = ['role', 'version'] } = options;
      if (asked.includes('model') && asked.includes('tool'))
        command.error('error: --by takes model or tool, not both.');
      const source = openSource(options);
      const first = await statsOf(source, asked, options);
      const isNameless = !options.by && first.total.runs > 0 && !first.groups.some(({ key }) => key.some(Boolean));
      const stats = isNameless ? await statsOf(source, ['model'], options) : first;
      const { by, unit, groups, total } = stats;
      warnOfPart(source, options, stats.caveats);
      respond(
        options,
        () => ({ by, unit, groups: byName(by, groups), total }),
        (screen) => (total.runs > 0 ? renderStats(stats, screen) : []),
      );
      if (total.runs > 0 || options.json) return;
      warn(`No run in ${source.name} matches.${fromHint(options)}`);
      for (const line of await unknownNames(source, options)) warn(line);
    });
}
