// Runs forks of recordings under one budget, and keeps their books.

import { context, ROOT_CONTEXT } from '@opentelemetry/api';
import { instrumentForks } from '../clients/http/everywhere.js';
import { ConfigError } from '../errors/errors.js';
import { expectFunction, expectText } from '../errors/expect.js';
import type { Settings } from '../model/settings.js';
import { requestOf } from '../replay/fixture.js';
import { type Change, FORK, Fork, type WouldRun } from '../replay/fork.js';
import { inPlaceOfDefault } from '../replay/fork-model.js';
import { emptyRecording, type RecordedCall, type Recording, tokensOf } from '../replay/format.js';
import type { Home } from '../replay/models.js';
import { checkLive } from '../replay/run-options.js';
import { checkHasSettings, keptSettings, withRecordedSettings } from '../replay/run-settings.js';
import { readRecording } from '../replay/stored.js';
import { plainCopy } from '../replay/values.js';
import { config } from '../scope/config.js';
import { WITHHELD } from '../scope/masks.js';
import { type AnyMember, functionOf } from '../scope/member.js';
import { currentScope, inScope } from '../scope/scope.js';
import { isFatal, throwIfAborted } from '../scope/signals.js';
import { summarize, type TrialKind, type Usage, type UsageEvent } from '../scope/usage.js';
import { memberInfo } from '../team/members.js';
import { fieldsOf } from '../values/json.js';
import { readToEnd } from './read-output.js';
import { type Attempt, attempt, inTrial } from './trial.js';

/** The settings are those of each run, except `budget`, which is for all of them together. */
export interface ForkSettings extends Settings {
  /** Masks what changes from run to run, such as dates and ids, so that a request with them counts as unchanged. */
  normalize?: (text: string) => string;
  /**
   * Whom a case runs for that names no tenant, as a fixture never does. Default: the caller's. With none, under
   * `requireTenant` or a `perTenant` budget in `configure()`, a live model call or tool throws `TENANT_REQUIRED`, and
   * its case is not run. `update` keeps what the tools read, so choose a tenant with test data.
   */
  tenant?: string;
  /**
   * The tools of your own loop, as in LangChain or the AI SDK, that are safe to run. A reply that asks for any other
   * throws `EFFECT_IN_TRIAL`, unless a Spancast tool stands for it. It lets no Spancast tool have its effect.
   */
  live?: readonly string[];
  signal?: AbortSignal;
}

export const FORK_KEYS = ['normalize', 'tenant', 'live', 'signal'];

/** The model calls that a recording has answered, and the tokens that they took when they were made. */
export interface Saved {
  readonly calls: number;
  readonly tokens: number;
}

export interface Forked extends Attempt {
  readonly runId: string;
  readonly saved: Saved;
  readonly wouldRun: readonly WouldRun[];
  readonly unseen: readonly string[];
  /** The fork's own, with the input of its origin. */
  readonly recording: Recording;
  /** Whether its calls were other than the recorded ones. */
  readonly hasLeft: boolean;
  /** Whether its error came from the set-up, the budget or the server, and so says nothing of the program. */
  readonly isFault: boolean;
}

function savedBy(served: readonly RecordedCall[]): Saved {
  const replies = served.filter(({ kind }) => kind === 'model');
  return { calls: replies.length, tokens: tokensOf(replies) };
}

/** Whether the application calls no model without a tenant. */
const hasTenants = (): boolean =>
  config().requireTenant || [config().budget].flat().some((one) => fieldsOf(one).perTenant);

export class Forking {
  readonly #charges: UsageEvent[] = [];
  /** Where the first chat call of its forks went. A scorer that names no model asks there too. */
  #home: Home | undefined;

  private constructor(
    private readonly settings: ForkSettings,
    private readonly budgets: readonly string[],
    private readonly live: readonly string[],
    private readonly whole?: Forking,
  ) {}

  static run<T>(kind: TrialKind, options: ForkSettings, body: (forking: Forking) => Promise<T>): Promise<T> {
    const owner = `${kind}()`;
    const { budget, signal, live = [], ...settings } = options;
    checkLive(owner, live);
    expectFunction(owner, 'normalize', settings.normalize);
    expectText(owner, 'tenant', settings.tenant);
    if (settings.model !== undefined) settings.model = inPlaceOfDefault(settings);
    const names = [budget ?? []].flat().map((one) => ('name' in one ? one.name : owner));
    // A call that no link sees would be paid for, under no budget and with its tools run for real.
    instrumentForks();
    return inTrial(kind, { budget, signal }, [], () => body(new Forking(settings, names, live)));
  }

  /** The same, with books of its own besides these. */
  part(): Forking {
    return new Forking(this.settings, this.budgets, this.live, this);
  }

  #book(charge: UsageEvent): void {
    this.#charges.push(charge);
    if (this.whole) this.whole.#book(charge);
  }

  get usage(): Usage {
    return summarize(this.#charges);
  }

  get normalize(): ForkSettings['normalize'] {
    return this.settings.normalize;
  }

  /** Calls `member` on the recording's input. */
  async member(origin: Recording, member: AnyMember, change: Change = {}): Promise<Forked> {
    const name = memberInfo(member, 'The team').name ?? 'The team';
    const fn = functionOf(member);
    if ((origin.input === undefined || origin.input === WITHHELD) && fn.length > 0) {
      throw new ConfigError(
        'RECORDING_NO_INPUT',
        `${name} takes an input, and the recording has none: the run called no role, or the input was no plain JSON, ` +
          'too large, redacted, or refused by a guard. Give it to "spancast fork" or "spancast fixture" as --input, or ' +
          'give a function that supplies it, such as () => team(input).',
      );
    }
    return this.call('fork', origin, fn, change);
  }

  async call(
    name: 'fork' | 'scoring',
    origin: Recording,
    fn: (...args: never[]) => unknown,
    change: Change,
  ): Promise<Forked> {
    const fork = new Fork(origin, change, this.budgets, name === 'scoring' ? this.#home : undefined);
    const tenant = origin.tenant ?? this.settings.tenant ?? currentScope().tenant;
    const { args, ...request } = requestOf({ ...origin, tenant });
    // A scorer reads no tenant's data.
    fork.lacksTenant = name === 'fork' && tenant === undefined && hasTenants();
    fork.refusal = checkHasSettings(origin, this.settings);
    const options = {
      ...withRecordedSettings(origin, this.settings, fork.mayPay),
      ...request,
      name,
      replay: origin,
      [FORK]: fork,
    };
    const standIn = (name: string, args: unknown): unknown => fork.wouldRun.push({ name, args, recorded: false });
    const trial = { ...currentScope().trial, live: [], harmless: this.live, standIn };
    // Another tenant than the caller's would leave the budget behind.
    const scope = { ...currentScope(), trial, tenant: undefined, beforeTenant: undefined };
    const { charges, ...ran } = await context.with(ROOT_CONTEXT, () =>
      inScope(scope, () => attempt(() => readToEnd(fn(...args)), options)),
    );
    for (const charge of charges) this.#book(charge);
    if (name === 'fork') this.#home ??= fork.home;
    throwIfAborted(scope.signal);
    const { runId, outcome, output, error } = ran;
    // A run that makes no call stores nothing.
    const party = { tenant: request.tenant, conversationId: origin.conversationId };
    const own = (await readRecording(fork.store, runId, party)) ?? {
      ...emptyRecording(runId),
      outcome,
      output: plainCopy(output),
    };
    const { input, spread, goal, history, lacksSettings, redacted } = origin;
    // What only this fork was given must not stay with a case, where it would hide a change in `configure()`.
    const settings = keptSettings(options, (key) => origin.settings?.[key] !== undefined);
    return {
      ...ran,
      saved: savedBy(fork.served),
      wouldRun: fork.wouldRun,
      unseen: [...fork.unseen],
      recording: { ...own, input, spread, goal, history, settings, lacksSettings, redacted },
      hasLeft: fork.hasLeft,
      isFault: outcome === 'failed' && (fork.fault !== undefined || (isFatal(error) && !fieldsOf(error).replayed)),
    };
  }
}
