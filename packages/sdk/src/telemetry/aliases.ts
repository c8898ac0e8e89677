// The same facts under the names that backends read. They stand on the span itself, so that an application's own
// exporter sends them too.
import type { Attributes } from '@opentelemetry/api';
import { ALIAS, ATTR, CONTENT } from './names.js';

const count = (attributes: Attributes, key: string): number => Number(attributes[key] ?? 0);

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

/** What an agent or a workflow was given or gave, as the conventions' messages. Phoenix lists a run by the plain text. */
export function contentAliases(key: string, text: string, isRun: boolean): Attributes {
  const parts = [{ type: 'text', content: text }];
  if (key === CONTENT.input) {
    const messages = JSON.stringify([{ role: 'user', parts }]);
    return { [CONTENT.inputMessages]: messages, ...(isRun && { [ALIAS.input]: text }) };
  }
  if (key !== CONTENT.output) return {};
  const messages = JSON.stringify([{ role: 'assistant', parts, finish_reason: 'stop' }]);
  return { [CONTENT.outputMessages]: messages, ...(isRun && { [ALIAS.output]: text }) };
}

export const isStep = (kind: unknown): boolean => kind === 'agent' || kind === 'workflow';

/** For the local store, which needs each text once. */
export function withoutContentAliases<Value>(attributes: Readonly<Record<string, Value>>): Record<string, Value> {
  if (!isStep(attributes[ATTR.kind])) return attributes;
  const {
    [CONTENT.inputMessages]: _inputMessages,
    [CONTENT.outputMessages]: _outputMessages,
    [ALIAS.input]: _input,
    [ALIAS.output]: _output,
    ...own
  } = attributes;
  return own;
}
