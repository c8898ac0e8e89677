import { ConfigError } from '../core/errors.js';
import type { Scope } from '../core/scope.js';
import type { Message } from '../core/settings.js';
import { toJson } from '../core/text.js';
import { effectsBefore } from '../policy/recording/reworks.js';
import { type Earlier, frame } from '../prompts/briefing.js';
import { joined, type Worded, withIntent } from '../prompts/wording.js';

/** A string, JSON data, or a list of chat messages. */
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
    const { text, intent } = joined([...before, ...(prompt ? [prompt] : []), ...after], '\n\n');
    return withIntent({ role: 'user', content: text }, intent);
  }
  const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('\n');
  const { before, after } = frame(text, scope, earlier);
  const around = (form: keyof Worded): Message['content'] => {
    const parts = (sections: readonly Worded[]): object[] => {
      const text = joined(sections, '\n\n')[form];
      return text ? [{ type: 'text', text }] : [];
    };
    return [...parts(before), ...content, ...parts(after)] as Message['content'];
  };
  return withIntent({ role: 'user', content: around('text') } as Message, around('intent'));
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
  const turn = userTurn(own[last]?.content, scope, { problems, done: effectsBefore(scope) });
  if (last >= 0) own[last] = { ...own[last], ...turn } as Message;
  else if (turn.content) own.push(turn);

  const instructions = scope.role?.instructions ? [scope.role.instructions] : [];
  const first = own[0];
  if (first?.role === 'system' && typeof first.content === 'string') {
    instructions.push(first.content);
    own.shift();
  }
  const { text, intent } = joined(instructions, '\n\n');
  const system: Message[] = instructions.length > 0 ? [withIntent({ role: 'system', content: text }, intent)] : [];
  return system.concat(history, own);
}
