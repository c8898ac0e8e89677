import type { Command } from 'commander';
import { exchangeOf, outline, type Run } from '../../../traces/src/internal.js';
import { renderLog } from '../terminal/log.js';
import { renderScores } from '../terminal/scores.js';
import { renderTree } from '../terminal/tree.js';
import { respond } from './output.js';
import { parseCount } from './parse.js';
import { loadRun, readingCommand, type SourceOptions, TRACE_ARGUMENT } from './source.js';

interface ShowOptions extends SourceOptions {
  log?: boolean;
  full?: boolean;
  depth?: number;
}

function toJson({ summary, steps, scores, warnings }: Run, { log }: ShowOptions): unknown {
  return {
    ...summary,
    evaluations: scores,
    warnings,
    steps: steps.map((step) => ({
      spanId: step.id,
      parentId: step.parent?.id,
      depth: step.depth,
      kind: step.kind,
      name: step.span.name,
      agent: step.actor?.agent,
      role: step.actor?.role,
      status: step.status,
      error: step.span.status.message,
      startMs: step.span.startMs,
      durationMs: step.durationMs,
      ...step.totals,
      attributes: step.span.attributes,
      events: step.span.events,
      ...(log && { log: exchangeOf(step) }),
    })),
  };
}

const HELP = `
Tokens and cost include the steps below. A message and the agent that it started
are one row, and an error is spelled out only where it began. Spans that are
missing show as unfinished. Those of other SDKs show as agents, model calls and
tools where they follow the GenAI conventions, and otherwise by name. The log
cuts a text at 2,000 characters.`;

export function showCommand(): Command {
  return readingCommand('show', 'show a run as a tree, or as a log with prompts and replies')
    .argument(...TRACE_ARGUMENT)
    .option('--log', 'the decision log: each step in order, with its prompts, replies and verdicts')
    .option('--full', 'do not shorten any text')
    .option('--depth <levels>', 'show only this many levels of the tree', parseCount)
    .addHelpText('after', HELP)
    .action(async (trace: string | undefined, options: ShowOptions) => {
      const run = await loadRun(trace, options);
      const { log, full = false, depth = Number.POSITIVE_INFINITY } = options;
      respond(
        options,
        () => toJson(run, options),
        (screen) => {
          const rows = outline(run).filter((row) => row.depth < depth);
          const steps = log ? renderLog(run, screen, full) : renderTree(run, rows, screen, full);
          return steps.concat(renderScores(run, screen, full));
        },
      );
    });
}
