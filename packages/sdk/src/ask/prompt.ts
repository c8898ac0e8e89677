import { ConfigError } from '../errors/errors.js';
import { memory } from '../model/feature.js';
import { joined, type Worded, withWording } from '../model/wording.js';
import { type Earlier, frame } from '../prompts/briefing.js';
import type { Scope } from '../scope/scope.js';
import { type Attachment, isAttachment, mayName, nameOf } from '../values/attachments.js';
import type { Message, Part, TextPart } from '../values/message.js';
import { attachmentsIn, toParts, toText } from '../values/text.js';

/** A string, JSON data of at most 200 levels, content parts, or a list of chat messages. Data may hold attachments. */
export type Prompt = string | number | boolean | object | readonly Message[];

const ROLES: readonly unknown[] = ['system', 'developer', 'user', 'assistant', 'tool'];

function isMessageList(prompt: unknown): prompt is readonly Message[] {
  return (
    Array.isArray(prompt) &&
    prompt.length > 0 &&
    prompt.every((item) => ROLES.includes(item?.role) && ('content' in item || 'tool_calls' in item))
  );
}

export function checkPrompt(prompt: unknown): void {
  if (prompt !== undefined && prompt !== null && typeof prompt !== 'function') return;
  throw new ConfigError(
    'INVALID_PROMPT',
    `ask() was given ${typeof prompt === 'function' ? 'a function' : prompt} as its prompt. ` +
      'Give a string, JSON data or a list of chat messages.',
  );
}

// It would be written as `{}`, and the model would answer without the data.
function refusePromise(item: unknown): void {
  if (typeof (item as PromiseLike<unknown> | undefined)?.then !== 'function') return;
  throw new ConfigError('INVALID_PROMPT', 'The prompt of ask() is or holds a promise. Await it first.');
}

/**
 * The attachments that go with a briefing: those of the role's input and of the team's results that `text` names and,
 * for a member that has a task, those of the team's input which `server` has been sent.
 */
function attachedTo(text: string, { role, brief, inputs, goal }: Scope, server: string): Map<string, Attachment> {
  const shared =
    brief?.task === undefined || goal === false ? [] : inputs.filter(({ sentTo }) => sentTo.includes(server));
  const attached = new Map(shared.flatMap(({ value }) => [...attachmentsIn(value)]));
  if (!mayName(text)) return attached;
  for (const [name, part] of attachmentsIn([role?.input, brief?.results, brief?.opinions, brief?.rejected])) {
    if (text.includes(name) || text.includes(JSON.stringify(name))) attached.set(name, part);
  }
  return attached;
}

function userTurn(content: string | readonly Part[], scope: Scope, earlier: Earlier, server: string): Message {
  const isText = typeof content === 'string';
  const { before, prompt, after } = frame(isText ? content : toText(content), scope, earlier);
  const sections = isText ? [[...before, ...(prompt ? [prompt] : []), ...after], []] : [before, after];
  const [opening, closing] = sections.map((texts) => joined(texts, '\n\n')) as [Worded, Worded];
  const attached = attachedTo(opening.text + closing.text, scope, server);
  if (isText && attached.size === 0) return withWording({ role: 'user', content: opening.text }, [opening]);
  const own = isText ? [] : content;
  for (const part of own.filter(isAttachment)) attached.delete(nameOf(part) as string);
  const partOf = ({ text }: Worded): TextPart[] => (text ? [{ type: 'text', text }] : []);
  const parts = [...partOf(opening), ...attached.values(), ...own, ...partOf(closing)];
  return withWording({ role: 'user', content: parts }, [opening, closing]);
}

/**
 * The instructions, the history and the prompt. The briefing and earlier problems join the last user turn, and there
 * is one system turn, since many chat templates refuse two turns of one role in a row.
 */
export function buildMessages(prompt: Prompt, scope: Scope, problems: readonly string[], server: string): Message[] {
  const own: Message[] = isMessageList(prompt)
    ? [...prompt]
    : [{ role: 'user', content: toParts(prompt, refusePromise) }];
  // A role that passes on the whole conversation has the history in its prompt already.
  const history = scope.history?.[0] && own.includes(scope.history[0]) ? [] : (scope.history ?? []);
  const last = own.findLastIndex(({ role }) => role === 'user');
  const turn = userTurn(
    (own[last]?.content ?? '') as string | Part[],
    scope,
    { problems, done: memory()?.deeds(scope) ?? [] },
    server,
  );
  if (last >= 0) own[last] = { ...own[last], ...turn } as Message;
  else if (turn.content) own.push(turn);

  const instructions = scope.role?.instructions ? [scope.role.instructions] : [];
  const first = own[0];
  if (first?.role === 'system' && typeof first.content === 'string') {
    instructions.push(first.content);
    own.shift();
  }
  const whole = joined(instructions, '\n\n');
  const system: Message[] =
    instructions.length > 0 ? [withWording({ role: 'system', content: whole.text }, [whole])] : [];
  return system.concat(history, own);
}
