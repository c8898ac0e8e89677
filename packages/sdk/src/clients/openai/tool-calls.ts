// Puts tool calls together from the many shapes in which servers send them.
import { argumentsOf, type ToolRequest } from '../../model/model.js';
import { type Fields, fieldsOf, isFields, parseJson, stringOf } from '../../values/json.js';
import { LooseJson } from '../../values/loose-json.js';
import type { ReaderContext } from '../wire/reader.js';

interface Draft {
  id: string;
  name: string;
  arguments: string;
  readonly index: unknown;
  /** The provider's own fields, such as Gemini's signature. */
  extra: Fields;
}

/** Whether `piece` is the start of another call, though its id and index say that it continues `draft`. */
function startsAnother(draft: Draft, piece: Draft): boolean {
  if (!piece.name || !draft.name) return false;
  if (piece.id && draft.id && piece.id !== draft.id) return true;
  if (piece.name !== draft.name && draft.arguments) return true;
  if (piece.id && draft.arguments === '{}') return false;
  return piece.arguments.startsWith('{') && draft.arguments.trimEnd().endsWith('}');
}

// Servers parse the arguments of earlier turns, and refuse the request if they cannot.
function sendable(text: string): string {
  if (isFields(parseJson(text))) return text;
  const start = text.indexOf('{');
  const read = start < 0 ? undefined : new LooseJson(text).read(start);
  return read?.ok ? JSON.stringify(read.value) : '{}';
}

export class ToolCalls {
  readonly #drafts: Draft[] = [];
  readonly #byIndex = new Map<unknown, Draft>();
  readonly #byId = new Map<string, Draft>();

  constructor(private readonly context: ReaderContext) {}

  addWhole(call: Fields): void {
    this.#drafts.push(this.#read(call));
  }

  addDelta(delta: Fields): void {
    const piece = this.#read(delta);
    let draft = this.#continuedBy(piece);
    // Some servers repeat a finished call.
    if (piece.id && draft?.id === piece.id && draft.name === piece.name && draft.arguments === piece.arguments) {
      if (parseJson(piece.arguments) !== undefined) return;
    }
    if (!draft || startsAnother(draft, piece)) {
      draft = piece;
      this.#drafts.push(draft);
    } else {
      draft.id ||= piece.id;
      if (piece.name !== draft.name) draft.name += piece.name;
      // An opening delta may hold `{}` in the place of arguments that are still to come.
      const placeholder = draft.arguments === '{}' && piece.arguments.startsWith('{');
      draft.arguments = placeholder ? piece.arguments : draft.arguments + piece.arguments;
      draft.extra = { ...draft.extra, ...piece.extra };
    }
    if (piece.index !== undefined) this.#byIndex.set(piece.index, draft);
    if (draft.id) this.#byId.set(draft.id, draft);
  }

  /** The calls, each with an id of its own, and the same as they are sent back. */
  end(): { calls: ToolRequest[]; sentBack: Fields[] } {
    const calls: ToolRequest[] = [];
    const sentBack: Fields[] = [];
    const ids = new Set<string>();
    for (const { id: given, name, arguments: input, extra } of this.#drafts) {
      if (!name && !input) continue;
      // Not random, so that a replay sends the same requests.
      const id = given && !ids.has(given) ? given : `call_${this.context.request.messages.length}_${calls.length}`;
      ids.add(id);
      calls.push({ id, name, arguments: argumentsOf(input) });
      sentBack.push({ ...extra, id, type: 'function', function: { name, arguments: sendable(input) } });
    }
    return { calls, sentBack };
  }

  #read({ id, index, type: _, function: called, ...extra }: Fields): Draft {
    const { name, arguments: given } = fieldsOf(called);
    const input = isFields(given) ? JSON.stringify(given) : stringOf(given);
    this.context.progress.received += stringOf(name).length + input.length;
    for (const key in extra) if (extra[key] === null) delete extra[key];
    return { id: stringOf(id), name: stringOf(name), arguments: input, index: index ?? undefined, extra };
  }

  #continuedBy({ id, index, name }: Draft): Draft | undefined {
    const sameId = this.#byId.get(id);
    if (sameId && (sameId.index === index || index === undefined)) return sameId;
    if (index === undefined) return this.#drafts.at(-1);
    return this.#byIndex.get(index) ?? (name ? undefined : (sameId ?? (id ? undefined : this.#drafts.at(-1))));
  }
}
