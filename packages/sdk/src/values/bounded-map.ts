/** Model names may come from users, so what is remembered under them is bounded. */
const MAX_REMEMBERED = 1000;
const MAX_KEY_LENGTH = 4096;

/** Sets an entry, and past the bound forgets the one that was set longest ago. */
export function setBounded<Value>(
  map: Map<string, Value>,
  key: string,
  value: Value,
  most: number = MAX_REMEMBERED,
): Map<string, Value> {
  map.delete(key);
  if (map.size >= most) map.delete(map.keys().next().value as string);
  return map.set(key, value);
}

/** Gives what makes one key of several values. Equal values in a row give the same string, which a Map hashes once. */
export function keyMaker(): (...parts: readonly unknown[]) => string {
  let latest: readonly unknown[] = [];
  let key = '';
  return (...parts) => {
    if (parts.length === latest.length && parts.every((part, index) => part === latest[index])) return key;
    latest = parts;
    key = parts.map(String).join(' ');
    return key;
  };
}

/** `compute`, which must depend on its key alone, done once for each key that is not long. */
export function remembered<Value>(compute: (key: string) => Value): (key: string) => Value {
  const known = new Map<string, Value>();
  return (key) => {
    if (key.length > MAX_KEY_LENGTH) return compute(key);
    return known.get(key) ?? ((known.has(key) ? known : setBounded(known, key, compute(key))).get(key) as Value);
  };
}
