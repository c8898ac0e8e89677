// Patches an application's own client, so that its direct calls go down the model chain.
import type { OpenAI } from 'openai';
import { admission } from '../../../model/feature.js';
import { isSending } from '../../../model/sending.js';
import { reportFault } from '../../../scope/faults.js';
import { SETTLED, settlesWith } from '../../../scope/follow.js';
import { type Fields, fieldsOf, isFields } from '../../../values/json.js';
import type { Format } from '../../direct/format.js';
import { INSTRUMENTED, instrumentCopies, intercept } from '../../direct/intercept.js';
import { sendAdmitted } from '../../http/passing.js';
import { unwrapped } from '../wrapper.js';
import { OPENAI_FORMATS } from './formats.js';
import { post } from './post.js';

interface ApiPromise extends Promise<unknown> {
  asResponse(): Promise<Response>;
  _thenUnwrap(transform: (value: unknown) => unknown): ApiPromise;
}

type ApiPromiseClass = new (client: OpenAI, props: Promise<unknown>) => ApiPromise;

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
  intercept(client, 'post', (plain, args) => {
    const [path, options] = args as [string, Fields | PromiseLike<Fields> | undefined];
    const format = fieldsOf(OPENAI_FORMATS)[path.replace(/\?.*/, '')] as Format | undefined;
    const hasJson = isFields(options) && ('then' in options || isFields(options.body));
    if (!format || !hasJson || isSending()) {
      const url = client.baseURL + path;
      const admitted = admission({ url, headers: 'OpenAI/JS' });
      if (!admitted) return plain.apply(client, args);
      const props = Promise.all([options, admitted]).then(async ([own, pay]) => {
        let sent: ApiPromise | undefined;
        const response = await sendAdmitted(
          pay,
          url,
          { body: own?.body, signal: own?.signal as AbortSignal },
          (changed) => {
            sent = plain.call(client, path, { ...own, ...changed }) as ApiPromise;
            return sent.asResponse();
          },
        );
        return { ...fieldsOf(await fieldsOf(sent).responsePromise), response };
      });
      return new ApiPromise(client, props);
    }
    const { props, settled, adopt } = post(client, format, path, options);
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

export function instrumentOpenAI(given: OpenAI): void {
  const client = unwrapped(given);
  if (Object.hasOwn(client, INSTRUMENTED)) return;
  const ApiPromise = promiseClassOf(client);
  if (!ApiPromise) {
    // Not an error, so that an application's tests go on working with their mock of `openai`.
    const message = 'This is a mock or a copy of a client, so its calls are neither traced nor budgeted.';
    reportFault(new Error(`${message} Outside tests, pass the OpenAI instance itself.`), 'instrument()');
    return;
  }
  Object.defineProperty(client, INSTRUMENTED, { value: true });
  patchPost(client, ApiPromise);
  for (const resource of [client.chat.completions, client.responses, client.embeddings]) patchResource(resource);
  instrumentCopies(client, instrumentOpenAI);
}
