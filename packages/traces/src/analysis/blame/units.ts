// A number that comes back in another unit was converted, and neither changed nor lost.
import { numbersIn } from '../../../../sdk/src/internal.js';

/** For each dimension, its units. For each unit, the ways to write it. Words that are not spaced may run on. */
const DIMENSIONS = [
  'mm|millimet.*|毫米 cm|centimet.*|厘米|センチ m|met(?:er|re)s?|米|メートル km|kilomet.*|公里|千米|キロ inch.*|英寸 ft|f(?:oo|ee)t|英尺 yds?|yards? mi|miles?|英里|マイル',
  'mg|milligram.* g|gram.*|克|グラム kgs?|kilos?|kilogram.*|公斤|千克|キロ 斤 oz|ounces? lbs?|pounds?|磅|ポンド t|tons?|tonnes?|吨 stones?',
  'ml|millilit.*|毫升 l|lit(?:er|re)s?|升 cups? tbsp|tablespoons? tsp|teaspoons? oz|ounces? pints? gal|gallons? g|grams?',
  'c|celsius|℃|摄氏 f|fahrenheit|℉|华氏 kelvin',
  'ms|milliseconds? s|secs?|seconds?|秒 mins?|minutes?|分 h|hrs?|hours?|小时|時間 days?|天|日 weeks?|周|週 months?|个月 years?|年',
  'mph km/h|kph|kmh m/s knots?',
  'm2|sqm|square|sq|平方米 ft2|sqft acres? ha|hectares?',
  'bytes? kb|kilobytes? mb|megabytes? gb|gigabytes? tb|terabytes?',
  '\\$|usd|dollars?|美元|ドル €|eur|euros?|欧元|ユーロ £|gbp|pounds? ¥|jpy|yen|円|日元 cny|rmb|yuan|元 chf|francs? cad aud ₹|inr|rupees? nok|sek|dkk|kron(?:er|or) pesos? cents?',
].map((units) => units.split(' ').map((ways) => new RegExp(`^(?:${ways})(?:$|(?<=\\P{ASCII}))`, 'iu')));

/** A number with the symbol or the word on either side of it. */
const QUANTITY =
  /(\p{Sc}|\b[A-Z]{3}(?= ?\d))? ?(\d[\d,]*(?:\.\d+)?k?(?![a-z]{2}\d))[ -]?(?:°|degrees? |square |sq\.? ?)?(\p{Sc}|[\p{L}/]{1,12}2?)?/gu;

/** In data the unit ends the key, as in `"weightKg": 2.5`. */
const KEYED = /(\p{Lu}?\p{Ll}{1,12}|\p{Lu}{1,3})":\s?"?([\d.]+)/gu;

interface Quantity {
  readonly number: string;
  /** For each dimension, the place of its unit there, or -1. */
  readonly units: readonly number[];
}

const keyOf = (number: string): string | undefined => numbersIn(number).numbers[0]?.value;

function quantitiesIn(text: string): Quantity[] {
  return Array.from(
    text.normalize('NFKC').replace(KEYED, ' $2 $1 ').matchAll(QUANTITY),
    ([, before, number = '', after]) => ({
      number: keyOf(number) ?? '',
      units: DIMENSIONS.map((units) => units.findIndex((unit) => unit.test(before ?? '') || unit.test(after ?? ''))),
    }),
  );
}

/** The hours of `source` that `output` has on the other clock: 14:30 and 2:30 pm. */
function otherClock(source: string, output: string): string[] {
  const hoursIn = (text: string): number[] => (text.match(/\b\d\d?(?=:\d\d| ?[ap]\.?m\b)/gi) ?? []).map(Number);
  const written = new Set(hoursIn(output).map((hour) => hour % 12));
  return hoursIn(source).flatMap((hour) => (written.has(hour % 12) ? [String(hour)] : []));
}

/** Those of `numbers` that `output` has in another unit than `source`, on the other clock, or with a comma as the decimal mark. */
export function convertedNumbers(numbers: readonly string[], source: string, output: string): string[] {
  if (numbers.length === 0) return [];
  const before = quantitiesIn(source);
  const known = new Set(before.map((quantity) => JSON.stringify(quantity)));
  const after = quantitiesIn(output).filter((quantity) => !known.has(JSON.stringify(quantity)));
  const isConverted = ({ units }: Quantity): boolean =>
    after.some((other) => units.some((unit, kind) => unit >= 0 && ![-1, unit].includes(other.units[kind] ?? -1)));
  const swapped = output.replace(/(?<=\d)[.,](?=\d)/g, (mark) => (mark === '.' ? ',' : '.'));
  const continental = new Set(numbersIn(swapped).numbers.map(({ value }) => value));
  const kept = new Set([
    ...continental,
    ...otherClock(source, output),
    ...before.filter(isConverted).map(({ number }) => number),
  ]);
  return numbers.filter((number) => kept.has(keyOf(number) ?? ''));
}
