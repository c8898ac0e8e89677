import { ConfigError } from '../errors/errors.js';
import { memory } from '../model/feature.js';
import { joined, type Worded, withWording } from '../model/wording.js';
import { type Earlier, frame } from '../prompts/briefing.js';
import type { Scope } from '../scope/scope.js';
import type { Message, TextPart } from '../values/message.js';
import { toJson } from '../values/text.js';

/** A string, JSON data of at most 200 levels, or a list of chat messages. */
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
function refusePromise(item: object): void {
  if (typeof (item as PromiseLike<unknown>).then !== 'function') return;
  throw new ConfigError('INVALID_PROMPT', 'The prompt of ask() is or holds a promise. Await it first.');
}

const promptText = (prompt: Prompt): string =>
  typeof prompt === 'string' ? prompt : toJson(prompt, undefined, refusePromise);

function userTurn(content: Message['content'], scope: Scope, earlier: Earlier): Message {
  if (!Array.isArray(content)) {
    const { before, prompt, after } = frame(content ?? '', scope, earlier);
    const whole = joined([...before, ...(prompt ? [prompt] : []), ...after], '\n\n');
    return withWording({ role: 'user', content: whole.text }, [whole]);
  }
  const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('\n');
  const { before, after } = frame(text, scope, earlier);
  const [opening, closing] = [before, after].map((sections) => joined(sections, '\n\n')) as [Worded, Worded];
  const partOf = ({ text }: Worded): TextPart[] => (text ? [{ type: 'text', text }] : []);
  const parts = [...partOf(opening), ...content, ...partOf(closing)];
  return withWording({ role: 'user', content: parts } as Message, [opening, closing]);
}

/**
 * The instructions, the history and the prompt. The briefing and earlier problems join the last user turn, and there
 * is one system turn, since many chat templates refuse two turns of one role in a row.
 */
export function buildMessages(prompt: Prompt, scope: Scope, problems: readonly string[]): Message[] {
  const own: Message[] = isMessageList(prompt) ? [...prompt] : [{ role: 'user', content: promptText(prompt) }];
  // A role that passes on the whole conversation has the history in its prompt already.
  const history = scope.history?.[0] && own.includes(scope.history[0]) ? [] : (scope.history ?? []);
  const last = own.findLastIndex(({ role }) => role === 'user');
  const turn = userTurn(own[last]?.content, scope, { problems, done: memory()?.deeds(scope) ?? [] });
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
