// The one way to a model, and the one way to a tool: through each feature's link, in the order of run/chain.ts.
import { ConfigError } from '../errors/errors.js';
import { config } from '../scope/config.js';
import { noteSent } from '../scope/inputs.js';
import { finished } from '../scope/member.js';
import { markSideEffect } from '../scope/retry.js';
import { throwIfDoomed, trackBusy } from '../scope/run-state.js';
import { inScope, type Scope } from '../scope/scope.js';
import { shared } from '../scope/shared.js';
import { entryOf } from '../values/collections.js';
import type { ModelCall, NextModel, NextTool, ToolCall } from './call.js';
import { HOOKS } from './feature.js';
import { generate } from './generate.js';
import type { Model, Reply } from './model.js';
import type { ModelSettings } from './settings.js';
import type { ToolContext } from './tool.js';

type Next<Call, Result> = (call: Call) => Promise<Result>;

/** What passes a call through `links`, the first outermost, to `end`. A link's `next` rejects, and never throws. */
export function chained<Call, Result>(
  links: readonly ((call: Call, next: Next<Call, Result>) => unknown)[],
  end: Next<Call, Result>,
): Next<Call, Result> {
  const linked =
    (next: Next<Call, Result>, link: (typeof links)[number]): Next<Call, Result> =>
    (call) => {
      try {
        return link(call, next) as Promise<Result>;
      } catch (error) {
        return Promise.reject(error);
      }
    };
  return links.reduceRight(
    linked,
    linked(end, (call) => end(call)),
  );
}

/** Each is put together at its first call, when the features are installed. */
let toModel: NextModel | undefined;
let toTool: NextTool | undefined;

/** Throws where no request may be made for any model. */
export function checkMayAsk(scope: Scope): void {
  throwIfDoomed(scope.run);
  if (scope.tenant === undefined && config().requireTenant) {
    throw new ConfigError(
      'TENANT_REQUIRED',
      'This model call has no tenant, and requireTenant is set. Start the work inside withScope({ tenant }, …) ' +
        'or run(…, { tenant }). If you did, a queue or an event emitter has lost the scope on the way.',
    );
  }
}

export function callModel(call: ModelCall): Promise<Reply> {
  const { scope } = call;
  checkMayAsk(scope);
  // Even if this server is passed over as down, so that a replay, where none is, builds the same prompts.
  noteSent(scope.inputs, serverOf(call.model, call.settings), call.messages);
  toModel ??= chained(HOOKS.model, generate);
  const reply = toModel(call);
  if (scope.signal) trackBusy(scope.run, reply);
  return reply;
}

function execute({ tool, args, scope, span, idempotencyKey }: ToolCall): Promise<unknown> {
  if (!tool.readOnly) markSideEffect(scope);
  const context: ToolContext = {
    signal: scope.signal ?? new AbortController().signal,
    get idempotencyKey() {
      return idempotencyKey();
    },
  };
  return inScope(scope, () => finished(tool.execute(args, context, span)));
}

export async function callTool(call: ToolCall): Promise<unknown> {
  throwIfDoomed(call.scope.run);
  toTool ??= chained(HOOKS.tool, execute);
  return toTool(call);
}

const ids = shared('receivers', () => ({ known: new WeakMap<object, number>(), count: 0 }));

const idOf = (object: object): number => entryOf(ids.known, object, () => ++ids.count);

/** Equal where a prompt reaches one server in one form. A link may mask it, so the links on the way count too. */
export function serverOf(model: Model, { use = [] }: ModelSettings): string {
  const server = model.baseURL ?? `model ${idOf(model)}`;
  return use.reduce((name, link) => (link.model ? `${name} ${idOf(link)}` : name), server);
}
