// Finds, among what a module exports, the member that a recorded run began with.

import { outline } from '../agents/describe.js';
import { agentName, factsOf, roleName } from '../agents/identity.js';
import { methodsOf, wrappedOf } from '../agents/metadata.js';
import { ConfigError } from '../errors/errors.js';
import type { Recording } from '../replay/format.js';
import { isInsideTool } from '../replay/paths.js';
import { isPlain } from '../replay/values.js';
import { type AnyMember, isMember } from '../scope/member.js';
import { isFields } from '../values/json.js';

interface Candidate {
  /** As the module has it: `team`, or `desk.answer`. */
  readonly label: string;
  /** As a recording has it, at the start of each path. */
  readonly name: string;
  /** The function, the instance or the class. */
  readonly source: unknown;
  readonly isClass?: boolean;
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
      source: value,
      isClass,
      get: bound,
    };
  });
}

function candidatesIn(exports: object, prefix = '', depth = 0): Candidate[] {
  return Object.entries(exports).flatMap(([key, value]): Candidate[] => {
    const label = prefix + key;
    const { declaration, key: own = '' } = wrappedOf(value) ?? {};
    const role = declaration?.role;
    if (role)
      return [
        { label, name: `${agentName(undefined, role, own)}.${roleName(role, own)}`, source: value, get: () => value },
      ];
    const roles = (isFields(value) || value?.prototype) && outline(value) ? rolesOf(label, value) : [];
    if (roles.length > 0 || declaration?.tool) return roles;
    if (isMember(value)) return [{ label, name: 'name' in value ? value.name : key, source: value, get: () => value }];
    // `export default { … }`, and the exports of CommonJS.
    const isGroup = isFields(value) && isPlain(value) && key !== 'scorers' && depth < 2;
    return isGroup ? candidatesIn(value, key === 'default' ? prefix : `${label}.`, depth + 1) : [];
  });
}

/** The names of the members that the recorded run called itself. */
function membersOf({ calls, history }: Recording): string[] {
  const firstIn = (path: string): string => path.split('/')[1] ?? '';
  const tools = new Set(calls.flatMap(({ kind, path }) => (kind === 'tool' ? path : [])));
  const names = [...new Set(calls.filter(({ stale }) => !stale).map(({ path }) => firstIn(path)))];
  // A tool that the run called itself is no member. Nor is the summary of `context`, which hangs from the run.
  const members = names.filter(
    (name) => !tools.has(`/${name}`) && !isInsideTool(name) && !(history?.length && name === 'summary'),
  );
  return members.length > 0 ? members : names;
}

/** Each member once. A class beside its instance is no second one. */
function distinct(candidates: readonly Candidate[]): Candidate[] {
  const made = candidates.filter(({ isClass }) => !isClass);
  return (made.length > 0 ? made : candidates).filter(
    (one, index, all) => all.findIndex(({ source, name }) => source === one.source && name === one.name) === index,
  );
}

function unknownMember(problem: string, choices: readonly Candidate[]): ConfigError {
  const listed = choices.length > 0 ? ` There are: ${choices.map(({ label }) => label).join(', ')}.` : '';
  const fix = "Export the function that takes the run's input, and name it with --member.";
  return new ConfigError('UNKNOWN_MEMBER', `${problem} ${fix}${listed}`);
}

function namesakes(all: readonly Candidate[], recorded: string): Candidate[] {
  const exact = all.filter(({ name }) => name === recorded);
  // A method that `roles` has bound has its role's name, without its agent's.
  return distinct(exact.length > 0 ? exact : all.filter(({ name }) => recorded.endsWith(`.${name}`)));
}

/**
 * The export that is labelled `wanted`, else the one with the recorded name, else the default export. With no name to
 * go by, a module's only member will do too.
 */
export function findMember(exports: object, recording: Recording, wanted?: string): AnyMember {
  const all = candidatesIn(exports);
  const labelled = all.find(({ label }) => label === (wanted ?? 'default'));
  if (wanted !== undefined) {
    if (labelled) return labelled.get();
    throw unknownMember(`The app has no member ${JSON.stringify(wanted)}.`, all);
  }
  const recorded = membersOf(recording);
  const [first, ...later] = recorded.some(Boolean) ? recorded : [];
  const fitting = first === undefined ? distinct(all) : later.length === 0 ? namesakes(all, first) : [];
  const isAmbiguous = first !== undefined && fitting.length > 1;
  const found = fitting.length === 1 ? fitting[0] : isAmbiguous ? undefined : labelled;
  if (found) return found.get();
  if (first === undefined) throw unknownMember('The recording does not say which member it is of.', fitting);
  const ran = recorded.map((name) => (name ? JSON.stringify(name) : 'a model')).join(', then ');
  const problem = `The recorded run called ${ran}, and the app exports ${isAmbiguous ? 'several members' : 'no one member'} of that name.`;
  throw unknownMember(problem, isAmbiguous ? fitting : distinct(all));
}
