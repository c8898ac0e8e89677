// Which requests are calls of a model, by their path and their body.
import type { Fields } from '../../values/json.js';
import { anthropicFormat } from '../anthropic/format.js';
import type { Format } from '../direct/format.js';
import { geminiFormat } from '../gemini/format.js';
import { OPENAI_FORMATS } from '../openai/instrument/formats.js';

export interface Route {
  readonly format: Format;
  /** The end of the path. What is before it is the server's base URL. */
  readonly path: string;
  /** What the path says that other formats have in the body. */
  readonly implied: Fields;
  readonly deployment: string | undefined;
  /** Whether a body is this format's, since other services have such paths too. */
  fits(body: Fields): boolean;
}

const hasMessages = ({ messages }: Fields): boolean => Array.isArray(messages);
const hasModel = ({ model }: Fields): boolean => typeof model === 'string';

const ROUTES: readonly (readonly [end: RegExp, format: Format, fits: Route['fits']])[] = [
  [/\/chat\/completions$/, OPENAI_FORMATS['/chat/completions'], hasMessages],
  [/\/responses$/, OPENAI_FORMATS['/responses'], (body) => (hasModel(body) && 'input' in body) || 'prompt' in body],
  [/\/embeddings$/, OPENAI_FORMATS['/embeddings'], (body) => hasModel(body) && 'input' in body],
  [/\/messages$/, anthropicFormat, (body) => hasModel(body) && hasMessages(body)],
  [/\/anthropic\/models\/(?<model>[^/:]+):(streamR|r)awPredict$/, anthropicFormat, hasMessages],
  [
    /\/(?<model>[^/:]+):(generateContent|(?<stream>stream)GenerateContent)$/,
    geminiFormat,
    (body) => 'contents' in body,
  ],
];

/** `address` is a URL without its query. */
export function routeOf(address: string): Route | undefined {
  for (const [end, format, fits] of ROUTES) {
    const match = end.exec(address);
    if (!match) continue;
    const { model, stream } = match.groups ?? {};
    const implied = { ...(model && { model }), ...(stream && { stream: true }) };
    return { format, path: match[0], implied, fits, deployment: /\/deployments\/([^/]+)\//.exec(address)?.[1] };
  }
  return undefined;
}
