// Picks the examples' model from the environment.
import OpenAI from 'openai';
import type { Settings } from 'spancast';

export interface Choice {
  readonly settings: Settings;
  /** For the reader. */
  readonly label: string;
}

const DEEPSEEK_URL = 'https://api.deepseek.com';

async function firstModelAt(baseURL: string, apiKey = 'none'): Promise<string | undefined> {
  try {
    return (await new OpenAI({ baseURL, apiKey, maxRetries: 0, timeout: 10_000 }).models.list()).data[0]?.id;
  } catch (cause) {
    throw new Error(`${baseURL} did not list its models. Check OPENAI_BASE_URL, or set SPANCAST_MODEL.`, { cause });
  }
}

/** Undefined when no key and no server is set. */
export async function chooseModel(env: NodeJS.ProcessEnv = process.env): Promise<Choice | undefined> {
  const {
    OPENAI_BASE_URL: baseURL,
    OPENAI_API_KEY: apiKey,
    DEEPSEEK_API_KEY: deepSeekKey,
    SPANCAST_MODEL: named,
  } = env;
  if (baseURL) {
    const model = named || (await firstModelAt(baseURL, apiKey));
    return { settings: { model }, label: `${model} at ${new URL(baseURL).host}` };
  }
  if (deepSeekKey && !(apiKey && named && !named.startsWith('deepseek'))) {
    const model = named || 'deepseek-flash';
    const client = new OpenAI({ baseURL: DEEPSEEK_URL, apiKey: deepSeekKey, organization: null, project: null });
    return { settings: { client, model }, label: `${model} at DeepSeek` };
  }
  const model = named || 'gpt-5-mini';
  return apiKey ? { settings: { model }, label: `${model} at OpenAI` } : undefined;
}
