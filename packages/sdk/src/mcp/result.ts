// What a server answers, as a tool's result: all of it, and nothing twice.
import { isDeepStrictEqual } from 'node:util';
import { SpancastError } from '../errors/errors.js';
import { leftOut, remoteToolFailed } from '../prompts/tools.js';
import { type Attachment, asAttachment } from '../values/attachments.js';
import { type Fields, fieldsOf, isFields, listOf, parseJson } from '../values/json.js';
import { toText } from '../values/text.js';

const TEXTUAL = /^text\/|[/+](json|xml|yaml|javascript)\b/;

/** A block as text or an attachment. Bytes of a type that no model takes are named. */
function piecesOf(block: Fields): (string | Attachment)[] {
  const {
    text,
    data,
    blob = data,
    uri,
    mimeType,
    name,
    description,
  } = block.type === 'resource' ? fieldsOf(block.resource) : block;
  const label = (...more: unknown[]): string => leftOut(block.type, mimeType, uri, ...more);
  const headed = (piece: string | Attachment): (string | Attachment)[] => (uri ? [label(), piece] : [piece]);
  if (typeof text === 'string') return headed(text);
  if (typeof blob !== 'string') return [label(name, description)];
  if (TEXTUAL.test(String(mimeType))) return headed(Buffer.from(blob, 'base64').toString());
  const part = asAttachment(`data:${mimeType};base64,${blob.replace(/\s/g, '')}`);
  return part ? headed(part) : [label(`${Buffer.byteLength(blob, 'base64')} bytes`)];
}

/** The value of `{ result }`, `{ content }` and the like, in which servers wrap what is no object. */
function wrappedIn(data: unknown): unknown {
  const values = isFields(data) ? Object.values(data) : [];
  return values.length === 1 ? values[0] : undefined;
}

function repeats({ text }: Fields, data: unknown): boolean {
  if (typeof text !== 'string') return false;
  const [said, inner] = [parseJson(text) ?? text, wrappedIn(data)];
  return [data, inner, ...(Array.isArray(inner) ? inner : [])].some(
    (one) => one === text || isDeepStrictEqual(one, said),
  );
}

function contentOf(blocks: readonly Fields[], data: unknown): unknown {
  const inner = wrappedIn(data);
  const addsNothing =
    data == null ||
    isDeepStrictEqual(inner, blocks) ||
    (inner !== '' && blocks.some(({ text }) => text !== undefined && text === inner));
  const pieces = blocks.filter((block) => addsNothing || !repeats(block, data)).flatMap(piecesOf);
  if (pieces.length === 0) return data ?? undefined;
  if (!addsNothing) pieces.push(toText(data));
  if (pieces.every((piece) => typeof piece === 'string')) return pieces.join('\n');
  return pieces.map((piece) => (typeof piece === 'string' ? { type: 'text', text: piece } : piece));
}

export function resultOf(name: string, answer: unknown): unknown {
  const { content, structuredContent, isError } = fieldsOf(answer);
  const result = contentOf(listOf(content), structuredContent);
  if (isError) throw new SpancastError('MCP_TOOL_FAILED', remoteToolFailed(name), { detail: toText(result ?? '') });
  return result;
}
