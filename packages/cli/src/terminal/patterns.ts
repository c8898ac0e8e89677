import { oneLine } from '../../../sdk/src/internal.js';
import { count, type Pattern, type Patterns, percent, plural } from '../../../traces/src/internal.js';
import type { Screen } from './screen.js';
import { paragraph } from './why.js';

const ALIKE_SHOWN = 4;

const share = (part: number, all: number): string => `${count(part)} of ${count(all)} (${percent(part / all)})`;

function renderPattern(pattern: Pattern, index: number, all: Patterns, screen: Screen): string[] {
  const { text, bad, good, isSure, alike, traceId } = pattern;
  const figures = `Bad runs: ${share(bad, all.bad)}. Good runs: ${share(good, all.good)}.`;
  const others = alike.slice(0, ALIKE_SHOWN).map((trait) => trait.text);
  return [
    `${index + 1}. ${screen.paint('accent', oneLine(text))}`,
    ...paragraph('   ', isSure ? figures : `${figures} With so few runs, this may be chance.`, screen),
    ...(others.length > 0 ? paragraph('   In just the same runs: ', `${others.join('; ')}.`, screen) : []),
    `   See: spancast why ${traceId.slice(0, 8)}`,
    '',
  ];
}

function absence({ bad, good }: Patterns): string {
  if (bad === 0) return 'No run is bad. To mark a wrong answer, give it a low score: spancast score <trace> helpful 0';
  if (good === 0) return 'There is no good run to hold them against.';
  return 'Nothing sets the bad runs apart: no version, model, tool, route, tenant or attribute.';
}

export function renderPatterns(all: Patterns, screen: Screen): string[] {
  const { bad, good, patterns } = all;
  return [
    screen.paint('strong', `${plural(bad, 'bad run')} and ${plural(good, 'good run')}`),
    '',
    ...patterns.flatMap((pattern, index) => renderPattern(pattern, index, all, screen)).slice(0, -1),
    ...(patterns.length === 0 ? [absence(all)] : []),
  ];
}
