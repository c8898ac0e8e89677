// Tool calls that a server has left in a reply's text, since it has no parser for its model's way of writing them.
import type { ModelSchema, ToolRequest } from '../model/model.js';
import { fieldsOf, isFields, parseJson } from '../values/json.js';
import { MAY_BE_ROUNDED } from './rounded.js';

/** How chat templates open a call: `<tool_call>`, `<｜tool▁calls▁begin｜>`, `[TOOL_CALLS]`, `<function=…>` and the like. */
const MARKER =
  /<[|｜]?[\w:]{0,20}(?:tool|function)[_▁ -]?(?:call|use|code|request)|<\|python_(?:tag|start)\|>|<(?:\w{1,20}:)?(?:function|invoke|tool)(?:=| name=)|\[TOOL_(?:CALL|REQUEST)|\bto=functions\.|\bfunctools\[/i;
const WRAPPER = /<\/?tool_calls?>|\[TOOL_CALLS\]|<\|python_tag\|>/;
const NAME_FIELD = /["'](?:name|tool|tool_name|function|action)["']\s*:\s*["'](?:functions\.)?([\w-]{1,64})["']/g;
const ARGUMENTS_FIELD = /["'](arguments|parameters|args|input|tool_input|action_input)["']\s*:/;
/** A reply that is nothing but `lookup(id="A7")`, alone, in a list or in a fence. */
const AS_CODE = /^(?:```\w*\s+)?\[?(?:print\()?(?:\w+\.)?([\w-]+)\([\s\S]*\)\]?(?:\s*```)?$/;
/** How far behind a marker the tool's name stands. */
const NEARBY = 200;
/** Characters that tell whether a text opens with a marker. */
const OPENING_LENGTH = 24;

/** Whether `reply` tries to call a tool. One that only speaks of calls, or shows one amid its prose, does not. */
export function triesToCall(reply: string, names: readonly string[], output: ModelSchema | undefined): boolean {
  const text = (reply.split('</think>').at(-1) as string).trim();
  // A structured answer may quote anything in its strings.
  const prose = output && parseJson(text) !== undefined ? '' : text.replace(/```[\s\S]*?```|`[^`\n]*`/g, '');
  const at = prose.search(MARKER);
  if (at === 0 || (at > 0 && names.some((name) => prose.slice(at, at + NEARBY).includes(name)))) return true;
  if (names.includes(AS_CODE.exec(text)?.[1] ?? '')) return true;
  const key = ARGUMENTS_FIELD.exec(text)?.[1];
  if (!key || (output && JSON.stringify(output.schema).includes(`"${key}"`))) return false;
  const isAtAnEnd = /^(?:[{[]|```)/.test(text) || /(?:[}\]]|```)$/.test(text);
  return isAtAnEnd && [...text.matchAll(NAME_FIELD)].some(([, name]) => names.includes(name as string));
}

/** The calls of a reply that is nothing but marked calls in JSON. To run any other would be a guess. */
export function callsWritten(reply: string, idPrefix: string): ToolRequest[] {
  const [before, ...pieces] = reply.split(WRAPPER);
  if (before?.trim() || MAY_BE_ROUNDED.test(reply)) return [];
  const written = pieces.filter((piece) => piece.trim()).flatMap((piece) => parseJson(piece));
  const calls = written.flatMap((call, index) => {
    const { name, parameters = {}, arguments: args = parameters, ...rest } = fieldsOf(call);
    const isKnown = Object.keys(rest).every((key) => key === 'id' || key === 'type');
    if (typeof name !== 'string' || !isKnown || !(isFields(args) || typeof args === 'string')) return [];
    return { id: `${idPrefix}_${index}`, name, arguments: isFields(args) ? JSON.stringify(args) : args };
  });
  return calls.length === written.length ? calls : [];
}

/** Keeps a reply that opens like a call from those who read its text as it comes. */
export class CallHold {
  #held: string[] = [];
  #state: 'opening' | 'call' | 'text' = 'opening';

  constructor(
    private readonly onText: (delta: string) => void,
    private readonly wantsJson: boolean,
  ) {}

  readonly add = (delta: string): void => {
    this.#held.push(delta);
    if (this.#state === 'opening') {
      const start = this.#held.join('').trimStart();
      if (start.search(MARKER) === 0 || (!this.wantsJson && /^[[{\s]+"name"/.test(start))) this.#state = 'call';
      else if (
        (this.wantsJson ? /^[^<[]/ : /^[^<[{]/).test(start) ||
        Math.max(start.length, this.#held.length) > OPENING_LENGTH
      )
        this.#state = 'text';
    }
    if (this.#state === 'text') this.release();
  };

  release(): void {
    for (const delta of this.#held.splice(0)) this.onText(delta);
  }

  reset(): void {
    this.#held = [];
    this.#state = 'opening';
  }
}
