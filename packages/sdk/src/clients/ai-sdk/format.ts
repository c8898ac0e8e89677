// The options and the results of the AI SDK's `doGenerate` and `doStream`.
import type { RawReply, Reply } from '../../model/model.js';
import { type Fields, fieldsOf, listOf } from '../../values/json.js';
import { thinkingWithin } from '../anthropic/thinking.js';
import { messagesOfTurns, turnsIn, turnsOf } from '../blocks/turns.js';
import type { Format } from '../direct/format.js';
import { textOf } from '../wire/reader.js';
import { blocksFor } from './blocks.js';
import type { LanguageModel } from './language-model.js';
import { PartReader } from './reader.js';

/** These providers add a thinking budget to `maxOutputTokens`. The plain form's limit covers both. */
const THINKING = [
  [/anthropic/, 'anthropic', 'thinking'],
  [/bedrock/, 'bedrock', 'reasoningConfig'],
  [/bedrock/, 'amazonBedrock', 'reasoningConfig'],
] as const;

function thinkingOf(
  { providerOptions }: Fields,
  provider: string,
): { key: string; field: string; own: Fields; tokens: number } | undefined {
  for (const [name, key, field] of THINKING) {
    const own = fieldsOf(fieldsOf(fieldsOf(providerOptions)[key])[field]);
    if (name.test(provider) && own.type === 'enabled')
      return { key, field, own, tokens: Number(own.budgetTokens ?? 1024) };
  }
  return undefined;
}

/** The options for a plain body, whose `max_tokens` counts thinking too. */
export function withLimit({ max_tokens: limit, ...options }: Fields, provider: string): Fields {
  const thinking = thinkingOf(options, provider);
  if (!thinking || typeof limit !== 'number') return { ...options, maxOutputTokens: limit };
  const { key, field, own, tokens } = thinking;
  const budgetTokens = thinkingWithin(limit, tokens);
  const all = fieldsOf(options.providerOptions);
  const fitted = { ...fieldsOf(all[key]), [field]: budgetTokens ? { ...own, budgetTokens } : undefined };
  return { ...options, maxOutputTokens: limit - budgetTokens, providerOptions: { ...all, [key]: fitted } };
}

function written(
  { text, toolCalls, finishReason: reason, usage: counts, id, model }: Reply,
  { stream }: Fields,
): RawReply {
  const calls = toolCalls.map((call) => ({
    type: 'tool-call',
    toolCallId: call.id,
    toolName: call.name,
    input: call.arguments,
  }));
  const finishReason = { unified: reason === 'refusal' ? 'content-filter' : reason.replace('_', '-'), raw: reason };
  const ending = {
    finishReason,
    usage: { inputTokens: { total: counts?.inputTokens }, outputTokens: { total: counts?.outputTokens } },
  };
  const response = { id, modelId: model };
  if (!stream)
    return {
      body: { content: [...(text ? [{ type: 'text', text }] : []), ...calls], ...ending, response, warnings: [] },
    };
  const said = [{ type: 'text-start' }, { type: 'text-delta', delta: text }, { type: 'text-end' }].map((part) => ({
    ...part,
    id: '0',
  }));
  const start = [
    { type: 'stream-start', warnings: [] },
    { type: 'response-metadata', ...response },
  ];
  return { events: [...start, ...(text ? said : []), ...calls, { type: 'finish', ...ending }] };
}

export function formatOf({
  specificationVersion,
  provider,
}: Pick<LanguageModel, 'specificationVersion' | 'provider'>): Format {
  const blocks = blocksFor(specificationVersion);
  return {
    operation: 'chat',
    promptFields: ['prompt'],
    messagesOf: ({ prompt }) => messagesOfTurns(blocks, turnsIn(prompt)),
    promptOf(messages, body) {
      const turns = turnsOf(blocks, messages, this.messagesOf(body));
      const prompt = turns.map(({ role, blocks: parts, source }) => ({
        ...source,
        role,
        content: role === 'system' ? textOf(parts) : parts,
      }));
      return { prompt };
    },
    describe: ({ tools, responseFormat }) => ({
      tools: tools ? listOf(tools).map((tool) => ({ ...tool, parameters: tool.inputSchema })) : undefined,
      isJson: fieldsOf(responseFormat).type === 'json',
    }),
    plain: ({ maxOutputTokens: limit, ...options }) => ({
      ...options,
      max_tokens: typeof limit === 'number' ? limit + (thinkingOf(options, provider)?.tokens ?? 0) : undefined,
    }),
    own: (body) => withLimit(body, provider),
    readerFor: (context) => new PartReader(context, blocks),
    written,
  };
}
