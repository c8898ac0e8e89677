// A Bloom filter of the pairs and triples of characters in a text. It rules most texts out, and holds no copy of one.

const BITS_EACH = 8;
const PROBES = [0x9e3779b1, 0x85ebca6b, 0xc2b2ae35];

function addGrams(grams: Set<number>, word: string): Set<number> {
  for (let at = 1; at < word.length; at++) {
    const pair = Math.imul(word.charCodeAt(at - 1), 65_599) + word.charCodeAt(at);
    grams.add(pair & 0x3fffffff);
    if (at > 1) grams.add((Math.imul(pair, 65_599) + word.charCodeAt(at - 2)) & 0x3fffffff);
  }
  return grams;
}

function placeOf(gram: number, probe: number, sieve: Buffer): number {
  const mixed = Math.imul(gram, probe);
  return (Math.imul(mixed ^ (mixed >>> 15), probe) >>> 1) % (sieve.length * 8);
}

export function sieveOf(text: string): Buffer {
  const grams = [...new Set(text.split(/\s+/))].reduce(addGrams, new Set());
  const sieve = Buffer.alloc(Math.ceil(((grams.size + 1) * BITS_EACH) / 8));
  for (const gram of grams) {
    for (const probe of PROBES) {
      const place = placeOf(gram, probe, sieve);
      sieve[place >> 3] = (sieve[place >> 3] as number) | (1 << (place & 7));
    }
  }
  return sieve;
}

/** Tells whether the text of a sieve may have `word`. */
export function testFor(word: string): (sieve: Buffer) => boolean {
  const grams = [...addGrams(new Set(), word)];
  const isSet = (sieve: Buffer, place: number): boolean => (((sieve[place >> 3] as number) >> (place & 7)) & 1) === 1;
  return (sieve) => grams.every((gram) => PROBES.every((probe) => isSet(sieve, placeOf(gram, probe, sieve))));
}
