// The options that choose among runs.
import { type Command, InvalidArgumentError } from 'commander';
import type { Filter } from '../../../traces/src/internal.js';
import { listOf, parseTime } from './parse.js';

const OUTCOMES = ['ok', 'degraded', 'failed', 'cancelled', 'unfinished'];

function addAttribute(text: string, earlier: Filter['attribute'] = []): Filter['attribute'] {
  const [, key, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (key === undefined || value === undefined) throw new InvalidArgumentError('Write it as key=value.');
  return [...earlier, [key, value]];
}

export function withFilters(command: Command): Command {
  return command
    .option('--outcome <outcomes>', `any of ${OUTCOMES.join(', ')}`, listOf(OUTCOMES))
    .option('--agent <name>', 'only this agent')
    .option('--tenant <name>', 'only this tenant')
    .option('--attribute <key=value>', 'only runs with this attribute (repeatable)', addAttribute)
    .option('--since <time>', 'started at or after this: 2h, 7d, 2026-03-01, "2026-03-01 14:30"', parseTime)
    .option('--until <time>', 'started before this', parseTime);
}
