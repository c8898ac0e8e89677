// Finds, among what a module exports, the member that a recorded run began with.

import { outline } from '../agents/describe.js';
import { agentName, factsOf, roleName } from '../agents/identity.js';
import { methodsOf, wrappedOf } from '../agents/metadata.js';
import { ConfigError } from '../errors/errors.js';
import type { Recording } from '../replay/format.js';
import { isPlain } from '../replay/values.js';
import { type AnyMember, isMember } from '../scope/member.js';
import { isFields } from '../values/json.js';

interface Candidate {
  /** As the module has it: `team`, or `desk.answer`. */
  readonly label: string;
  /** As a recording has it, at the start of each path. */
  readonly name: string;
  /** A class is made only once it is chosen. */
  get(): AnyMember;
}

function instanceOf(label: string, type: new () => object): object {
  if (type.length === 0) return new type();
  throw new ConfigError('INVALID_MEMBER', `The class ${label} takes arguments. Export an instance of it.`);
}

function rolesOf(label: string, value: object): Candidate[] {
  const isClass = typeof value === 'function';
  return [...methodsOf(isClass ? value.prototype : value)].flatMap(([key, { declaration, get }]) => {
    const { role } = declaration;
    if (!role) return [];
    const bound = (): AnyMember => {
      const self = isClass ? instanceOf(label, value as new () => object) : value;
      return get(self).bind(self);
    };
    return {
      label: `${label}.${key}`,
      name: `${agentName(factsOf(value), role, key)}.${roleName(role, key)}`,
      get: bound,
    };
  });
}

function candidatesIn(exports: object, prefix = '', depth = 0): Candidate[] {
  return Object.entries(exports).flatMap(([key, value]): Candidate[] => {
    const label = prefix + key;
    const { declaration, key: own = '' } = wrappedOf(value) ?? {};
    const role = declaration?.role;
    if (role) return [{ label, name: `${agentName(undefined, role, own)}.${roleName(role, own)}`, get: () => value }];
    const roles = (isFields(value) || value?.prototype) && outline(value) ? rolesOf(label, value) : [];
    if (roles.length > 0 || declaration?.tool) return roles;
    if (isMember(value)) return [{ label, name: 'name' in value ? value.name : key, get: () => value }];
    // `export default { … }`, and the exports of CommonJS.
    const isGroup = isFields(value) && isPlain(value) && key !== 'scorers' && depth < 2;
    return isGroup ? candidatesIn(value, key === 'default' ? prefix : `${label}.`, depth + 1) : [];
  });
}

/** The names of the members that the recorded run called itself. */
export const membersOf = ({ calls }: Recording): string[] => [
  ...new Set(calls.filter(({ stale }) => !stale).map(({ path }) => path.split('/')[1] ?? '')),
];

/**
 * The export that is labelled `wanted`, else the one with the recorded name, else the default export. With no calls to
 * go by, a module's only member will do too.
 */
export function findMember(exports: object, recording: Recording, wanted?: string): AnyMember {
  const all = [...new Map(candidatesIn(exports).map((one) => [one.label, one])).values()];
  const recorded = membersOf(recording);
  const labelled = (label: string | undefined): Candidate | undefined => all.find((one) => one.label === label);
  const named = recorded.length === 1 ? all.filter(({ name }) => name === recorded[0]) : [];
  // A class beside its instance is no second member, and nor is one that is exported twice.
  const made = named.filter(({ label }) => !outline(Reflect.get(exports, label.split('.')[0] as string)?.prototype));
  const distinct = made.length > 0 ? made.filter((one, index) => index === 0 || one.get() !== made[0]?.get()) : named;
  const [only] = recorded.length === 0 && all.length === 1 ? all : distinct.length === 1 ? distinct : [];
  const found =
    wanted === undefined ? (only ?? (named.length === 0 ? labelled('default') : undefined)) : labelled(wanted);
  if (found) return found.get();
  const ran = recorded.map((name) => JSON.stringify(name)).join(', then ');
  const problem =
    wanted !== undefined
      ? `The app has no member ${JSON.stringify(wanted)}.`
      : recorded.length === 0
        ? 'The case does not say which member it is for.'
        : `The recorded run called ${ran}, and the app exports ${named.length > 1 ? 'several members' : 'no one member'} of that name.`;
  const choices = (named.length > 1 && wanted === undefined ? named : all).map(({ label }) => label).join(', ');
  throw new ConfigError(
    'UNKNOWN_MEMBER',
    `${problem} Export the function that takes the run's input, and name it with --member.${choices && ` There are: ${choices}.`}`,
  );
}
