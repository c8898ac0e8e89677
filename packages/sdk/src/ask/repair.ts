// The link that makes a request fit to send, for any `Model`. It stands below the recording, so no key depends on it.

import { isDeepStrictEqual } from 'node:util';
import { detailOf, ModelError } from '../errors/errors.js';
import type { ModelCall, NextModel } from '../model/call.js';
import { forgetRequest, routeKey } from '../model/call.js';
import type { Feature } from '../model/feature.js';
import { refusedLimit } from '../model/limit-refusal.js';
import type { ModelSchema, Reply } from '../model/model.js';
import { shared } from '../scope/shared.js';
import { ATTR, EVENT } from '../telemetry/names.js';
import { setBounded } from '../values/bounded-map.js';
import { entryOf } from '../values/collections.js';
import type { Message } from '../values/message.js';
import { wellFormed } from '../values/well-formed.js';
import * as turns from './reshape.js';

/** A shape that only some servers insist on, and that would cost others something. */
interface Remedy {
  /** For the span event. */
  readonly name: string;
  /** The words of a refusal that asks for it. */
  readonly asked: RegExp;
  readonly apply: (messages: readonly Message[]) => readonly Message[];
}

/** In the order in which they apply. */
const REMEDIES: readonly Remedy[] = [
  {
    name: 'plain_call_ids',
    asked: /(call|tool.?use)\W{0,3}_?ids?\b|tool_calls\W{1,3}\d+\W{1,3}id\b/,
    apply: turns.withPlainIds,
  },
  {
    name: 'alternating_turns',
    asked: /alternate|(start|begin) with an? .?user|first message must|after a user turn|after role|successive user/,
    apply: turns.alternating,
  },
  {
    name: 'no_empty_text',
    asked:
      /(content|text|message|parts).{0,120}(empty|blank|whitespace|at least 1|too short)|empty.{0,20}(content|text)/s,
    apply: turns.withoutEmptyText,
  },
  {
    name: 'no_null_text',
    asked:
      /content.{0,120}(null|nil\b|none|string|required|missing)|(null|nil\b|none|missing|required).{0,60}content|nonetype/s,
    apply: turns.withoutNullText,
  },
];

const learnt = shared('remedies', () => new Map<string, readonly string[]>());

// A role sends the same schemas with each call, and they may be most of its request.
const mendedSchemas = new WeakMap<ModelSchema, ModelSchema>();

const mendedSchema = (schema: ModelSchema): ModelSchema => entryOf(mendedSchemas, schema, () => wellFormed(schema));

/** What no server takes, or none needs. */
function mended(call: ModelCall): ModelCall {
  const given = turns.oneSystemTurn(call.messages);
  const messages = wellFormed(
    given.some(turns.isOfTools) ? turns.withValidNames(turns.paired(given), call.tools) : given,
  );
  return {
    ...call,
    messages,
    tools: call.tools?.map(({ input, ...tool }) => ({ ...wellFormed(tool), input: mendedSchema(input) })),
    output: call.output && mendedSchema(call.output),
    params: wellFormed(call.params),
  };
}

function shaped(call: ModelCall, names: readonly string[]): ModelCall {
  if (names.length === 0) return call;
  const remedies = REMEDIES.filter(({ name }) => names.includes(name));
  return { ...call, messages: remedies.reduce((messages, { apply }) => apply(messages), call.messages) };
}

/** The remedy that `error` asks for, if it would change what was sent. */
function remedyFor(error: ModelError, call: ModelCall, names: readonly string[]): string | undefined {
  // A chat template that raises an error makes llama.cpp answer 500.
  if (error.code !== 'BAD_REQUEST' && error.status !== 500) return undefined;
  const words = detailOf(error).toLowerCase();
  const { messages } = shaped(call, names);
  const helps = (name: string): boolean => !isDeepStrictEqual(shaped(call, [...names, name]).messages, messages);
  return REMEDIES.find(({ name, asked }) => asked.test(words) && helps(name))?.name;
}

/** `maxTokens` is the most that is wanted, so less will do where the model or its context has no room for it. */
function lowered(error: ModelError, call: ModelCall): ModelCall | undefined {
  const refusal = call.maxTokens === undefined ? undefined : refusedLimit(error, call.maxTokens);
  // A server that blames the limit for the overflow, and does not say by how much, stops short of it by itself.
  const isBlamed = refusal && /requested \d+ output tokens/.test(error.message);
  const maxTokens = refusal?.fitting ?? (isBlamed ? undefined : (refusal?.maxOutput ?? call.maxTokens));
  return maxTokens === call.maxTokens ? undefined : { ...call, maxTokens };
}

/** Each remedy is added once and the limit is lowered once, so the requests end. */
async function afterRefusal(
  error: unknown,
  first: ModelCall,
  known: readonly string[],
  next: NextModel,
): Promise<Reply> {
  const { progress, span } = first;
  for (let [call, names, failure] = [first, known, error]; ; ) {
    if (!(failure instanceof ModelError) || progress.billable) throw failure;
    const shorter = call === first ? lowered(failure, call) : undefined;
    const name = shorter ? 'lower_token_limit' : remedyFor(failure, call, names);
    if (!name) throw failure;
    if (shorter) call = shorter;
    else names = [...names, name];
    span.event(EVENT.requestAdapted, { [ATTR.adaptation]: name });
    forgetRequest(progress);
    try {
      const reply = await next(shaped(call, names));
      // Only a reply shows that the remedies were the right ones.
      if (names !== known) setBounded(learnt, routeKey(call), names);
      return reply;
    } catch (again) {
      failure = again;
    }
  }
}

function repaired(given: ModelCall, next: NextModel): Promise<Reply> {
  const [call, known] = [mended(given), learnt.get(routeKey(given)) ?? []];
  return next(shaped(call, known)).catch((error) => afterRefusal(error, call, known, next));
}

// Only the calls of `ask` have `messagesFor`. An application's own request is sent as it was written.
export const repairs: Feature = { model: (call, next) => (call.messagesFor ? repaired(call, next) : next(call)) };
