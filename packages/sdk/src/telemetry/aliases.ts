// The same facts under the names that backends read. They stand on the span itself, so that an application's own
// exporter sends them too.
import type { Attributes } from '@opentelemetry/api';
import type { Scope } from '../scope/scope.js';
import { toContent } from './content.js';
import { ALIAS, ATTR, CONTENT } from './names.js';

export const count = (attributes: Attributes, key: string): number => Number(attributes[key] ?? 0);

/** Langfuse adds a count that it does not know, such as `cache_write`, to the total. So it is given parts that add up. */
function usageParts(attributes: Attributes): string {
  const read = count(attributes, ATTR.cacheReadTokens);
  const written = count(attributes, ATTR.cacheWriteTokens);
  const reasoning = count(attributes, ATTR.reasoningTokens);
  return JSON.stringify({
    input: Math.max(0, count(attributes, ATTR.inputTokens) - read - written),
    input_cached_tokens: read,
    input_cache_creation: written,
    output: Math.max(0, count(attributes, ATTR.outputTokens) - reasoning),
    output_reasoning_tokens: reasoning,
  });
}

/** For a span that has all its attributes. */
export function aliasesOf(attributes: Attributes): Attributes {
  const aliases: Attributes = {};
  if (attributes[ATTR.usd] !== undefined) aliases[ALIAS.cost] = attributes[ATTR.usd];
  if (attributes[ATTR.cacheWriteTokens]) {
    aliases[ALIAS.cacheWriteTokens] = attributes[ATTR.cacheWriteTokens];
    aliases[ALIAS.usageParts] = usageParts(attributes);
  }
  if (attributes[ATTR.tenant] !== undefined && (attributes['user.id'] ?? attributes[ALIAS.user]) === undefined) {
    aliases[ALIAS.user] = attributes[ATTR.tenant];
  }
  return aliases;
}

/** The request of the run that `scope` is in, as it may be recorded. */
export function requestText({ goal, run }: Scope): string | undefined {
  const request = goal || run?.goal || run?.request;
  return request === undefined ? undefined : toContent(request, run?.secrets).text;
}

const asMessages = (content: string, fields: object): string =>
  JSON.stringify([{ ...fields, parts: [{ type: 'text', content }] }]);

/** What an agent or a workflow was given and gave, as the conventions' messages. Phoenix lists a run by the plain text. */
export function contentAliases(input: string | undefined, output: string | undefined, isRun: boolean): Attributes {
  const aliases: Attributes = isRun ? { [ALIAS.input]: input, [ALIAS.output]: output } : {};
  if (input !== undefined) aliases[CONTENT.inputMessages] = asMessages(input, { role: 'user' });
  if (output !== undefined)
    aliases[CONTENT.outputMessages] = asMessages(output, { role: 'assistant', finish_reason: 'stop' });
  return aliases;
}

export const isStep = (kind: unknown): boolean => kind === 'agent' || kind === 'workflow';

/** For the local store, which needs each text once. */
export function withoutContentAliases<Value>(attributes: Readonly<Record<string, Value>>): Record<string, Value> {
  const kind = attributes[ATTR.kind];
  const isRequest = kind === 'function' && ATTR.httpMethod in attributes;
  if (!isStep(kind) && !isRequest) return attributes;
  const {
    [CONTENT.inputMessages]: _inputMessages,
    [CONTENT.outputMessages]: _outputMessages,
    [ALIAS.input]: _input,
    [ALIAS.output]: _output,
    ...own
  } = attributes;
  return own;
}
