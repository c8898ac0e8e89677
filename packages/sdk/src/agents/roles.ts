import { ConfigError } from '../errors/errors.js';
import { agentName, factsOf, roleName } from './identity.js';
import { type Fn, lineage, methodsOf, ownMethods } from './metadata.js';
import { BOUND_TOOL, toolFrom } from './tools.js';

export type Roles<Instance> = {
  readonly [Key in keyof Instance as Instance[Key] extends (...args: never) => unknown ? Key : never]: Instance[Key] & {
    readonly description?: string;
  };
};

/** The methods of `instance`, bound, with their names and descriptions: ready to be members of a topology. */
export function roles<Instance extends object>(instance: Instance): Roles<Instance> {
  if (Object(instance) !== instance) {
    throw new ConfigError('INVALID_OPTION', `roles() takes an instance, as in roles(new Desk()), but got ${instance}.`);
  }
  const declared = methodsOf(instance);
  if (typeof instance === 'function' && declared.size === 0) {
    throw new ConfigError(
      'INVALID_OPTION',
      `roles() takes an instance, not a class: roles(new ${Reflect.get(instance, 'name')}()).`,
    );
  }
  const owner = factsOf(instance);
  const own = lineage(instance).flatMap((holder) => ownMethods(holder).map(([key]) => key));
  // A decorator that binds turns a method into a getter.
  const keys = new Set([...own, ...declared.keys()]);
  const entries = [...keys].flatMap((key) => {
    const method: unknown = Reflect.get(instance, key);
    if (typeof method !== 'function') return [];
    const { role, tool } = declared.get(key)?.declaration ?? {};
    const name = key === 'run' ? agentName(owner, role, key) : role ? roleName(role, key) : key;
    const bound = Object.defineProperties(method.bind(instance), {
      name: { value: name },
      description: { value: role?.description ?? tool?.description ?? owner?.agent?.description },
      ...(tool && { [BOUND_TOOL]: { value: toolFrom(tool, key, method as Fn, instance) } }),
    });
    return [[key, bound]];
  });
  return Object.fromEntries(entries);
}
