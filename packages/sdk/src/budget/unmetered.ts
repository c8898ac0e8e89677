// What becomes of the model calls that pass no link, and for which no budget can reserve.
import { ConfigError } from '../errors/errors.js';
import { invalid } from '../errors/expect.js';
import { configuredLimits } from '../model/bounds.js';
import { checkMayAsk } from '../model/chain.js';
import type { Feature, PassingRequest, Pay } from '../model/feature.js';
import { settingsIn } from '../model/options.js';
import { isSending } from '../model/sending.js';
import { reportFault } from '../scope/faults.js';
import { book } from '../scope/run-state.js';
import { currentScope, type Scope } from '../scope/scope.js';
import { throwIfAborted } from '../scope/signals.js';
import { fieldsOf, parseAtAnyDepth } from '../values/json.js';
import { kindOf } from './model-requests.js';
import { watchOutgoing } from './outgoing.js';
import { chargeOverheard } from './overheard.js';
import { refuseIfExhausted } from './refusal.js';
import { type Line, limitOf, lineOf, termsOf } from './terms.js';

export interface UnmeteredSettings {
  /**
   * What becomes of a run under a budget that calls a model with a client that `instrument` does not cover.
   * By default it fails with an `UnmeteredCallError`, at its next step or its end. With `allow` it goes on. Either way
   * the call is in `usage.unmeteredCalls`, and `usage.usd` is undefined.
   *
   * Some calls cannot be reserved for with any client: images, audio, video, batches, legacy completions, Assistants'
   * runs, Google's `predict` and interactions, and the gateway's models other than language models. They pass no link
   * and are not recorded. Whatever is set here, an instrumented client's throws `BudgetExceededError` unsent once a
   * budget is exhausted: its limit is reached, or what is left has been too little for a call. It is refused like any
   * call after an abort or a timeout, or for want of a tenant.
   *
   * An instrumented client's images, audio, legacy completions and compactions in OpenAI's format are charged afterwards,
   * where the reply tells their usage or cost, as that of `gpt-image-1`, `gpt-4o-transcribe` and `whisper-1` does. So
   * those in flight can take a budget past its limit. The rest, such as DALL·E and speech, are in `usage.unmeteredCalls`.
   * For those, and where a budget's unit has no figure (dollars with no price, tokens for `whisper-1`), the error by
   * default goes to `onFault` and the run goes on. With `fail` they fail the run, and its next one is not sent.
   *
   * A call is a POST, by `fetch` or `node:http` and outside a `Model`. Its path alone tells for chat completions, Gemini,
   * and a model on Bedrock or Vertex AI. One that other services have too, such as `/messages`, `/embeddings` or
   * `/completions`, counts only with the body of a model's request, or from a provider's own library or to OpenAI's host.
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

  constructor(address: string, output?: unknown, canMeter = true) {
    super(
      'UNMETERED_CALL',
      canMeter
        ? `A model was called at ${address} with a client that Spancast does not see, so no budget could cap it. Add this ` +
            "line where the program starts: instrument(). For a client that has a fetch of its own, use instrument(client) or instrument(thatFetch). To let such calls be, set unmetered: 'allow'."
        : `A model was called at ${address}, and Spancast cannot meter that call, so no budget could cap it. It charges ` +
            "images and audio only where an instrumented client's reply tells their usage, and in dollars only at a known price. " +
            "Limit other calls in your own code or at the provider, and then put them in withScope({ unmetered: 'allow' }, …).",
    );
    this.output = output;
  }
}

function notice(scope: Scope, address: string, canMeter: boolean): void {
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
  // What cannot be metered, such as an image, calls no tool.
  for (let open = run; open && canMeter; open = open.parent) open.hasAskedUnseen = true;
  reportUncapped(scope, address, canMeter);
}

function reportUncapped(scope: Scope, address: string, canMeter: boolean): void {
  const { run } = scope;
  const { unmetered } = settingsIn(scope);
  if (scope.budgets.length === 0 || unmetered === 'allow') return;
  const errorWith = (output?: unknown): Error => new UnmeteredCallError(address, output, canMeter);
  // Where nothing can bring the call under its budget, to fail by default would only forbid it.
  if (run?.open && (canMeter || unmetered === 'fail')) run.doom ??= errorWith;
  else reportFault(errorWith(), 'budget');
}

async function admitted(scope: Scope, address: string): Promise<Pay> {
  const { tenant } = scope;
  throwIfAborted(scope.signal);
  checkMayAsk(scope);
  const lines: Line[] = [];
  for (const terms of scope.budgets.map(termsOf)) lines.push(lineOf(terms, tenant, await limitOf(terms, tenant)));
  await refuseIfExhausted(lines, scope);
  const startedAt = performance.now();
  return async (heard) => {
    const event = heard && (await chargeOverheard(heard, { scope, lines, startedAt }));
    if (!event) return notice(scope, address, false);
    const lacksFigure = ({ terms }: Line): boolean =>
      (terms.tokens !== undefined && !heard.usage) || (terms.usd !== undefined && event.usd === undefined);
    if (lines.some(lacksFigure)) reportUncapped(scope, address, false);
  };
}

/** What cannot be reserved for is held back once a budget is spent, and charged where its reply tells the cost. */
function admit({ url, headers, body = '' }: PassingRequest): Promise<Pay | undefined> | undefined {
  if (isSending() || !URL.canParse(url)) return undefined;
  const { host, pathname: path } = new URL(url);
  const kind = kindOf({ host, path, headers });
  if (!kind || kind.canMeter || kind.fits?.(fieldsOf(parseAtAnyDepth(body))) === false) return undefined;
  const outer = currentScope();
  const scope = outer.run ? outer : configuredLimits('The call')(outer);
  return admitted(scope, host + path).then((pay) => (kind.mayTell ? pay : undefined));
}

const listen = (): void => watchOutgoing(notice);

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
  admit,
  errors: { UnmeteredCallError },
};
