// Notices the model calls that a run makes around Spancast, which no budget can cap.
import { subscribe } from 'node:diagnostics_channel';
import type { ClientRequest } from 'node:http';
import { ConfigError } from '../errors/errors.js';
import { invalid } from '../errors/expect.js';
import type { Feature } from '../model/feature.js';
import { settingsIn } from '../model/options.js';
import { asksForMessage, asksForResponse } from '../model/request-shapes.js';
import { isSending } from '../model/sending.js';
import { reportFault } from '../scope/faults.js';
import { book } from '../scope/run-state.js';
import { currentScope, type Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { fieldsOf, parseAtAnyDepth } from '../values/json.js';

export interface UnmeteredSettings {
  /**
   * What becomes of a run under a budget that calls a model with a client that `instrument` does not cover.
   * By default it fails with an `UnmeteredCallError`, at its next step or its end. With `allow` it goes on. Either way
   * the call is in `usage.unmeteredCalls`, and `usage.usd` is undefined.
   *
   * Such a call is a POST, by `fetch` or `node:http` and outside a `Model`, to a path that ends as a request for chat
   * completions, Gemini's `generateContent`, Vercel's gateway or a model on Bedrock or Vertex AI does. One to `/messages`
   * or `/responses` counts if its body is that of Anthropic's or OpenAI's API, or it has Anthropic's version header.
   */
  unmetered?: 'fail' | 'allow';
}

declare module '../model/settings.js' {
  interface ModelSettings extends UnmeteredSettings {}
}

/** A run under a budget has called a model around Spancast. */
export class UnmeteredCallError extends ConfigError {
  static {
    UnmeteredCallError.prototype.name = 'UnmeteredCallError';
  }

  /** What the run gave, where it came to its end. It has been paid for. */
  readonly output: unknown;

  constructor(address: string, output?: unknown) {
    super(
      'UNMETERED_CALL',
      `A model was called at ${address} with a client that Spancast does not see, so no budget could cap it. Add this ` +
        "line where the program starts: instrument(). For a client that has a fetch of its own, use instrument(client) or instrument(thatFetch). To let such calls be, set unmetered: 'allow'.",
    );
    this.output = output;
  }
}

const MODEL_PATH =
  /\/(chat\/completions|language-model)$|(?<!count-tokens):(stream)?(generateContent|rawPredict)$|\/model\/[^/]+\/(converse|invoke)[\w-]*$/i;
/** Mail, chat and form services have these too. */
const COMMON_PATH = /\/(messages|responses)$/;

function notice(scope: Scope, address: string): void {
  const { run, role, purpose, tenant } = scope;
  const who = { purpose, agent: role?.agent, role: role?.name, tenant, runId: run?.runId, traceId: run?.traceId };
  book(scope, {
    ...who,
    inputTokens: 0,
    outputTokens: 0,
    usd: undefined,
    estimated: false,
    model: '',
    provider: '',
    unmetered: true,
  });
  if (scope.budgets.length === 0 || settingsIn(scope).unmetered === 'allow') return;
  if (run?.open) run.doom ??= (output) => new UnmeteredCallError(address, output);
  else reportFault(new UnmeteredCallError(address), 'budget');
}

/** `body` as it is, with a look at it when it has been sent. */
async function* watched(body: AsyncIterable<Uint8Array>, look: (text: string) => void): AsyncGenerator<Uint8Array> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of body) {
    // An upload is not held.
    if (chunks.length > 0 || Buffer.from(chunk.subarray(0, 64)).toString().trimStart().startsWith('{'))
      chunks.push(chunk);
    yield chunk;
  }
  look(Buffer.concat(chunks).toString());
}

/** Notices a request by its path. Gives the way to do so by its body, where the path leaves it open. */
function inspect(
  method: string,
  host: string,
  target: string,
  isAnthropic: boolean,
): ((body: string) => void) | undefined {
  const scope = currentScope();
  if (method !== 'POST' || (!scope.run && scope.budgets.length === 0) || isSending()) return undefined;
  const path = target.replace(/\?.*/, '');
  const isCommon = COMMON_PATH.test(path);
  if (MODEL_PATH.test(path) || (isCommon && isAnthropic)) notice(scope, host + path);
  else if (isCommon) {
    const fits = path.endsWith('/messages') ? asksForMessage : asksForResponse;
    return (body) => fits(fieldsOf(parseAtAnyDepth(body))) && notice(scope, host + path);
  }
  return undefined;
}

interface UndiciRequest {
  readonly method: string;
  readonly origin: string;
  readonly path: string;
  body: unknown;
}

function onFetch(message: unknown): void {
  const { request } = message as { request: UndiciRequest };
  const { method, origin, path, body } = request;
  const look = inspect(method, String(origin).replace(/^\w+:\/\//, ''), path, false);
  if (look && Buffer.isBuffer(body)) look(body.toString());
  else if (look && Object(body)[Symbol.toStringTag] === 'AsyncGenerator')
    request.body = watched(body as AsyncIterable<Uint8Array>, look);
}

function onHttp(message: unknown): void {
  const { request } = message as { request: ClientRequest };
  inspect(request.method, request.host, request.path, request.hasHeader('anthropic-version'));
}

const listening = shared('listening for unmetered calls', () => ({ hasBegun: false }));

function listen(): void {
  if (listening.hasBegun) return;
  listening.hasBegun = true;
  subscribe('undici:request:create', onFetch);
  subscribe('http.client.request.start', onHttp);
}

export const unmeteredCalls: Feature = {
  options: {
    setting: {
      unmetered(value: unknown, owner) {
        if (value !== 'fail' && value !== 'allow') throw invalid(owner, 'unmetered', "'fail' or 'allow'", value);
      },
    },
  },
  layer({ budget }) {
    if (budget) listen();
    return undefined;
  },
  begin: listen,
  errors: { UnmeteredCallError },
};
