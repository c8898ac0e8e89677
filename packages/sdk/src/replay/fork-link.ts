// The link that makes a fork's change to a model call. It stands first, so that all below see the call as it now is.

import { ConfigError, ModelError } from '../errors/errors.js';
import type { ModelCall, NextModel } from '../model/call.js';
import type { Feature } from '../model/feature.js';
import type { Reply } from '../model/model.js';
import { hostedEffect } from '../model/request-shapes.js';
import type { Scope } from '../scope/scope.js';
import { fieldsOf } from '../values/json.js';
import type { Message } from '../values/message.js';
import { NO_TENANT } from './fixture.js';
import { withoutForeignTools } from './foreign-tools.js';
import type { Aim, Fork } from './fork.js';
import { checkRouted, homeOf, routed, withoutOtherModels } from './fork-model.js';
import { beforeOwnRequest } from './own-loop.js';
import { pathIn } from './paths.js';
import { type Recorder, recorderOf } from './recorder.js';

declare module '../model/call.js' {
  interface ModelCall {
    /** @internal Set where a fork's change is aimed at this call. */
    readonly aim?: Aim | undefined;
  }
}

/** Refusals of what was asked, which the program would meet in production too. */
const REQUEST_FAULTS = ['BAD_REQUEST', 'CONTEXT_TOO_LONG', 'REPLY_TOO_LARGE', 'FILTERED'];

/** A prompt's own system turn follows the role's instructions in one message, and stays. */
function instructed(messages: readonly Message[], old: string, instructions: string): Message[] {
  const [first, ...rest] = messages;
  if (first?.role !== 'system' && first?.role !== 'developer')
    return [{ role: 'system', content: instructions }, ...messages];
  const { role, content } = first;
  const own = old && typeof content === 'string' && content.startsWith(old) ? content.slice(old.length) : '';
  return [{ role, content: instructions + own }, ...rest];
}

function withInstructions(call: ModelCall, instructions: string): ModelCall {
  const { scope, messagesFor } = call;
  const old = scope.role?.instructions ?? '';
  return {
    ...call,
    scope: { ...scope, role: scope.role && { ...scope.role, instructions, version: undefined } },
    messages: instructed(call.messages, old, instructions),
    messagesFor: messagesFor && ((server) => instructed(messagesFor(server), old, instructions)),
  };
}

function changed(asked: ModelCall, fork: Fork, path: string): ModelCall {
  const nth = fork.count(path);
  const aim = asked.operation === 'chat' ? fork.aimAtModel(asked, path, nth) : undefined;
  const { instructions, model } = aim ? fork.change : {};
  const sent = routed(asked, model, () => fork.recordedAt(path, nth));
  const call = model === undefined ? sent : withoutOtherModels(sent);
  if (call.operation === 'chat') fork.home ??= call.refusal ? fork.recordedAt(path, nth).home : homeOf(call);
  // An instrumented client has no use for the run's model and fallback, and a change of the model replaces both.
  const refusal = call.refusal ?? (model === undefined && !call.params?.direct ? fork.refusal : undefined);
  return { ...(instructions === undefined ? call : withInstructions(call, instructions)), aim, refusal };
}

/** Whether a call failed for want of the fork's budget, a key or a server. */
function isFault(error: unknown, { budgets }: Fork): boolean {
  const { code, budget, replayed } = fieldsOf(error);
  if (replayed) return false;
  if (code === 'BUDGET_EXCEEDED') return budgets.includes(budget as string);
  return error instanceof ModelError ? !REQUEST_FAULTS.includes(error.code) : error instanceof ConfigError;
}

async function inFork(call: ModelCall, next: NextModel, recorder: Recorder, fork: Fork): Promise<Reply> {
  try {
    return await next(changed(call, fork, pathIn(recorder.journal, call.scope.path)));
  } catch (error) {
    if (!isFault(error, fork)) throw error;
    // A program that catches it would give a stock answer, which must not pass for the result of the change.
    fork.fault = recorder.halt(error as Error);
    throw error;
  }
}

/** Refuses live work that lacks its tenant: it would read nobody's data, or everybody's. */
export function checkHasTenant(scope: Scope): void {
  const recorder = recorderOf(scope);
  const fork = recorder?.player?.fork;
  if (!fork?.lacksTenant || (scope.tenant ?? NO_TENANT) !== NO_TENANT) return;
  const message =
    'The case must call a model or run a tool, which this application does only for a tenant, and it names none: a ' +
    'fixture leaves its tenant out. Give `tenant` (--tenant of eval and fork), such as one with test data. That tenant is not charged.';
  fork.fault = recorder?.halt(new ConfigError('TENANT_REQUIRED', message));
  throw fork.fault;
}

/** Refuses a live call that lacks its tenant or its provider, or with which the provider itself would act or store something. */
export function checkHarmless(call: ModelCall): void {
  checkHasTenant(call.scope);
  checkRouted(call);
  const effect = hostedEffect(call.params);
  if (!effect) return;
  throw new ConfigError(
    'EFFECT_IN_TRIAL',
    `A fork would have to make a call with ${effect}, whose effects it cannot hold back. ` +
      'Give that step an `output`, or change a later one.',
  );
}

export const forks: Feature = {
  model(call, next) {
    if (call.params?.direct) beforeOwnRequest(call);
    const recorder = recorderOf(call.scope);
    const fork = recorder?.player?.fork;
    const below: NextModel = call.scope.trial && call.params?.direct ? (sent) => withoutForeignTools(sent, next) : next;
    return fork ? inFork(call, below, recorder, fork) : below(call);
  },
};
