// Everything that differs between providers. docs/providers.md has the same table for users.
import type { OpenAI } from 'openai';

/** How to word a request for one server and model. */
export interface Dialect {
  readonly api: 'chat' | 'responses';
  readonly tokenLimitField: 'max_tokens' | 'max_completion_tokens';
  /** The strongest `response_format` that the server takes. */
  readonly format: 'json_schema' | 'json_object' | 'prompt';
  /** Whether the model is shown a `json_schema`. A local server only constrains sampling with it. */
  readonly showsSchema: boolean;
  /** Where this is false, a response format keeps the model from calling tools. */
  readonly formatWithTools: boolean;
  readonly strictTools: boolean;
  /** Fields that are left out of the request body. */
  readonly omit: readonly string[];
  /** Whether providers' own fields are removed from earlier assistant turns. */
  readonly plainTurns: boolean;
  /** What an earlier assistant turn must have when there are tools, even if another model wrote it. */
  readonly turnDefaults?: Readonly<Record<string, unknown>>;
  /** The same for the first tool call of such a turn. */
  readonly toolCallDefaults?: Readonly<Record<string, unknown>>;
}

interface Provider {
  /** For `gen_ai.provider.name`. */
  readonly name: string;
  /** Matched against `host:port`. */
  readonly at: RegExp;
  readonly dialect: Partial<Dialect>;
  /** Models that take tools only through the Responses API while they reason. */
  readonly toolsNeedResponses?: RegExp;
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

const PROVIDERS: readonly Provider[] = [
  {
    name: 'openai',
    at: /(^|\.)api\.openai\.com:/,
    dialect: OPENAI,
    toolsNeedResponses: /^gpt-(5\.([4-9]|\d\d)|[6-9])/,
  },
  { name: 'azure.ai.openai', at: /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn):/, dialect: OPENAI },
  { name: 'deepseek', at: /^api\.deepseek\.com:/, dialect: { format: 'json_object', turnDefaults: THINKING_TURN } },
  { name: 'openrouter', at: /(^|\.)openrouter\.ai:/, dialect: {} },
  {
    name: 'gcp.gemini',
    at: /^generativelanguage\.googleapis\.com:/,
    dialect: { showsSchema: true, toolCallDefaults: UNSIGNED_CALL },
  },
  { name: 'anthropic', at: /^api\.anthropic\.com:/, dialect: { format: 'prompt' } },
  { name: 'ollama', at: /:11434$|^ollama\.com:/, dialect: {} },
];

const UNKNOWN: Omit<Provider, 'at'> = { name: 'openai_compatible', dialect: {} };

export interface Server {
  readonly provider: string;
  readonly address: string;
  readonly port: number;
}

interface Known {
  readonly baseURL: string;
  readonly server: Server;
  readonly dialect: Dialect;
  readonly toolsNeedResponses: RegExp | undefined;
}

const known = new WeakMap<OpenAI, Known>();

/** The table's row for a client's server. */
export function rowOf(client: OpenAI): Known {
  const { baseURL } = client;
  const cached = known.get(client);
  if (cached?.baseURL === baseURL) return cached;
  const url = URL.canParse(baseURL) ? new URL(baseURL) : undefined;
  const address = url?.hostname.replace(/^\[|\]$/g, '') ?? '';
  const port = Number(url?.port || (url?.protocol === 'http:' ? 80 : 443));
  const { name, dialect, toolsNeedResponses } = PROVIDERS.find(({ at }) => at.test(`${address}:${port}`)) ?? UNKNOWN;
  const server = { provider: name, address, port };
  const row = { baseURL, server, dialect: { ...SAFE, ...dialect }, toolsNeedResponses };
  known.set(client, row);
  return row;
}

export function serverOf(client: OpenAI): Server {
  return rowOf(client).server;
}
