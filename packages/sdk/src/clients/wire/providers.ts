// Everything that differs between providers.
import type { Traits } from '../../model/model.js';
import { addressOf } from '../../values/address.js';
import { remembered } from '../../values/bounded-map.js';

/** How to word a request for one server and model. */
export interface Dialect extends Traits {
  readonly api: 'chat' | 'responses';
  readonly tokenLimitField: 'max_tokens' | 'max_completion_tokens';
  /** The strongest `response_format` that the server takes. */
  readonly format: 'json_schema' | 'json_object' | 'prompt';
  /** Whether the model is shown a `json_schema`. A local server only constrains sampling with it. */
  readonly showsSchema: boolean;
  /** Where this is false, a response format keeps the model from calling tools. */
  readonly formatWithTools: boolean;
  readonly strictTools: boolean;
  /** Whether the chat template opens `<think>` in the prompt, so that a stream must wait for the closing tag. */
  readonly opensThink?: boolean;
  /** Whether the server drops what its context cannot hold, and does not say so. */
  readonly cutsPrompts?: boolean;
  /** Fields that are left out of the request body. */
  readonly omit: readonly string[];
  /** Whether providers' own fields are removed from earlier assistant turns. */
  readonly plainTurns: boolean;
  /** What an earlier assistant turn must have when there are tools, even if another model wrote it. */
  readonly turnDefaults?: Readonly<Record<string, unknown>>;
  /** The same for the first tool call of such a turn. */
  readonly toolCallDefaults?: Readonly<Record<string, unknown>>;
}

/** What differs for the models of a name. Every row that matches applies, the later over the earlier. */
type ModelRows = readonly (readonly [name: RegExp, dialect: Partial<Dialect>])[];

interface Provider {
  /** For `gen_ai.provider.name`. */
  readonly name: string;
  /** Matched against `host:port`. */
  readonly at: RegExp;
  /** Its replies' `system_fingerprint`, by which it is known at any other address. */
  readonly fingerprint?: string;
  readonly dialect: Partial<Dialect>;
  /** Models that take tools only through the Responses API while they reason. */
  readonly toolsNeedResponses?: RegExp;
  /** In the place of `MODELS`. */
  readonly models?: ModelRows;
}

/** What llama.cpp, vLLM and Ollama all obey. The rest is learnt from a server's refusals. */
const SAFE: Dialect = {
  api: 'chat',
  // A server that does not know `max_completion_tokens` ignores it, and the limit with it.
  tokenLimitField: 'max_tokens',
  format: 'json_schema',
  showsSchema: false,
  formatWithTools: false,
  strictTools: false,
  omit: [],
  plainTurns: false,
};

const OPENAI: Partial<Dialect> = {
  tokenLimitField: 'max_completion_tokens',
  showsSchema: true,
  formatWithTools: true,
  strictTools: true,
  plainTurns: true,
};

export const THINKING_TURN = { reasoning_content: '' };
/** Gemini's stand-in for the signature of a call that it did not make. */
export const UNSIGNED_CALL = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

/** xAI has no field that bounds reasoning, and states no maximum. This is its default for the visible output. */
const GROK: Partial<Dialect> = { maxOutput: 128_000, reasoningBeyondLimit: 128_000 };

/** What holds of a model whoever serves it. A maximum here must never be below the real one. */
const MODELS: ModelRows = [
  [/^(gpt-3\.5|gpt-4(-|$))/, { maxOutput: 8192, reasons: false, encoding: 'cl100k' }],
  [/^gpt-4-32k/, { maxOutput: 32_768 }],
  [/^text-embedding-(3|ada)/, { encoding: 'cl100k' }],
  [/^(chat)?gpt-4o/, { maxOutput: 16_384, reasons: false, encoding: 'o200k' }],
  [/^gpt-4\.1/, { maxOutput: 32_768, reasons: false, encoding: 'o200k' }],
  [/^o[134](-|$)/, { maxOutput: 100_000, encoding: 'o200k' }],
  [/^gpt-5/, { maxOutput: 128_000, encoding: 'o200k' }],
  [/^gpt-5-pro/, { maxOutput: 272_000 }],
  [/^claude-(3|\w+-4)/, { maxOutput: 128_000 }],
  [/^gemini-[23]/, { maxOutput: 65_536 }],
  [/^deepseek-(flash|v4)/, { maxOutput: 393_216 }],
  [/^gpt-|deepseek|qwen|gemini|gemma|grok|glm|kimi|llama-?[34]/i, { multilingual: true }],
  [/deepseek-r1|qwq|qwen3.*thinking/i, { opensThink: true }],
  // Images, as their makers bill them. These take a base and up to eight tiles.
  [/^((chat)?gpt-4(o|\.1|-turbo)|gpt-5(\.1)?(-chat|-\d{4}|$)|o[13](-|$))/, { imageTokens: 1500 }],
  [/^gpt-4o-mini/, { imageTokens: 48_200 }],
  [/^gpt-(5\.[2-9]|6)/, { imagePatch: { pixels: 32, tokens: 1.2 }, imageTokens: 12_100, lowImageTokens: 5000 }],
  // These scale nothing down, and refuse more than 30,000 patches.
  [/^gpt-(5\.[6-9]|6)/, { imageTokens: 36_100, lowImageTokens: 3000 }],
  [
    /^(gpt-(4\.1|5(\.[1-4])?)|o4)-(mini|nano)/,
    { imagePatch: { pixels: 32, tokens: 2.46 }, imageTokens: 16_500, lowImageTokens: 10_100 },
  ],
  [/(^|\.)claude-(3|\w+-[45])/, { imagePatch: { pixels: 28, tokens: 1.05 }, imageTokens: 4800 }],
  [/(^|\.)claude-(3|\w+-4([-.][0-6])?(-\d{8}|@|$))/, { imageTokens: 1700 }],
  [/^gemini-[34]/, { imageTokens: 2300 }],
  [/^grok-/, GROK],
  [/^grok-(2|3(?!-mini)|.*non-reasoning)/, { reasons: false }],
];

const PROVIDERS: readonly Provider[] = [
  {
    name: 'openai',
    at: /(^|\.)api\.openai\.com:/,
    dialect: OPENAI,
    toolsNeedResponses: /^gpt-(5\.([4-9]|\d\d)|[6-9])/,
  },
  {
    name: 'azure.ai.openai',
    at: /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn):/,
    dialect: OPENAI,
    // A deployment's name need not be its model's.
    models: [],
  },
  { name: 'deepseek', at: /^api\.deepseek\.com:/, dialect: { format: 'json_object', turnDefaults: THINKING_TURN } },
  { name: 'openrouter', at: /(^|\.)openrouter\.ai:/, dialect: {} },
  {
    name: 'gcp.gemini',
    at: /^generativelanguage\.googleapis\.com:/,
    dialect: { showsSchema: true, toolCallDefaults: UNSIGNED_CALL },
  },
  { name: 'anthropic', at: /^api\.anthropic\.com:/, dialect: { format: 'prompt' } },
  { name: 'x_ai', at: /(^|\.)api\.x\.ai:/, dialect: GROK },
  {
    name: 'dashscope',
    at: /(^|\.)(dashscope[\w-]*|maas)\.aliyuncs\.com:/,
    dialect: {
      multilingual: true,
      reasoningBeyondLimit: 131_072,
      reasoningCap: { field: 'thinking_budget', highest: 38_912 },
    },
    models: [
      [/^qwen(3\.[5-9]|[4-9])[\d.]*-(plus|flash|max)/, { tokenLimitField: 'max_completion_tokens' }],
      [/^qwen(-|2|3-(max|coder))(?!.*thinking)|-instruct/, { reasons: false }],
    ],
  },
  { name: 'ollama', at: /^ollama\.com:/, dialect: {} },
  { name: 'ollama', at: /:11434$/, fingerprint: 'fp_ollama', dialect: { cutsPrompts: true } },
];

const UNKNOWN: Omit<Provider, 'at'> = { name: 'openai_compatible', dialect: {} };

/** A client, or what stands for one that is yet to be made. */
export interface Served {
  readonly baseURL: string;
}

const rowAt = remembered((baseURL): Omit<Provider, 'at'> => {
  const { address = '', port } = addressOf(baseURL) ?? {};
  return PROVIDERS.find(({ at }) => at.test(`${address}:${port}`)) ?? UNKNOWN;
});

/** The table's row for a client's server. */
export const rowOf = ({ baseURL }: Served): Omit<Provider, 'at'> => rowAt(baseURL);

/** What a reply's `system_fingerprint` tells of its server. */
export const dialectSigned = (fingerprint: string): Partial<Dialect> | undefined =>
  fingerprint ? PROVIDERS.find((provider) => provider.fingerprint === fingerprint)?.dialect : undefined;

export const isListed = (server: Served): boolean => rowOf(server) !== UNKNOWN;

const dialectsAt = remembered((baseURL) =>
  remembered((billed): Dialect => {
    const { dialect, models = MODELS } = rowAt(baseURL);
    const model = billed.replace(/^(openai|anthropic|google|deepseek|x-?ai|models)\//, '');
    return Object.assign({}, SAFE, dialect, ...models.map(([name, own]) => name.test(model) && own));
  }),
);

/** What the table says of a model, whoever serves it. */
export const dialectNamed = (model: string): Dialect => dialectsAt('')(model);

/** What the table says of a server and a model. A gateway may put the maker before the name, as in `openai/gpt-5`. */
export const listedDialect = ({ baseURL }: Served, billed: string): Dialect => dialectsAt(baseURL)(billed);
