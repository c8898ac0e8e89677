// A language model of the AI SDK as a `Model`.
import type { Feature } from '../../model/feature.js';
import { LIMIT_PARAMS, type Model, type ModelSchema, type Reply } from '../../model/model.js';
import { shared } from '../../scope/shared.js';
import { remembered } from '../../values/bounded-map.js';
import { entryOf } from '../../values/collections.js';
import { type Fields, fieldsOf, listOf } from '../../values/json.js';
import { chatBody } from '../openai/request.js';
import { dialectFor } from '../wire/lessons.js';
import { wireModel } from '../wire/model.js';
import { mayCutPrompts, refuseCutPrompt } from '../wire/ollama.js';
import { withInstruction } from '../wire/schema.js';
import type { WireCall } from '../wire/wire-call.js';
import { exchangeParts } from './exchange.js';
import { formatOf, withLimit } from './format.js';
import { isLanguageModel, type LanguageModel, providerOf, renamed, serverOf } from './language-model.js';

/** Those whose response format lets the model call tools. They also show it the schema. */
const FORMAT_WITH_TOOLS = /^(openai\.responses|azure|anthropic)\b/;

/** Claude caches a prompt only up to a mark. The others cache by themselves. */
const CACHE_MARK = { anthropic: { cacheControl: { type: 'ephemeral' } }, bedrock: { cachePoint: { type: 'default' } } };

/** Marks the instructions and, in a conversation or a tool loop, whose next request starts alike, the last turn. */
function withCacheMarks(prompt: readonly Fields[]): Fields[] {
  const goesOn = prompt.some(({ role }) => role === 'assistant');
  const marked = [prompt.findLast(({ role }) => role === 'system'), goesOn && prompt.at(-1)];
  return prompt.map((turn) => (marked.includes(turn) ? { ...turn, providerOptions: CACHE_MARK } : turn));
}

/** OpenAI's provider asks for strict mode unless it is told not to. */
function formatOptions({ schema, strict }: ModelSchema, providerOptions: Fields): Fields {
  const loose = (key: string): Fields => ({ [key]: { strictJsonSchema: false, ...fieldsOf(providerOptions[key]) } });
  return {
    responseFormat: { type: 'json', name: 'output', schema: strict ?? schema },
    providerOptions: strict ? providerOptions : { ...providerOptions, ...loose('openai'), ...loose('azure') },
  };
}

/** `tool_choice` in the form of Chat Completions, so that one `params` serves a fallback too. */
function toolChoiceOf(choice: unknown): Fields | undefined {
  if (typeof choice === 'string') return { type: choice };
  const { name } = fieldsOf(fieldsOf(choice).function);
  return name ? { type: 'tool', toolName: name } : undefined;
}

function optionsOf(model: LanguageModel, call: WireCall): Fields {
  const { request } = call;
  const { messages, output, answerOnly, temperature, maxTokens, onText } = request;
  const {
    cachePrompt = true,
    tool_choice,
    toolChoice = toolChoiceOf(tool_choice),
    maxOutputTokens,
    ...params
  } = request.params ?? {};
  const isNative = FORMAT_WITH_TOOLS.test(model.provider);
  const tools = answerOnly && !isNative ? [] : (request.tools ?? []);
  const told = output && !isNative ? withInstruction(call, output.instruction(tools.length > 0)) : messages;
  const prompt = listOf(formatOf(model).promptOf(told, {}).prompt);
  // A mark of the caller's may have another lifetime, and the provider refuses a mix in the wrong order.
  const marks =
    cachePrompt &&
    /claude|anthropic/.test(`${model.provider} ${model.modelId}`) &&
    !fieldsOf(fieldsOf(params.providerOptions).anthropic).cacheControl;
  const limits = [maxTokens, maxOutputTokens, ...LIMIT_PARAMS.map((key) => params[key])]
    .map(Number)
    .filter((limit) => limit > 0);
  const offered = tools.map(({ name, description, input }) => ({
    type: 'function',
    name,
    description,
    inputSchema: input.schema,
  }));
  const all = [...offered, ...listOf(params.tools)];
  const plain = {
    temperature,
    ...params,
    ...(output && (isNative || tools.length === 0) && formatOptions(output, fieldsOf(params.providerOptions))),
    ...(all.length > 0 && { tools: all, toolChoice }),
    prompt: marks ? withCacheMarks(prompt) : prompt,
    max_tokens: limits.length > 0 ? Math.min(...limits) : undefined,
    stream: Boolean(onText),
  };
  return withLimit(plain, model.provider);
}

function newModel(model: LanguageModel): Model {
  async function send(call: WireCall): Promise<Reply> {
    const [reader, dialect] = [formatOf(model).readerFor(call, {}), dialectFor(call)];
    const reply = await exchangeParts(model, call, optionsOf(model, call), reader);
    if (mayCutPrompts(dialect, reader)) await refuseCutPrompt(call, chatBody(call, dialect), reply);
    return reply;
  }
  const named = remembered((name) => {
    const other = renamed(model, name);
    return other && newModel(other);
  });
  return wireModel({ server: serverOf(model), name: model.modelId, provider: providerOf(model), send, named });
}

// Circuit breakers are kept by model, so one must give one.
const models = shared('ai-sdk models', () => new WeakMap<LanguageModel, Model>());

export const aiSdkModels: Feature = {
  modelFor(given) {
    return isLanguageModel(given) ? entryOf(models, given, () => newModel(given)) : undefined;
  },
};
