import { type Command, Option } from 'commander';
import { ATTR } from '../../../sdk/src/internal.js';
import type { Trace } from '../../../traces/src/internal.js';
import {
  buildRun,
  DIMENSION_NAMES,
  type Dimension,
  type Filter,
  findAll,
  isByRole,
  Ledger,
  loadListed,
  onlyTrace,
  textAt,
} from '../../../traces/src/internal.js';
import { renderCost } from '../terminal/cost.js';
import { renderCsv } from '../terminal/csv.js';
import { warnOfPart, withFilters } from './filters.js';
import { byName, print, respond, warn } from './output.js';
import { listOf } from './parse.js';
import { loadTrace, namesSource, readingCommand, type SourceOptions, sourceFor } from './source.js';

interface CostOptions extends SourceOptions, Filter {
  by?: Dimension[];
  csv?: boolean;
}

const FIGURES = [
  'calls',
  'inputTokens',
  'outputTokens',
  'usd',
  'pricedUsd',
  'unpricedCalls',
  'estimatedCalls',
] as const;

/** One trace, which may be a fork, or all that match, one at a time. */
async function* tracesOf(argument: string | undefined, options: CostOptions): AsyncGenerator<Trace> {
  const isOne = argument !== undefined && !namesSource(argument);
  const source = isOne ? onlyTrace(await loadTrace(argument, options)) : sourceFor(argument, options);
  const warnings = new Set<string>();
  const { runs, caveats } = await findAll(source, { ...options, forks: isOne || options.forks });
  for (const run of runs) {
    const trace = await loadListed(source, run);
    if (!isOne)
      for (const warning of trace?.warnings ?? [`Trace ${run.traceId} is gone, and was not counted.`])
        warnings.add(warning);
    if (trace) yield trace;
  }
  warnOfPart(source, options, isOne ? [] : caveats);
  for (const warning of warnings) warn(`warning: ${warning}`);
}

const HELP = `
--agent, --role and --prompt-version count its calls alone. A day is that of the
call, in local time: set TZ=UTC and --forks to match an invoice. A purpose is
work, coordination or retry. Replayed and cached calls count for nothing, nor do
those that failed at no charge, which show and stats report. Jaeger and Tempo
search only their recent traces unless --since is given. They have only what was
sampled, while the local store has every run.

An unknown price is never zero. The table shows ?. In CSV and JSON, usd is empty
or null, pricedUsd is the part that is known, and unpricedCalls counts the rest.
A CSV cell that would start a formula gets a leading '.`;

export function costCommand(): Command {
  return withFilters(readingCommand('cost', 'sum tokens and cost, over one run or all'))
    .argument('[trace]', 'the start of a trace id, "latest", or a file of traces (default: all runs)')
    .option(
      '--by <dimensions>',
      `any of ${DIMENSION_NAMES.join(', ')} (default: agent, or role for one agent)`,
      listOf(DIMENSION_NAMES),
    )
    .addOption(new Option('--csv', 'print CSV').conflicts('json'))
    .addHelpText('after', HELP)
    .action(async (argument: string | undefined, options: CostOptions) => {
      const { by = ['agent'] } = options;
      const ledger = new Ledger(by);
      // One agent's total says nothing. CSV and JSON keep their columns, whatever the runs hold.
      const roles = options.by || options.csv || options.json ? undefined : new Ledger(['role']);
      let runs = 0;
      for await (const trace of tracesOf(argument, options)) {
        const counted = buildRun(trace).steps.filter((step) => {
          const { actor } = step;
          return isByRole(
            { agent: actor?.agent, role: actor?.label, version: textAt(step, ATTR.promptVersion) },
            options,
          );
        });
        ledger.add(counted);
        roles?.add(counted);
        runs++;
      }
      const { groups, total } = ledger;
      if (options.csv) {
        const rows = groups.map((group) => [...group.key, ...FIGURES.map((figure) => group[figure])]);
        return print(renderCsv([[...by, ...FIGURES], ...rows]));
      }
      respond(
        options,
        () => ({ by, runs, groups: byName(by, groups), total }),
        (screen) => renderCost(roles && groups.length === 1 ? roles : ledger, runs, screen),
      );
    });
}
