// What a server's refusals teach about the wording that it takes.

import { isDeepStrictEqual } from 'node:util';
import { detailOf, ModelError } from '../../errors/errors.js';
import type { ModelSchema, Reply } from '../../model/model.js';
import { billedName } from '../../model/model.js';
import { shared } from '../../scope/shared.js';
import { throwIfAborted } from '../../scope/signals.js';
import { ATTR, EVENT } from '../../telemetry/names.js';
import { keyMaker, setBounded } from '../../values/bounded-map.js';
import type { Fields } from '../../values/json.js';
import { type Dialect, listedDialect, rowOf, THINKING_TURN, UNSIGNED_CALL } from './providers.js';
import { formatOf } from './schema.js';
import type { Asked, WireCall } from './wire-call.js';

export interface Lesson {
  /** For the span event. One of a fixed set. */
  readonly name: string;
  readonly change: Partial<Dialect>;
  /** Set when the server refused this one schema, and may well take others. */
  readonly schema?: ModelSchema;
}

interface Refusal {
  readonly error: ModelError;
  readonly body: Fields;
  readonly dialect: Dialect;
  readonly call: WireCall;
}

type Rule = (words: string, refusal: Refusal) => Lesson | false | undefined;
type Learnt = Map<string, Partial<Dialect>>;

const memory = shared('dialects', () => ({
  byModel: new Map() as Learnt,
  bySchema: new WeakMap<ModelSchema, Learnt>(),
}));

const UNSUPPORTED =
  /unsupported|not (be )?(support|allow|permit|available|compatible)|n't support|unavailable|unknown|unrecogni[sz]ed|unexpected|extra|deprecated|only the default/;
const NAMES_FORMAT =
  /response.?format|text\.format|json.?(schema|object|mode)|structured.output|grammar|response.?schema/;
const BLAMES_SCHEMA = /invalid (json )?schema|schema (conversion|is too)|grammar|too many states|keyword|features/;
/** Fields whose absence changes how a reply is sampled or reported, never what is asked. */
const DISPENSABLE = ['temperature', 'top_p', 'presence_penalty', 'frequency_penalty', 'stream_options'];

const leaveOut = (field: string, { omit }: Dialect): Lesson => ({
  name: `no_${field}`,
  change: { omit: [...omit, field] },
});

const RULES: readonly Rule[] = [
  (words, { dialect, call }) =>
    dialect.api === 'chat' &&
    call.settings.api === undefined &&
    /v1\/responses|responses api/.test(words) && { name: 'responses_api', change: { api: 'responses' } },

  (words, { body, call }) => {
    if (call.settings.maxTokens === undefined || !words.includes('max_completion_tokens')) return false;
    const field = 'max_tokens' in body ? 'max_completion_tokens' : 'max_tokens';
    return UNSUPPORTED.test(words) && { name: field, change: { tokenLimitField: field } };
  },

  (words, { body, dialect }) => {
    const field = DISPENSABLE.find((name) => body[name] !== undefined && words.includes(name));
    return field !== undefined && UNSUPPORTED.test(words) && leaveOut(field, dialect);
  },

  (words, { body, dialect }) => 'include' in body && /encrypted.content/.test(words) && leaveOut('include', dialect),

  (words, { dialect }) =>
    !dialect.turnDefaults &&
    /reasoning_content.{0,80}(passed back|missing|required)|missing.{0,40}reasoning_content/.test(words) && {
      name: 'reasoning_sent_back',
      change: { turnDefaults: THINKING_TURN, plainTurns: false },
    },

  (words, { dialect }) =>
    !dialect.toolCallDefaults &&
    /missing.{0,40}thought.signature/.test(words) && {
      name: 'signatures_sent_back',
      change: { toolCallDefaults: UNSIGNED_CALL, plainTurns: false },
    },

  (words, { dialect }) =>
    !dialect.plainTurns &&
    /messages/.test(words) &&
    /reasoning|extra_content/.test(words) &&
    UNSUPPORTED.test(words) && { name: 'plain_turns', change: { plainTurns: true, turnDefaults: undefined } },

  (words, { body, dialect }) =>
    dialect.strictTools &&
    'tools' in body &&
    /schema for function|(function|tools).{0,20}strict/.test(words) && {
      name: 'loose_tools',
      change: { strictTools: false },
    },

  (words, { body, dialect, call: { request } }) => {
    const format = formatOf(request, dialect);
    if (!format || format === 'prompt' || !NAMES_FORMAT.test(words)) return false;
    if ('tools' in body) return { name: 'no_format_with_tools', change: { formatWithTools: false } };
    const weaker = format === 'json_schema' ? 'json_object' : 'prompt';
    const schema = BLAMES_SCHEMA.test(words) ? request.output : undefined;
    return { name: `format_${weaker}`, change: { format: weaker }, schema };
  },
];

/** How to word a request that was refused for its wording. Nothing for any other failure. */
function lessonFrom(refusal: Refusal): Lesson | undefined {
  const { code, status } = refusal.error;
  // llama.cpp answers 500 to a schema that it cannot compile, and OpenRouter 404 where no route takes a parameter.
  if (code !== 'BAD_REQUEST' && status !== 404 && status !== 500 && status !== 501) return undefined;
  const words = detailOf(refusal.error).toLowerCase();
  for (const rule of RULES) {
    const lesson = rule(words, refusal);
    if (lesson) return lesson;
  }
  return undefined;
}

// What a reasoning model takes depends on its effort.
function effortOf({ settings: { params } }: Asked): unknown {
  return params?.reasoning_effort ?? (params?.reasoning as Fields | undefined)?.effort;
}

const joinKey = keyMaker();

/** With the account, since a gateway may serve each key otherwise. */
function keyOf(call: Asked): string {
  const { server, model } = call.settings;
  return joinKey(server.baseURL, model, effortOf(call), server.account());
}

export function remember(call: Asked, lessons: readonly Lesson[]): void {
  const key = keyOf(call);
  // Once a schema has been refused, the weaker formats that follow are for its sake alone.
  let refused: ModelSchema | undefined;
  for (const { change, schema: blamed } of lessons) {
    refused ??= blamed;
    const schema = change.format && refused;
    const learnt: Learnt = schema ? (memory.bySchema.get(schema) ?? new Map()) : memory.byModel;
    if (schema) memory.bySchema.set(schema, learnt);
    setBounded(learnt, key, { ...learnt.get(key), ...change });
  }
}

/** The provider's dialect, then what has been learnt, then the user's choice of API. */
export function dialectFor(call: Asked): Dialect {
  const { settings, request } = call;
  const { toolsNeedResponses } = rowOf(settings.server);
  const listed = listedDialect(settings.server, billedName(settings.model, settings.params));
  const key = keyOf(call);
  const bySchema = request.output && memory.bySchema.get(request.output)?.get(key);
  const learnt = memory.byModel.get(key);
  const dialect = learnt || bySchema ? { ...listed, ...learnt, ...bySchema } : listed;
  const needsResponses = request.tools?.length && toolsNeedResponses?.test(settings.model) && effortOf(call) !== 'none';
  const api = settings.api ?? (needsResponses ? 'responses' : dialect.api);
  return api === dialect.api ? dialect : { ...dialect, api };
}

/** No lesson applies twice, so this bound only guards against two that undo each other. */
const MAX_LESSONS = 8;

/** Sends a request, and words it anew for as long as the server refuses something that `bodyIn` can change. */
export function sendAndLearn(
  call: WireCall,
  bodyIn: (dialect: Dialect) => Fields,
  send: (body: Fields, dialect: Dialect) => Promise<Reply>,
  dialect: Dialect = dialectFor(call),
  lessons: readonly Lesson[] = [],
): Promise<Reply> {
  throwIfAborted(call.request.signal);
  const body = bodyIn(dialect);
  const sent = send(body, dialect);
  // Only a reply shows that the lessons were the right ones.
  if (lessons.length > 0) sent.then(() => remember(call, lessons)).catch(() => {});
  return sent.catch((error) => {
    const refused = error instanceof ModelError && !call.progress.billable && lessons.length < MAX_LESSONS;
    const lesson = refused && lessonFrom({ error, body, dialect, call });
    if (!lesson) throw error;
    const changed = { ...dialect, ...lesson.change };
    if (isDeepStrictEqual(bodyIn(changed), body)) throw error;
    call.span?.event(EVENT.requestAdapted, { [ATTR.adaptation]: lesson.name });
    return sendAndLearn(call, bodyIn, send, changed, [...lessons, lesson]);
  });
}
