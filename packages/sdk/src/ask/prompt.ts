import { ConfigError } from '../errors/errors.js';
import { memory } from '../model/feature.js';
import { joined, type Worded, withWording } from '../model/wording.js';
import { type Earlier, frame } from '../prompts/briefing.js';
import { NOT_ATTACHED } from '../prompts/tools.js';
import { mentions } from '../scope/inputs.js';
import type { Scope } from '../scope/scope.js';
import { type Attachment, isAttachment, mayName, nameOf } from '../values/attachments.js';
import { hasRole, type Message, type Part, type TextPart } from '../values/message.js';
import { attachmentsIn, toParts, toText } from '../values/text.js';

/** A string, JSON data of at most 200 levels, content parts, or a list of chat messages. Data may hold attachments. */
export type Prompt = string | number | boolean | object | readonly Message[];

declare module '../scope/scope.js' {
  interface HeldBrief {
    /** Set for a role's `verify`: those that its task names. */
    readonly attachments?: readonly Attachment[];
  }
}

/** Whom the messages are for. */
export interface Receiver {
  readonly server: string;
  /** Set once its model has refused attachments. Those that Spancast would add are then only named. */
  readonly textOnly?: true | undefined;
}

function isMessageList(prompt: unknown): prompt is readonly Message[] {
  return (
    Array.isArray(prompt) &&
    prompt.length > 0 &&
    prompt.every((item) => hasRole(item) && ('content' in item || 'tool_calls' in item))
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

/** The attachments of `value` that `text` names. One that a guard or `goal: false` has taken out of it stays out. */
const namedIn = (text: string | undefined, value: unknown): [string, Attachment][] =>
  text && mayName(text)
    ? [...attachmentsIn(value)].filter(([name]) => mentions([{ role: 'user', content: text }], name))
    : [];

/**
 * The attachments beside a prompt and its briefing: those of the briefing, those of the role's input that the
 * prompt names and, for a member with a task, those of the team's input that `server` has been sent.
 */
function attachedTo(prompt: string, whole: string, scope: Scope, server: string): Map<string, Attachment> {
  if (!scope.brief) return new Map(namedIn(prompt, scope.role?.input));
  const { role, brief, inputs, goal } = scope;
  const sent = brief.task === undefined || goal === false ? [] : inputs.filter(({ sentTo }) => sentTo.includes(server));
  const shared = new Map(sent.flatMap(({ text, value }) => namedIn(text(), value)));
  // What the role was handed itself is for its code to pass on.
  if (shared.size > 0) for (const name of attachmentsIn(role?.input).keys()) shared.delete(name);
  const own = namedIn(prompt, role?.input);
  return new Map([
    ...shared,
    ...namedIn(whole, [brief.results, brief.opinions, brief.rejected, brief.attachments]),
    ...own,
  ]);
}

function userTurn(content: string | readonly Part[], scope: Scope, earlier: Earlier, receiver: Receiver): Message {
  const isText = typeof content === 'string';
  const text = isText ? content : toText(content);
  const { before, prompt, after } = frame(text, scope, earlier);
  const own = isText ? [] : content;
  const first = isText ? [...before, ...(prompt ? [prompt] : []), ...after] : before;
  let opening = joined(first, '\n\n');
  const closing = joined(isText ? [] : after, '\n\n');
  const attached = attachedTo(text, opening.text, scope, receiver.server);
  for (const part of own.filter(isAttachment)) attached.delete(nameOf(part) as string);
  if (receiver.textOnly && attached.size > 0) {
    attached.clear();
    opening = joined([NOT_ATTACHED, opening], '\n\n');
  }
  if (isText && attached.size === 0) return withWording({ role: 'user', content: opening.text }, [opening]);
  const partOf = ({ text }: Worded): TextPart[] => (text ? [{ type: 'text', text }] : []);
  const parts = [...partOf(opening), ...attached.values(), ...own, ...partOf(closing)];
  return withWording({ role: 'user', content: parts }, [opening, closing]);
}

/**
 * The instructions, the history and the prompt. The briefing and earlier problems join the last user turn, and there
 * is one system turn, since many chat templates refuse two turns of one role in a row.
 */
export function buildMessages(
  prompt: Prompt,
  scope: Scope,
  problems: readonly string[],
  receiver: Receiver,
): Message[] {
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
    receiver,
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
