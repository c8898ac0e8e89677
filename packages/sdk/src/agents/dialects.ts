// Makes one decorator work as a standard decorator and under `experimentalDecorators`.
import { ConfigError } from '../errors/errors.js';
import { type Fn, noteMethod } from './metadata.js';
import type { Declaration } from './options.js';
import { wrap } from './wrap.js';

type AnyClass = abstract new (...args: never) => unknown;
type AnyMethod = (...args: never) => unknown;

/** A method's decorator, in both the standard dialect and that of `experimentalDecorators`. */
export interface OnMethod<Method extends AnyMethod = AnyMethod> {
  <M extends Method>(method: M, context: { readonly kind: 'method' }): M;
  <M extends Method>(
    target: object,
    key: string | symbol,
    descriptor: TypedPropertyDescriptor<M>,
  ): TypedPropertyDescriptor<M>;
}

export type OnClass = (target: AnyClass, context?: { readonly kind: 'class' }) => void;

export type OnClassOrMethod = OnClass & OnMethod;

export type DecoratedClass = AnyClass & { readonly prototype: object; readonly name: string };

export interface Placement {
  /** As it is written, for errors. */
  readonly name: string;
  readonly onMethod?: Declaration;
  readonly onClass?: (target: DecoratedClass) => void;
}

const keyText = (key: string | symbol): string => (typeof key === 'symbol' ? `[${key.description}]` : key);

function misplaced({ name, onMethod, onClass }: Placement, found: string): ConfigError {
  const places = [onClass && 'a class', onMethod && 'a method'].filter(Boolean).join(' or ');
  const hint =
    onMethod && found !== 'a class' ? ` For a function in a field, use ${name.slice(1).toLowerCase()}(…).` : '';
  return new ConfigError('INVALID_DECORATOR', `${name} goes on ${places}, not on ${found}.${hint}`);
}

function standardMethod(method: Fn, context: ClassMethodDecoratorContext, declaration: Declaration): Fn {
  const key = keyText(context.name);
  const noted = new WeakSet<object>();
  // A standard decorator cannot see its class, so the method is noted when the first instance is made.
  context.addInitializer(function (this: unknown) {
    const holder: object = context.static ? this : Object.getPrototypeOf(this);
    if (noted.has(holder)) return;
    noted.add(holder);
    noteMethod(holder, key, { declaration, get: (self) => context.access.get(self) as Fn });
  });
  return wrap(method, declaration, { key, isMethod: true });
}

/** Wraps a method in place, for a decorator on its class. */
export function decorateMethod(holder: object, key: string, declaration: Declaration): void {
  const value = wrap(Reflect.get(holder, key), declaration, { key, isMethod: true });
  const descriptor = Object.getOwnPropertyDescriptor(holder, key) ?? { writable: true, configurable: true };
  Object.defineProperty(holder, key, { ...descriptor, value });
}

export function decorator(placement: Placement): OnClassOrMethod {
  const { onMethod, onClass } = placement;

  function decorate(
    target: object,
    place?: DecoratorContext | string | symbol,
    descriptor?: PropertyDescriptor,
  ): unknown {
    if (place === undefined || (typeof place === 'object' && place.kind === 'class')) {
      if (!onClass) throw misplaced(placement, 'a class');
      return onClass(target as DecoratedClass);
    }
    const isMethod = typeof place === 'object' ? place.kind === 'method' : typeof descriptor?.value === 'function';
    if (!isMethod) throw misplaced(placement, 'a field or an accessor');
    if (!onMethod) throw misplaced(placement, 'a method');
    if (typeof place === 'object') return standardMethod(target as Fn, place as ClassMethodDecoratorContext, onMethod);
    const key = keyText(place);
    noteMethod(target, key, { declaration: onMethod, get: (self) => Reflect.get(self, place) });
    return { ...descriptor, value: wrap(descriptor?.value, onMethod, { key, isMethod: true }) };
  }

  return decorate as OnClassOrMethod;
}
