// Reads the numbers of a text by value, so that 3,000, 3000.0, 3k and 三千 are one.

export interface FoundNumber {
  readonly text: string;
  /** Its value, in one spelling. */
  readonly value: string;
}

const POWERS: Readonly<Record<string, number>> = {
  ...{ k: 3, thousand: 3, million: 6, billion: 9 },
  ...{ 十: 1, 百: 2, 千: 3, 万: 4, 萬: 4, 百万: 6, 千万: 7, 亿: 8, 億: 8 },
};
const HAN_DIGITS = '〇一二三四五六七八九';
const HAN_RUN = '[〇零一二两兩三四五六七八九十百千万萬亿億]';
const ENGLISH = (
  'zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen ' +
  'eighteen nineteen twenty'
).split(' ');

// Digits that follow a letter belong to a name, as in A7. Han numerals count only as an amount, with a digit before
// a unit: alone they are too often part of a word, as in 一起 and 千万别.
const NUMBER = new RegExp(
  '((?<![^\\s(:=])[-−])?(?<![a-z\\d]|\\d\\.)(\\d{1,3}(?:,\\d{3})+(?!\\d)|\\d+)((?:\\.\\d+)*)' +
    '(k\\b| ?(?:thousand|million|billion)\\b|百万|千万|[百千万萬亿億])?' +
    `|[一二两兩三四五六七八九][十百千万萬亿億]${HAN_RUN}*`,
  'gi',
);

function hanValue(run: string): number {
  let total = 0;
  let section = 0;
  let digit = 0;
  let lastPower = 0;
  for (const char of run) {
    const power = POWERS[char];
    if (power === undefined) {
      digit = digit * 10 + Math.max(0, HAN_DIGITS.indexOf(char.replace(/[两兩]/, '二')));
      if (digit === 0) lastPower = 0;
      continue;
    }
    if (power < 4) section += (digit || 1) * 10 ** power;
    else [total, section] = [total + (section + digit) * 10 ** power, 0];
    [digit, lastPower] = [0, power];
  }
  // In speech the last unit is left out: 三千五 is 3,500.
  return total + section + digit * 10 ** Math.max(0, lastPower - 1);
}

function arabicValue(whole: string, fraction: string, unit: string | undefined): string {
  const digits = whole.replaceAll(',', '').replace(/^0+(?=\d)/, '');
  // A version has no value, and a long id would lose digits.
  if (fraction.lastIndexOf('.') > 0 || digits.length > 15) return digits + fraction;
  return String(Number(`${digits}${fraction}e${POWERS[unit?.trim().toLowerCase() ?? ''] ?? 0}`));
}

/** The numbers of `text`, and the text without them. */
export function numbersIn(text: string): { readonly numbers: readonly FoundNumber[]; readonly rest: string } {
  const numbers: FoundNumber[] = [];
  const rest = text.replace(
    NUMBER,
    (match, minus: string | undefined, whole: string | undefined, fraction: string, unit: string | undefined) => {
      numbers.push({
        text: match,
        value: whole ? (minus ? '-' : '') + arabicValue(whole, fraction, unit) : String(hanValue(match)),
      });
      return ' ';
    },
  );
  return { numbers, rest };
}

/** The values of what may be numbers in words: enough to find a goal's number in an output. */
export function spelledNumbersIn(text: string): string[] {
  const han = text.match(new RegExp(`${HAN_RUN}+`, 'g'))?.map(hanValue) ?? [];
  const english = text.toLowerCase().match(new RegExp(`\\b(?:${ENGLISH.join('|')})\\b`, 'g')) ?? [];
  return [...han, ...english.map((word) => ENGLISH.indexOf(word))].map(String);
}
