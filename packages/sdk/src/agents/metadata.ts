// Where declarations are kept: with reflect-metadata, on functions and classes.
import 'reflect-metadata';
import type { RetryOptions } from '../scope/scope.js';
import type { OpenSpan } from '../telemetry/span.js';
import type { AgentOptions, Declaration } from './options.js';

export type Fn = (this: unknown, ...args: unknown[]) => unknown;

/** What Spancast knows of one of its wrappers. */
export interface Wrapped {
  readonly wrapper: Fn;
  readonly original: Fn;
  /** The method's key, or the plain function's name. */
  readonly key: string;
  readonly isMethod: boolean;
  readonly declaration: Declaration;
  /** The call of a method that is no role, in a span that is already open. */
  readonly callIn: (span: OpenSpan | undefined, self: unknown, args: unknown[]) => unknown;
}

export interface ClassDeclaration {
  readonly agent?: AgentOptions;
  readonly retry?: RetryOptions;
}

/** A decorated method, noted by name, so that it is found even under another library's wrapper. */
export interface Method {
  readonly declaration: Declaration;
  /** Reads the method off an instance. A private method can be reached in no other way. */
  readonly get: (self: object) => Fn;
}

// Strings, not symbols: both builds of the package must find them.
const WRAPPED = 'spancast:wrapped';
const CLASS = 'spancast:class';
const METHODS = 'spancast:methods';

/** Undefined unless `fn` is itself a wrapper: another library's wrapper may have copied the metadata. */
export function wrappedOf(fn: unknown): Wrapped | undefined {
  const wrapped: Wrapped | undefined = typeof fn === 'function' ? Reflect.getOwnMetadata(WRAPPED, fn) : undefined;
  return wrapped?.wrapper === fn ? wrapped : undefined;
}

/** Makes `wrapped.wrapper` stand for `fn`. Without its metadata, a NestJS route is lost and a guard lets all in. */
export function takeOver(fn: Fn, wrapped: Wrapped): void {
  const { wrapper } = wrapped;
  for (const key of Reflect.getOwnMetadataKeys(fn))
    Reflect.defineMetadata(key, Reflect.getOwnMetadata(key, fn), wrapper);
  Reflect.defineMetadata(WRAPPED, wrapped, wrapper);
  if (fn.prototype) wrapper.prototype = fn.prototype;
  Object.setPrototypeOf(wrapper, Object.getPrototypeOf(fn));
  for (const key of Reflect.ownKeys(fn)) {
    const property = Object.getOwnPropertyDescriptor(fn, key);
    if (property && !['prototype', 'arguments', 'caller'].includes(key as string))
      Object.defineProperty(wrapper, key, property);
  }
}

export function declareClass(target: object, declaration: ClassDeclaration): void {
  Reflect.defineMetadata(CLASS, { ...Reflect.getOwnMetadata(CLASS, target), ...declaration }, target);
}

/** `holder` is a prototype or, for a static method, a class. */
export function noteMethod(holder: object, key: string, { declaration, get }: Method): void {
  const methods: Map<string, Method> = Reflect.getOwnMetadata(METHODS, holder) ?? new Map();
  methods.set(key, { declaration: { ...methods.get(key)?.declaration, ...declaration }, get });
  Reflect.defineMetadata(METHODS, methods, holder);
}

/** `start` and its prototypes, the most basic first, without the built-in ones. */
export function lineage(start: object | null): object[] {
  const chain: object[] = [];
  for (let link = start; link && Object.getPrototypeOf(link); link = Object.getPrototypeOf(link)) {
    if (link !== Function.prototype) chain.unshift(link);
  }
  return chain;
}

/** The methods that `holder` itself defines. Getters are not called. */
export function ownMethods(holder: object): [key: string, fn: Fn][] {
  return Object.entries(Object.getOwnPropertyDescriptors(holder))
    .filter(([key, { value }]) => key !== 'constructor' && typeof value === 'function')
    .map(([key, { value }]) => [key, value]);
}

/** What a class and its bases declare. A subclass's values win, but a name is not handed down past an `@Agent`. */
export function classDeclarationOf(target: object): ClassDeclaration {
  return lineage(target).reduce<ClassDeclaration>((base, link) => {
    const own: ClassDeclaration = Reflect.getOwnMetadata(CLASS, link) ?? {};
    return {
      agent: own.agent ? { ...base.agent, name: undefined, ...own.agent } : base.agent,
      retry: own.retry ?? base.retry,
    };
  }, {});
}

/** The decorated methods of `holder` and its prototypes. An override with no decorator keeps its base's declaration. */
export function methodsOf(holder: object): Map<string, Method> {
  const methods = new Map<string, Method>();
  const add = (key: string, { declaration, get }: Method): void => {
    methods.set(key, { declaration: { ...methods.get(key)?.declaration, ...declaration }, get });
  };
  for (const link of lineage(holder)) {
    for (const [key, fn] of ownMethods(link)) {
      const wrapped: Wrapped | undefined = Reflect.getOwnMetadata(WRAPPED, fn);
      if (wrapped) add(key, { declaration: wrapped.declaration, get: (self) => Reflect.get(self, key) });
    }
    const noted: Map<string, Method> | undefined = Reflect.getOwnMetadata(METHODS, link);
    for (const [key, method] of noted ?? []) add(key, method);
  }
  return methods;
}
