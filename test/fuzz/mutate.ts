// Damages a valid sample, as JSON where it is that, and else as text.
import { seeded } from '../../bench/random.js';

/** Deeper than a recursive function can go. */
const DEPTH = 12_000;
const HOLE = '@@hole@@';

export class Dice {
  readonly #next: () => number;

  /** `size` is the length of a long run. */
  constructor(
    seed: number,
    readonly size: number,
  ) {
    this.#next = seeded(seed);
  }

  below(limit: number): number {
    return Math.floor(this.#next() * limit);
  }

  pick<T>(list: readonly T[]): T {
    return list[this.below(list.length)] as T;
  }

  /** `whole` cut at a few places. */
  split<T extends string | Buffer>(whole: T): T[] {
    const cuts = Array.from({ length: 1 + this.below(12) }, () => this.below(whole.length)).sort((a, b) => a - b);
    return [0, ...cuts].map((from, index) => whole.slice(from, cuts[index]) as T);
  }
}

const VALUES = [
  ...['null', 'true', '0', '-1', '0.5', '1e999', '-1e999', '1e300', '9007199254740993', '4294967296'],
  ...[
    '""',
    '"x"',
    '"1e999"',
    `"${'9'.repeat(30)}"`,
    '"\\ud800"',
    '"\\u0000"',
    '"__proto__"',
    '"constructor"',
    '"toString"',
  ],
  ...['[]', '[null]', '[[]]', '[{}]', '["x"]', '{}', '{"toString":1}', '[{"toString":1}]', '{"length":1e9}'],
  ...['{"__proto__":{"polluted":true}}', '{"constructor":{"prototype":{"polluted":true}}}', '{"$":"Map","v":1}'],
];
const KEYS = ['__proto__', 'constructor', 'toString', 'toJSON', 'then', 'length', '', '$'];
const PIECES = [
  ...' \t\n\r"\'\\,:;{}[]()<>`*#/.-@=_a1é😀\0\ud800\ufeff',
  ...[
    'a ',
    '1.',
    '1,',
    'a.',
    'a@',
    'Aa',
    '\r\n',
    '\\"',
    '""',
    '```',
    '/*',
    '{"a":',
    '["',
    '<think>',
    '</think>',
    '\n</think>',
  ],
  ...['<tool_call>', 'data:', '\n\n', '{"data":', '{\n', 'sk-', 'Bearer ', 'http://a:'],
];
const NESTS = [
  ['[', ']'],
  ['{"a":', '}'],
  ['{"arrayValue":{"values":[', ']}}'],
  ['{"type":"Error","message":"","cause":', '}'],
] as const;

function run(dice: Dice): string {
  const piece = dice.pick(PIECES);
  return piece.repeat(dice.size / piece.length);
}

function nested(dice: Dice): string {
  const [open, close] = dice.pick(NESTS);
  const depth = dice.pick([60, 110, 240, 480, 900, DEPTH, DEPTH]);
  return `${open.repeat(depth)}1${close.repeat(depth)}`;
}

/** Any JSON value. */
export function generated(dice: Dice, depth = 0): unknown {
  const some = (): unknown[] => Array.from({ length: dice.below(4) }, () => generated(dice, depth + 1));
  const text = (): string => Array.from({ length: dice.below(4) }, () => dice.pick(PIECES)).join('');
  const kind = dice.below(depth > 3 ? 3 : 5);
  if (kind < 3) return [text(), dice.pick([null, true, false]), dice.pick([0, -1, 0.5, 1e21, 1e-7])][kind];
  return kind === 3 ? some() : Object.fromEntries(some().map((item) => [dice.pick([text(), ...KEYS]), item]));
}

function asText(text: string, dice: Dice): string {
  const at = dice.below(text.length + 1);
  const [before, after] = [text.slice(0, at), text.slice(at)];
  return dice.pick([
    () => before,
    () => before + after.slice(1 + dice.below(20)),
    () => before + dice.pick(PIECES) + after,
    () => before + text.slice(dice.below(text.length)),
    () => before + run(dice) + after,
    () => run(dice) + text,
    () => text + run(dice),
    () => before + nested(dice) + after,
  ])();
}

type Place = [holder: Record<string, unknown>, key: string];

function placesIn(holder: unknown, depth = 0): Place[] {
  if (typeof holder !== 'object' || holder === null || depth > 20) return [];
  const own = Object.entries(holder).slice(0, 100);
  return own.flatMap(([key, value]): Place[] => [[holder as Place[0], key], ...placesIn(value, depth + 1)]);
}

/** It throws where `text` is no JSON. */
function asJson(text: string, dice: Dice): string {
  const root = { value: JSON.parse(text) };
  const places = placesIn(root);
  // By name first, so that a rare field is hit as often as a common one.
  const name = dice.pick([...new Set(places.map(([, key]) => key))]);
  const [holder, key] = dice.pick(places.filter(([, other]) => other === name));
  const [value, [other, otherKey]] = [holder[key], dice.pick(places)];
  const own = JSON.stringify(value);
  const inside = (): string => JSON.stringify(typeof value === 'string' ? mutate(value, dice) : run(dice));
  const json = dice.pick([
    ...[1, 2, 3].map(() => () => dice.pick(VALUES)),
    inside,
    inside,
    () => undefined,
    () => nested(dice),
    () => JSON.stringify(generated(dice)),
    () => JSON.stringify(other[otherKey]),
    () => (own.startsWith('{"') ? `{"${dice.pick(KEYS)}":${dice.pick(VALUES)},${own.slice(1)}` : `[${own}]`),
    () => (/^\[./.test(own) ? `[${`${own.slice(1, -1)},`.repeat(dice.size / own.length)}${own.slice(1)}` : own),
  ])();
  holder[key] = json && HOLE;
  return (JSON.stringify(root.value) ?? '').replace(`"${HOLE}"`, () => json as string);
}

/** One line of many, such as an event of a stream. */
function asLines(text: string, dice: Dice): string {
  const lines = text.split(/(?<=\n\n|\n(?!\n))/);
  const at = dice.below(lines.length);
  const line = lines[at] as string;
  const change = (): string => line.replace(/\{.*\}/, (json) => asJson(json, dice));
  lines[at] = dice.pick([
    ...[change, change, change, change],
    () => '',
    () => dice.pick(lines),
    () => line.repeat(2 + dice.size / line.length),
  ])();
  return lines.join('');
}

export function mutate(text: string, dice: Dice): string {
  for (const change of dice.below(5) > 0 ? [asJson, asLines] : []) {
    try {
      if (change === asJson || text.includes('\n')) return change(text, dice);
    } catch {
      // It is not of that form.
    }
  }
  return asText(text, dice);
}
