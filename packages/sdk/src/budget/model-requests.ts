// Tells a paid request to a model from one to another service, by what can be seen of it from outside.
import { asksForMessage, asksForResponse, PREDICTS_EMBEDDINGS } from '../model/request-shapes.js';
import type { Fields } from '../values/json.js';

export interface Seen {
  readonly host: string;
  readonly path: string;
  /** As one text, in any layout. */
  readonly headers: string;
}

interface ModelRequestKind {
  /** Whether `instrument` sends it down the chain. */
  readonly canMeter: boolean;
  /** Whether, though it does not, the reply may tell its usage. */
  readonly mayTell?: boolean;
  /** Set where only the body can tell. */
  readonly fits?: (body: Fields) => boolean;
}

const METERED =
  /\/(chat\/completions|language-model)$|(?<!count-tokens):(stream)?(generateContent|rawPredict)$|:(embedContent|batchEmbedContents)$|\/model\/[^/]+\/(converse|invoke)[\w-]*$/i;
/** A bare `:predict` is also that of TensorFlow Serving and KServe. */
const GOOGLE_OTHERS =
  /(\/publishers\/[^/]+\/models\/|\/models\/(imagen|veo|gemini|lyria))[^/]*:predict(LongRunning)?$|:(batchGenerateContent|asyncBatchEmbedContent)$/;
/** These paths, and all below, are other services' too. */
const TELLING =
  /\/(completions|images\/(generations|edits|variations)|audio\/(speech|transcriptions|translations)|responses\/compact)$/;
const OTHERS =
  /\/(videos(\/edits|\/extensions|\/[^/]+\/remix)?|interactions|batches|threads(\/[^/]+)?\/runs|(embedding|image|video|speech|transcription|reranking)-model)$/;

const MODEL_HOST = /^(api\.openai\.com|[^:]+\.openai\.azure\.com)(:|$)/;
const MODEL_CLIENT = /OpenAI\/JS|\bai-sdk\/|google-genai-sdk\/|anthropic-version/;

const namesModel = ({ model, prompt, input }: Fields): boolean =>
  typeof model === 'string' && (prompt ?? input) !== undefined;

/** Undefined for a POST that is no model's. */
export function kindOf({ host, path, headers }: Seen): ModelRequestKind | undefined {
  if (METERED.test(path) || PREDICTS_EMBEDDINGS.test(path)) return { canMeter: true };
  if (GOOGLE_OTHERS.test(path)) return { canMeter: false };
  if (path.endsWith('/responses')) return { canMeter: true, fits: asksForResponse };
  if (path.endsWith('/messages'))
    return { canMeter: true, fits: headers.includes('anthropic-version') ? undefined : asksForMessage };
  const canMeter = path.endsWith('/embeddings');
  const mayTell = TELLING.test(path);
  if (!canMeter && !mayTell && !OTHERS.test(path)) return undefined;
  return { canMeter, mayTell, fits: MODEL_HOST.test(host) || MODEL_CLIENT.test(headers) ? undefined : namesModel };
}
