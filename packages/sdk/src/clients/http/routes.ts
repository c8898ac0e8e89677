// Which requests are calls of a model, by their path, their headers and their body.
import { asksForMessage, asksForResponse, hasMessages, PREDICTS_EMBEDDINGS } from '../../model/request-shapes.js';
import { isSending } from '../../model/sending.js';
import { type Fields, isFields, parseAtAnyDepth } from '../../values/json.js';
import { formatOf } from '../ai-sdk/format.js';
import { anthropicFormat } from '../anthropic/format.js';
import type { Format } from '../direct/format.js';
import { geminiEmbeddings } from '../gemini/embeddings.js';
import { geminiFormat } from '../gemini/format.js';
import { OPENAI_FORMATS } from '../openai/instrument/formats.js';

export interface HttpRequest {
  readonly url: string;
  readonly headers: Headers;
  readonly body: string;
  readonly signal: AbortSignal | undefined;
}

interface Reading {
  readonly format: Format;
  /** What the path or the headers say that other formats have in the body. It is never sent. */
  readonly implied?: Fields;
}

export interface Route extends Reading {
  /** The end of the path. What is before it is the server's base URL. */
  readonly path: string;
  readonly deployment: string | undefined;
  /** The caller's body. */
  readonly given: Fields;
}

/** Nothing where the request is another service's. `named` has the groups of the path. */
type Reader = (body: Fields, named: Record<string, string | undefined>, headers: Headers) => Reading | false;

/** Vercel's gateway, which serves the AI SDK's models that are given as a string. */
const readGateway: Reader = ({ prompt }, _named, headers) => {
  const [model, stream, version] = ['id', 'streaming', 'specification-version'].map((name) =>
    headers.get(`ai-language-model-${name}`),
  );
  if (!Array.isArray(prompt) || (version !== '3' && version !== '4')) return false;
  const format = formatOf({ specificationVersion: `v${version}`, provider: 'gateway' });
  // The body repeats the request's headers, which are no part of what is asked.
  return {
    format: { ...format, provider: 'gateway' },
    implied: { model, stream: stream === 'true', headers: undefined },
  };
};

const readEmbeddings: Reader = ({ content, requests, instances }, { model }) =>
  Boolean(content ?? requests ?? instances) && { format: geminiEmbeddings, implied: { model } };

const ROUTES: readonly (readonly [end: RegExp, read: Reader])[] = [
  [/\/chat\/completions$/, (body) => hasMessages(body) && { format: OPENAI_FORMATS['/chat/completions'] }],
  [/\/responses$/, (body) => asksForResponse(body) && { format: OPENAI_FORMATS['/responses'] }],
  [
    /\/embeddings$/,
    ({ model, input }, { deployment }) =>
      Boolean((model ?? deployment) && input) && { format: OPENAI_FORMATS['/embeddings'] },
  ],
  [/\/messages$/, (body) => asksForMessage(body) && { format: anthropicFormat }],
  [
    /\/anthropic\/models\/(?<model>[^/:]+):(streamR|r)awPredict$/,
    (body, { model }) => asksForMessage(body) && { format: anthropicFormat, implied: { model } },
  ],
  [
    /\/(?<model>[^/:]+):(generateContent|(?<stream>stream)GenerateContent)$/,
    (body, { model, stream }) =>
      'contents' in body && { format: geminiFormat, implied: { model, ...(stream && { stream: true }) } },
  ],
  [/\/(?<model>[^/:]+):(embedContent|batchEmbedContents)$/, readEmbeddings],
  [PREDICTS_EMBEDDINGS, readEmbeddings],
  [/\/language-model$/, readGateway],
];

export const withoutQuery = (url: string): string => url.replace(/[?#].*/, '');

/** Azure's name for a model. */
export const deploymentIn = (address: string): string | undefined => /\/deployments\/([^/]+)\//.exec(address)?.[1];

type Target = Pick<HttpRequest, 'url' | 'headers'>;

/** A fork or a link may have changed the model of a request that names it in its path or a header. */
export function addressedTo(model: unknown, { implied, path }: Route, { url, headers }: Target): Target {
  if (implied?.model === undefined || model === implied.model) return { url, headers };
  if (path.includes(':')) {
    const name = encodeURIComponent(String(model).replace(/^models\//, '')).replaceAll('%40', '@');
    return { url: url.replace(path, path.replace(`/${implied.model}:`, `/${name}:`)), headers };
  }
  const renamed = new Headers(headers);
  renamed.set('ai-language-model-id', String(model));
  return { url, headers: renamed };
}

/** Whether a request may be a model call, and is not one of Spancast's own. */
export function mayBeCall(url: string, method: string | undefined): boolean {
  if (method?.toUpperCase() !== 'POST' || isSending()) return false;
  const address = withoutQuery(url);
  return ROUTES.some(([end]) => end.test(address)) && URL.canParse(url);
}

/** Any other body, such as an upload, is not waited for. `fetch` calls a string plain text. */
export const mayBeJson = (headers: Headers): boolean =>
  /^($|application\/json|text\/plain)/i.test(headers.get('content-type') ?? '');

export function routeOf({ url, headers, body }: HttpRequest): Route | undefined {
  // At any depth, or a call could hide from its budget.
  const [address, given] = [withoutQuery(url), parseAtAnyDepth(body)];
  // A signature covers the body, which a budget must be able to change.
  if (!isFields(given) || headers.get('authorization')?.startsWith('AWS4-')) return undefined;
  const deployment = deploymentIn(address);
  for (const [end, read] of ROUTES) {
    const match = end.exec(address);
    const reading = match && read(given, { ...match.groups, deployment }, headers);
    if (reading) return { ...reading, path: match[0], deployment, given };
  }
  return undefined;
}
