type Method = (...args: unknown[]) => unknown;
export type Wrapper = Method & { __wrapped?: boolean; __original?: Wrapper };

/** Puts `patch` in front of a method of one object. A prototype's method is looked up at each call, as before. */
export function intercept(target: object, key: string, patch: (original: Wrapper, args: unknown[]) => unknown): void {
  if (typeof Reflect.get(target, key) !== 'function') return;
  const own = Object.getOwnPropertyDescriptor(target, key)?.value;
  const value: Method = (...args) => patch(own ?? Object.getPrototypeOf(target)[key], args);
  Object.defineProperty(target, key, { value, configurable: true, writable: true });
}
