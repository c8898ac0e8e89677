// Patches an application's own client, so that its direct calls go down the model chain.
import type { OpenAI } from 'openai';
import { invalid } from '../../../errors/expect.js';
import { isSending } from '../../../model/sending.js';
import { reportFault } from '../../../scope/faults.js';
import { SETTLED, settlesWith } from '../../../scope/follow.js';
import { type Fields, isFields } from '../../../values/json.js';
import { directCall } from './direct-call.js';
import { ENDPOINTS } from './endpoints.js';

const INSTRUMENTED = Symbol.for('spancast.instrumented');
const CLIENT_KEYS = ['request', 'chat', 'responses', 'embeddings'];

type Method = (...args: unknown[]) => unknown;
type Wrapper = Method & { __wrapped?: boolean; __original?: Wrapper };

interface ApiPromise extends Promise<unknown> {
  _thenUnwrap(transform: (value: unknown) => unknown): ApiPromise;
}

type ApiPromiseClass = new (client: OpenAI, props: Promise<unknown>) => ApiPromise;

/** Puts `patch` in front of a method of one object. A prototype's method is looked up at each call, as before. */
function intercept(target: object, key: string, patch: (original: Wrapper, args: unknown[]) => unknown): void {
  if (typeof Reflect.get(target, key) !== 'function') return;
  const own = Object.getOwnPropertyDescriptor(target, key)?.value;
  const value: Method = (...args) => patch(own ?? Object.getPrototypeOf(target)[key], args);
  Object.defineProperty(target, key, { value, configurable: true, writable: true });
}

/** `promise`, and those that helpers such as `parse` make of it, as work that a role waits for. */
function lasting(promise: ApiPromise, settled: Promise<unknown>): ApiPromise {
  intercept(promise, '_thenUnwrap', (unwrap, args) => lasting(unwrap.apply(promise, args) as ApiPromise, settled));
  return settlesWith(promise, settled);
}

/** The class of this client's own copy of the library. A mock has none. */
function promiseClassOf(client: OpenAI): ApiPromiseClass | undefined {
  // A request whose options never come does nothing.
  const idle: Partial<ApiPromise> | undefined = client.request?.(new Promise<never>(() => {}));
  return idle?._thenUnwrap && (idle.constructor as ApiPromiseClass);
}

function patchPost(client: OpenAI, ApiPromise: ApiPromiseClass): void {
  intercept(client, 'post', (post, args) => {
    const [path, options] = args as [string, Fields | PromiseLike<Fields> | undefined];
    const endpoint = ENDPOINTS.get(path.replace(/\?.*/, ''));
    const hasJson = isFields(options) && ('then' in options || isFields(options.body));
    if (!endpoint || !hasJson || isSending()) return post.apply(client, args);
    const { props, settled, adopt } = directCall(client, endpoint, path, options);
    return lasting(new ApiPromise(client, props)._thenUnwrap(adopt), settled);
  });
}

function patchResource(resource: object): void {
  // OpenTelemetry's instrumentations wrap `create` on the prototype, and would count the tokens again.
  intercept(resource, 'create', (create, args) => {
    let plain = create;
    while (plain.__wrapped && plain.__original) plain = plain.__original;
    return plain.apply(resource, args);
  });
  for (const helper of ['stream', 'runTools']) {
    intercept(resource, helper, (start, args) => {
      const runner = start.apply(resource, args) as { done(): Promise<void> };
      // A getter, since `done()` tells the runner that its errors are handled.
      return Object.defineProperty(runner, SETTLED, { get: () => runner.done() });
    });
  }
}

/**
 * Traces, budgets, records and retries what the application asks of an `OpenAI` or `AzureOpenAI` client itself, on
 * openai 6 and 7. It changes `client` in place and gives it back.
 *
 * It covers chat completions, responses and embeddings, streamed or not, the helpers `parse`, `stream` and `runTools`,
 * and the clients of `withOptions()`. Other endpoints, such as images, audio and batches, are left alone, and so is a
 * mock, with a warning. You get the client's own `APIPromise`, `Stream` and error classes. The same client can be given
 * to `ask`, and OpenTelemetry's own `openai` instrumentation can stay on: nothing is counted twice. A role that returns
 * the promise or the stream stays open until the reply is whole.
 *
 * `budget`, `retry`, `timeoutMs`, `idleTimeoutMs`, `concurrency`, `cache`, `use` and `signal` apply, and `maxTokens`
 * where the call sets no limit. `client`, `model`, `api`, `fallback`, `temperature` and `params` do not. Nor does the
 * call get a role's instructions, the goal or the history.
 *
 * - The client's own retries are off. Attempts come from the request's `maxRetries`, else from `@Retry` or `retry`,
 *   else from the client's `maxRetries`. An error with HTTP 200 is retried if it may pass.
 * - A spent budget, a missing tenant, a timeout and a cancelled run throw a `SpancastError`. The helpers `stream` and
 *   `runTools` wrap it in an `OpenAIError`, as its `cause`.
 * - A stream's promise resolves with the first chunk, and it is retried only before that. Its usage is always asked
 *   for, but you get that chunk only with `include_usage`. With no finish reason it throws `REPLY_CUT`, and after
 *   `idleTimeoutMs` of silence `APIConnectionTimeoutError`.
 * - The raw response has the server's headers, and the same JSON written anew. A cached or replayed one has none of the
 *   server's headers.
 * - A link of `use` finds the rest of the body, tools included, in `call.params`. One that changes a streamed reply
 *   passes on `onText: undefined`, which holds the stream back until the reply is whole. None can answer for embeddings.
 */
export function instrument<Client extends OpenAI>(client: Client): Client {
  if (!isFields(client) || !CLIENT_KEYS.some((key) => key in client)) {
    // A string here is most likely a key, so it is not shown.
    const shown = typeof client === 'string' ? '…' : client;
    throw invalid('instrument()', 'its argument', 'an OpenAI instance, as in instrument(new OpenAI())', shown);
  }
  if (Object.hasOwn(client, INSTRUMENTED)) return client;
  const ApiPromise = promiseClassOf(client);
  if (!ApiPromise) {
    // Not an error, so that an application's tests go on working with their mock of `openai`.
    const message = 'This is a mock or a copy of a client, so its calls are neither traced nor budgeted.';
    reportFault(new Error(`${message} Outside tests, pass the OpenAI instance itself.`), 'instrument()');
    return client;
  }
  Object.defineProperty(client, INSTRUMENTED, { value: true });
  patchPost(client, ApiPromise);
  for (const resource of [client.chat.completions, client.responses, client.embeddings]) patchResource(resource);
  intercept(client, 'withOptions', (withOptions, args) => instrument(withOptions.apply(client, args) as OpenAI));
  return client;
}
