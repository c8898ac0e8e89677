// Turns that are lists of blocks, as Anthropic, Gemini and the AI SDK have them, to chat messages and back.
import type { Reply, ToolRequest } from '../../model/model.js';
import { canonical, type Fields, fieldsOf, listOf, stringOf } from '../../values/json.js';
import type { Message } from '../../values/message.js';
import { textOf } from '../wire/reader.js';

/** Under this key an assistant's message keeps its blocks, where they hold more than it shows, such as reasoning. */
export const BLOCKS = 'provider_blocks';

/** What a block is, in no format's words. A `part` is one of a chat message's content. */
export type Piece =
  | { readonly part: Fields }
  | { readonly call: ToolRequest }
  | { readonly result: { readonly id: string; readonly name?: string; readonly content: string | readonly Fields[] } };

export interface Blocks {
  /** Undefined for a block of the provider's own. */
  read(block: Fields): Piece | undefined;
  /** `source` is the block that stood in the piece's place, whose other fields are to be kept. */
  write(piece: Piece, source: Fields): Fields;
  /** The role of a turn with tools' results. */
  readonly resultRole: 'user' | 'tool';
}

export interface Turn {
  readonly role: string;
  readonly blocks: readonly Fields[];
  /** The turn as the caller wrote it. */
  readonly source?: Fields;
}

// A symbol, so that it follows a link's copy of a message, and is never sent or recorded.
const SOURCE = Symbol('source');

type Marked = Fields & { readonly [SOURCE]?: Turn };

export const textPiece = (text: unknown): Piece => ({ part: { type: 'text', text: stringOf(text) } });

/** One text as a string, since most links expect that. */
export const contentOf = (parts: readonly Fields[]): string | readonly Fields[] =>
  parts.length <= 1 && parts.every(({ type }) => type === 'text') ? textOf(parts) : parts;

export const partsOf = (content: unknown): Fields[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : listOf(content);

/** Of a format whose turns have a `role` and a `content`. */
export const turnsIn = (sources: unknown): Turn[] =>
  listOf(sources).map((source) => ({ role: stringOf(source.role), blocks: partsOf(source.content), source }));

function messagesOfTurn(format: Blocks, turn: Turn): Marked[] {
  const results: Marked[] = [];
  const [blocks, parts, calls] = [[], [], []] as [Fields[], Fields[], Fields[]];
  let hasOwn = false;
  for (const block of turn.blocks) {
    const piece = format.read(block);
    if (piece && 'result' in piece && turn.role !== 'assistant') {
      const { id, content } = piece.result;
      results.push({ role: 'tool', tool_call_id: id, content, [SOURCE]: { ...turn, blocks: [block] } });
      continue;
    }
    blocks.push(block);
    if (piece && 'part' in piece) parts.push(piece.part);
    else if (piece && 'call' in piece) {
      const { id, ...call } = piece.call;
      calls.push({ id, type: 'function', function: call });
    } else if (turn.role === 'assistant') hasOwn = true;
    else parts.push(block);
  }
  if (results.length > 0 && blocks.length === 0) return results;
  const role = turn.role === 'tool' ? 'user' : turn.role;
  const more = { ...(calls.length > 0 && { tool_calls: calls }), ...(hasOwn && { [BLOCKS]: blocks }) };
  return [...results, { role, content: contentOf(parts), ...more, [SOURCE]: { ...turn, blocks } }];
}

export const messagesOfTurns = (format: Blocks, turns: readonly Turn[]): Message[] =>
  turns.flatMap((turn) => messagesOfTurn(format, turn)) as unknown as Message[];

function piecesOf(message: Fields, names: ReadonlyMap<unknown, string>): Piece[] {
  const { role, content, tool_call_id: id } = message;
  if (role === 'tool') {
    return [{ result: { id: stringOf(id), name: names.get(id), content: contentOf(partsOf(content)) } }];
  }
  const calls = listOf(message.tool_calls).map((call) => ({ call: { id: call.id, ...fieldsOf(call.function) } }));
  // Providers refuse an empty text.
  const parts = partsOf(content).filter(({ type, text }) => type !== 'text' || text !== '');
  return [...parts.map((part) => ({ part })), ...(calls as unknown as Piece[])];
}

/** Equal for a piece and the block whose place it takes. */
function placeOf(piece: Piece | undefined): string {
  if (!piece) return 'own';
  if ('part' in piece) return piece.part.type === 'text' ? 'text' : canonical(piece.part);
  return 'call' in piece ? `call ${piece.call.id}` : 'result';
}

function blocksOf(format: Blocks, message: Fields, turn: Turn, names: ReadonlyMap<unknown, string>): readonly Fields[] {
  const pieces = piecesOf(message, names);
  const before = messagesOfTurn(format, turn)[0];
  if (turn.blocks.length > 0 && canonical(piecesOf(fieldsOf(before), names)) === canonical(pieces)) return turn.blocks;
  const free = turn.blocks.map((block) => ({ block, place: placeOf(format.read(block)) }));
  const own = free.flatMap(({ block, place }) => (place === 'own' && message.role === 'assistant' ? [block] : []));
  const written = pieces.map((piece) => {
    if ('part' in piece && turn.blocks.includes(piece.part) && !format.read(piece.part)) return piece.part;
    const at = free.findIndex(({ place }) => place === placeOf(piece));
    const source = at < 0 ? undefined : free.splice(at, 1)[0]?.block;
    return source && 'part' in piece && piece.part.type !== 'text' ? source : format.write(piece, source ?? {});
  });
  return [...own, ...written];
}

/** The turns for `messages`. They keep what the messages have no place for, by their marks or their places in `before`. */
export function turnsOf(format: Blocks, messages: readonly Message[], before: readonly Message[] = []): Turn[] {
  const calls = listOf(messages).flatMap((message) => listOf(message.tool_calls));
  const names = new Map(calls.map((call) => [call.id, stringOf(fieldsOf(call.function).name)]));
  const turns: Turn[] = [];
  for (const [index, message] of (listOf(messages) as Marked[]).entries()) {
    const inPlace = fieldsOf(before.length === messages.length && before[index]) as Marked;
    const role =
      message.role === 'tool' ? format.resultRole : message.role === 'developer' ? 'system' : stringOf(message.role);
    const marked = message[SOURCE] ?? (inPlace.role === message.role ? inPlace[SOURCE] : undefined);
    const turn = marked ?? { role, blocks: listOf(message[BLOCKS]) };
    const blocks = blocksOf(format, message, turn, names);
    const last = turns.at(-1);
    // The results of one reply's calls, and what the user adds to them, are one turn.
    if (last?.role === role && messages[index - 1]?.role === 'tool')
      turns[turns.length - 1] = { ...last, blocks: [...last.blocks, ...blocks] };
    else turns.push({ role, blocks, source: turn.source });
  }
  return turns;
}

/** What a reply of these blocks says. */
export function readBlocks(format: Blocks, blocks: readonly Fields[]): Pick<Reply, 'text' | 'toolCalls' | 'message'> {
  const { [SOURCE]: _source, ...message } = messagesOfTurn(format, { role: 'assistant', blocks })[0] as Marked;
  const text = textOf(message.content);
  const toolCalls = listOf(message.tool_calls).map((call) => ({ id: call.id, ...fieldsOf(call.function) }));
  return { text, toolCalls: toolCalls as ToolRequest[], message: { ...message, content: text } as Message };
}

/** The blocks of a reply that a link has made. */
export function writeBlocks(format: Blocks, { text, toolCalls }: Reply): Fields[] {
  const pieces = [...(text || toolCalls.length === 0 ? [textPiece(text)] : []), ...toolCalls.map((call) => ({ call }))];
  return pieces.map((piece) => format.write(piece, {}));
}
