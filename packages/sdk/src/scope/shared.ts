/**
 * One value for the whole process. The ESM and CommonJS builds can both be loaded, and must see the same scope,
 * configuration and budgets.
 */
export function shared<T>(name: string, create: () => T): T {
  const holder = globalThis as Record<symbol, unknown>;
  const key = Symbol.for(`spancast.1.${name}`);
  if (!(key in holder)) Object.defineProperty(holder, key, { value: create(), configurable: true });
  return holder[key] as T;
}
