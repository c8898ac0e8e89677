// Checks members when a topology is built, and reads their names.

import { unboundMethod } from '../agents/call-role.js';
import { outline } from '../agents/describe.js';
import { wrappedOf } from '../agents/metadata.js';
import { ConfigError } from '../errors/errors.js';
import { type AnyMember, isMember, type Members } from '../scope/member.js';
import { counted } from '../values/amounts.js';

export interface MemberInfo {
  /** Undefined for a function that has no name. */
  readonly name: string | undefined;
  readonly description: string | undefined;
}

/** Gives a member's name and description, and refuses what is no member. `owner` says where it stands. */
export function memberInfo(member: AnyMember, owner: string): MemberInfo {
  if (!isMember(member)) {
    const agent = outline(member);
    const hint = agent?.roles[0] ? `, such as roles(instance).${agent.roles[0].method}` : '';
    const found = member === undefined || member === null ? String(member) : `a value of type ${typeof member}`;
    throw new ConfigError('INVALID_MEMBER', `${owner} is ${found}. Give a function or an object with run()${hint}.`);
  }
  const fn = typeof member === 'function' ? member : member.run;
  const wrapped = wrappedOf(fn);
  const hasThis = typeof member !== 'function' && member.constructor !== Object;
  if (wrapped?.isMethod && !hasThis) throw unboundMethod(wrapped.key);
  if (typeof member === 'function' && !wrapped && /^class\b/.test(Function.prototype.toString.call(member))) {
    throw new ConfigError(
      'INVALID_MEMBER',
      `${owner} is the class ${member.name}. Give an instance: new ${member.name}().`,
    );
  }
  const own = member as { readonly name?: unknown; readonly description?: unknown };
  const declared = hasThis ? outline(member) : wrapped?.declaration.role;
  const ownName = typeof own.name === 'string' ? own.name.replace(/^bound /, '') : undefined;
  return {
    name: declared?.name ?? (ownName || (hasThis ? member.constructor?.name : undefined)),
    description: declared?.description ?? (typeof own.description === 'string' ? own.description : undefined),
  };
}

/** The members of a record, in declared order and named by their keys. Refuses fewer than `min`. */
export function memberList(
  members: Members,
  owner: string,
  min = 1,
): { readonly name: string; readonly description: string | undefined; readonly member: AnyMember }[] {
  const entries =
    typeof members === 'object' && members !== null && !Array.isArray(members) ? Object.entries(members) : [];
  if (entries.length < min) {
    throw new ConfigError(
      'EMPTY_TOPOLOGY',
      `${owner} needs at least ${counted(min, 'member')}, by name, such as { writer: draft, editor: polish }.`,
    );
  }
  return entries.map(([name, member]) => ({
    name,
    member,
    description: memberInfo(member, `${owner}: "${name}"`).description,
  }));
}
