import { type Command, Option } from 'commander';
import { SpancastError } from '../../../sdk/src/internal.js';
import type { Trace } from '../../../traces/src/internal.js';
import {
  buildRun,
  DIMENSION_NAMES,
  type Dimension,
  type Filter,
  isServer,
  Ledger,
  matches,
} from '../../../traces/src/internal.js';
import { renderCost } from '../terminal/cost.js';
import { renderCsv } from '../terminal/csv.js';
import { withFilters } from './filters.js';
import { print, respond, warn } from './output.js';
import { listOf } from './parse.js';
import { loadTrace, namesSource, openSource, readingCommand, type SourceOptions } from './source.js';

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

/** One trace, or all that match, one at a time. */
async function* tracesOf(argument: string | undefined, options: CostOptions): AsyncGenerator<Trace> {
  if (argument !== undefined && !namesSource(argument)) return yield await loadTrace(argument, options);
  const source = openSource({ ...options, from: argument ?? options.from });
  const warnings = new Set<string>();
  const runs = await source.list({ all: true, since: options.since });
  if (isServer(source.name) && options.since === undefined) {
    warnings.add(`${source.name} has searched only its recent traces. Give --since to sum a known time.`);
  }
  for (const { traceId } of runs.filter((run) => matches(run, options))) {
    try {
      const trace = await source.load(traceId);
      for (const warning of trace.warnings) warnings.add(warning);
      yield trace;
    } catch (error) {
      // A running application may prune its store meanwhile.
      if (!(error instanceof SpancastError && error.code === 'TRACE_NOT_FOUND')) throw error;
      warnings.add(`Trace ${traceId} is gone, and was not counted.`);
    }
  }
  for (const warning of warnings) warn(`warning: ${warning}`);
}

const HELP = `
--agent counts that agent's calls alone. A day is that of the call, in local
time: set TZ=UTC to match an invoice. A purpose is work, coordination or retry.
Replayed, cached and refused calls count for nothing. Jaeger and Tempo search
only their recent traces unless --since is given.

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
      const { by = ['agent'], agent } = options;
      const ledger = new Ledger(by);
      // One agent's total says nothing. CSV and JSON keep their columns, whatever the runs hold.
      const roles = options.by || options.csv || options.json ? undefined : new Ledger(['role']);
      let runs = 0;
      for await (const trace of tracesOf(argument, options)) {
        const { summary, steps } = buildRun(trace);
        if (!matches(summary, options)) continue;
        const counted = steps.filter((step) => agent === undefined || step.actor?.agent === agent);
        ledger.add(counted);
        roles?.add(counted);
        runs++;
      }
      const { groups, total } = ledger;
      if (options.csv) {
        const rows = groups.map((group) => [...group.key, ...FIGURES.map((figure) => group[figure])]);
        return print(renderCsv([[...by, ...FIGURES], ...rows]));
      }
      const named = groups.map(({ key, ...spending }) => ({
        ...Object.fromEntries(by.map((dimension, index) => [dimension, key[index]])),
        ...spending,
      }));
      respond(
        options,
        () => ({ by, runs, groups: named, total }),
        (screen) => renderCost(roles && groups.length === 1 ? roles : ledger, runs, screen),
      );
    });
}
