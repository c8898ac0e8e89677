// Puts a conversation's turns in shapes that servers take. Each function gives back what it need not change.

import { FILLER, RESULT_UNKNOWN } from '../prompts/conversation.js';
import { digest } from '../values/json.js';
import { callsOf, isInstruction, type Message, type MessageCall, type TextPart } from '../values/message.js';

type Turns = readonly Message[];

type Result = Extract<Message, { role: 'tool' }>;

const TOOL_NAME = /^[a-zA-Z_][\w-]{0,63}$/;
/** The narrowest form that a server asks for, which is Mistral's. */
const PLAIN_ID = /^[a-zA-Z\d]{9}$/;

const isBlank = (content: Message['content']): boolean =>
  Array.isArray(content) ? content.every((part) => part.type === 'text' && isBlank(part.text)) : !content?.trim?.();

/** One turn for two. The later one's fields, such as its tool calls, stay. */
function merged(first: Message, second: Message): Message {
  const contents = [first.content, second.content].filter((content) => !isBlank(content));
  const content = contents.some(Array.isArray)
    ? contents.flatMap((one) => (typeof one === 'string' ? [{ type: 'text', text: one }] : (one as TextPart[])))
    : contents.join('\n\n');
  return { ...second, role: first.role, content } as Message;
}

/** Many chat templates refuse a system turn that is not the first, and others drop it in silence. */
export function oneSystemTurn(turns: Turns): Turns {
  if (turns.findLastIndex(isInstruction) <= 0) return turns;
  return [turns.filter(isInstruction).reduce(merged), ...turns.filter((turn) => !isInstruction(turn))];
}

export const isOfTools = (turn: Message): boolean => turn.role === 'tool' || 'tool_calls' in turn;

/** The results between the turn at `index` and the next that calls tools. */
function resultsAfter(turns: Turns, index: number): Result[] {
  const results: Result[] = [];
  for (let at = index + 1; at < turns.length && callsOf(turns[at]).length === 0; at++) {
    if (turns[at]?.role === 'tool') results.push(turns[at] as Result);
  }
  return results;
}

/** Each call is followed by one result, and there is no other. A history that was cut to a window lacks that. */
export function paired(turns: Turns): Turns {
  return turns.flatMap((turn, index): Message[] => {
    if (turn.role === 'tool') return [];
    const calls = callsOf(turn);
    if (calls.length === 0)
      return [turn.role === 'assistant' && turn.tool_calls ? { ...turn, tool_calls: undefined } : turn];
    const results = resultsAfter(turns, index);
    const resultOf = ({ id }: MessageCall): Result => {
      const at = results.findIndex(({ tool_call_id }) => tool_call_id === id);
      return at < 0
        ? { role: 'tool', tool_call_id: id, content: RESULT_UNKNOWN }
        : (results.splice(at, 1)[0] as Result);
    };
    return [turn, ...calls.map(resultOf)];
  });
}

/** A name that a model made up goes back in a form that a tool could have. Its result tells of the mistake. */
export function withValidNames(turns: Turns, offered: readonly { readonly name: string }[] = []): Turns {
  const isValid = (call: MessageCall): boolean => {
    const name = call.type === 'custom' ? 'custom' : call.function?.name;
    return TOOL_NAME.test(name) || offered.some((tool) => tool.name === name);
  };
  const renamed = (call: MessageCall): MessageCall => {
    if (call.type === 'custom' || isValid(call)) return call;
    const name = String(call.function.name)
      .replace(/[^\w-]/g, '_')
      .replace(/^(?![a-z_])/i, '_')
      .slice(0, 64);
    return { ...call, function: { ...call.function, name } };
  };
  return turns.map((turn) =>
    callsOf(turn).every(isValid) ? turn : { ...turn, tool_calls: callsOf(turn).map(renamed) },
  );
}

/** Of `paired` turns. Each id is used once, and is the same in each request, so that a prompt cache still holds. */
export function withPlainIds(turns: Turns): Turns {
  const used = new Set<string>();
  const unanswered: string[] = [];
  const plain = (call: MessageCall): MessageCall => {
    let id = call.id;
    while (!PLAIN_ID.test(id) || used.has(id)) id = digest(String(id)).slice(0, 9);
    used.add(id);
    unanswered.push(id);
    return { ...call, id };
  };
  return turns.map((turn) => {
    if (turn.role === 'tool') return { ...turn, tool_call_id: unanswered.shift() as string };
    return callsOf(turn).length > 0 ? { ...turn, tool_calls: callsOf(turn).map(plain) } : turn;
  });
}

export function withoutEmptyText(turns: Turns): Turns {
  return turns.map((turn) => {
    if (isBlank(turn.content)) return { ...turn, content: callsOf(turn).length > 0 ? null : FILLER } as Message;
    if (!Array.isArray(turn.content)) return turn;
    return { ...turn, content: turn.content.filter((part) => part.type !== 'text' || !isBlank(part.text)) } as Message;
  });
}

export const withoutNullText = (turns: Turns): Turns =>
  turns.map((turn) => (turn.role === 'assistant' && !turn.content ? { ...turn, content: '' } : turn));

/** The user begins, the two sides take turns, and the assistant speaks after its tools' results. */
export function alternating(turns: Turns): Turns {
  const result: Message[] = [];
  for (const turn of turns) {
    const last = result.at(-1);
    if (turn.role === last?.role && (turn.role === 'user' || turn.role === 'assistant')) {
      result[result.length - 1] = merged(last, turn);
      continue;
    }
    if (turn.role === 'assistant' && (!last || isInstruction(last))) result.push({ role: 'user', content: FILLER });
    if (turn.role === 'user' && last?.role === 'tool') result.push({ role: 'assistant', content: FILLER });
    result.push(turn);
  }
  return result;
}
