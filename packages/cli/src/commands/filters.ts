// The options that choose among runs.
import type { Command } from 'commander';
import { type Filter, isServer, OUTCOMES, parseScoreTest, type TraceSource } from '../../../traces/src/internal.js';
import { warn } from './output.js';
import { listOf, parseTime, refuse } from './parse.js';

function addAttribute(text: string, earlier: Filter['attribute'] = []): Filter['attribute'] {
  const [, key = '', value = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? refuse('Write it as key=value.');
  return [...earlier, [key, value]];
}

function addScoreTest(text: string, earlier: Filter['score'] = []): Filter['score'] {
  const test = parseScoreTest(text) ?? refuse('Give a name and a comparison, in quotes: "helpful<1", "stars>=4".');
  return [...earlier, test];
}

const parseWords = (text: string): string => (text.trim() ? text : refuse('Give at least one word.'));

export function warnOfCaveats(caveats: readonly string[]): void {
  for (const caveat of caveats) warn(`warning: ${caveat}`);
}

/** For a command that sums runs up, where a part must not pass for the whole. */
export function warnOfPart({ name }: TraceSource, { since }: Filter, caveats: readonly string[]): void {
  warnOfCaveats(caveats);
  if (isServer(name) && since === undefined) {
    warn(`warning: ${name} has searched only its recent traces. Give --since to sum a known time.`);
  }
}

export function withFilters(command: Command): Command {
  return command
    .option('--outcome <outcomes>', `any of ${OUTCOMES.join(', ')}`, listOf(OUTCOMES))
    .option('--agent <name>', 'only this agent')
    .option('--role <name>', 'only this role, as "stats" names it')
    .option('--prompt-version <version>', "only this version of a role's prompt")
    .option('--model <name>', 'only runs that called this model')
    .option('--tool <name>', 'only runs that called this tool')
    .option('--tenant <name>', 'only this tenant')
    .option('--conversation <id>', 'only this conversation')
    .option('--text <words>', 'only runs in which all these words were said', parseWords)
    .option('--score <test>', 'only runs with such a score: helpful, "helpful<1" (repeatable)', addScoreTest)
    .option('--attribute <key=value>', 'only runs with this attribute (repeatable)', addAttribute)
    .option('--since <time>', 'started at or after this: 2h, 7d, 2026-03-01, "2026-03-01 14:30"', parseTime)
    .option('--until <time>', 'started before this', parseTime)
    .option('--forks', 'forks and evaluations too')
    .option('--plain', 'traces with no agent, model or tool too, such as health checks');
}
