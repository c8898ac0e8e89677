/** Marks what is instrumented already, by any copy of Spancast. */
export const INSTRUMENTED = Symbol.for('spancast.instrumented');

type Method = (...args: unknown[]) => unknown;
type Wrapper = Method & { __wrapped?: boolean; __original?: Wrapper };

/** Puts `patch` in front of a method of one object. A prototype's method is looked up at each call, as before. */
export function intercept(target: object, key: string, patch: (original: Wrapper, args: unknown[]) => unknown): void {
  if (typeof Reflect.get(target, key) !== 'function') return;
  const own = Object.getOwnPropertyDescriptor(target, key)?.value;
  const value: Method = (...args) => patch(own ?? Object.getPrototypeOf(target)[key], args);
  Object.defineProperty(target, key, { value, configurable: true, writable: true });
}

/** Has each copy that `withOptions` makes of `client` instrumented too. */
export function instrumentCopies<Client extends object>(client: Client, instrument: (copy: Client) => void): void {
  intercept(client, 'withOptions', (withOptions, args) => {
    const copy = withOptions.apply(client, args) as Client;
    instrument(copy);
    return copy;
  });
}
