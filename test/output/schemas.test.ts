// Any schema that a user would write: what is sent for it, and what comes back.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toStandardJsonSchema } from '@valibot/to-json-schema';
import { type } from 'arktype';
import { ask, role, tool } from 'spancast';
import { says, scriptedModel } from 'spancast/testing';
import * as v from 'valibot';
import { z } from 'zod';
import * as mini from 'zod/mini';
import { z as z3 } from 'zod/v3';
import { asked, completion, serverThat } from '../clients/support.js';
import { recordEachTest } from '../support/setup.js';
import { strictFault } from './strict-schema.js';

recordEachTest();
const DAY = '2031-05-04T10:00:00.000Z';
const Tree = z.object({
  at: z.date().optional(),
  get kids() {
    return z.array(Tree);
  },
});
const Nested = z.lazy(() => z.array(z.union([z.number(), Nested])));
const Pet = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('cat'), name: z.string().nullable() }),
  z.object({ kind: z.literal('dog'), name: z.string().optional(), age: z.int().optional() }),
]);
const object = (a) => z.object({ a });

const beforeZod324 = Object.assign(z3.object({}), { '~standard': undefined });

/** The schema, whether strict mode can hold it, the reply, and the result. */
const CASES = {
  'optional, default and nullable': [
    z.object({ note: z.string().optional(), n: z.number().default(3), x: z.string().nullable() }),
    true,
    { note: null, n: null, x: null },
    { n: 3, x: null },
  ],
  nullish: [object(z.string().nullish()), true, { a: null }, { a: null }],
  'a coerced optional': [object(z.coerce.number().optional()), true, { a: null }, {}],
  'an optional enum': [object(z.enum(['x', 'y']).optional()), true, { a: null }, {}],
  'mixed literals': [object(z.literal(['x', 1])), true, { a: 1 }, { a: 1 }],
  'a union at the root': [Pet, true, { value: { kind: 'dog', name: null, age: null } }, { kind: 'dog' }],
  'the same without its wrapper': [Pet, true, { kind: 'cat', name: null }, { kind: 'cat', name: null }],
  'a union with a field named value': [
    z.union([z.object({ value: z.number() }), z.string()]),
    true,
    { value: 1 },
    { value: 1 },
  ],
  'a record': [z.record(z.string(), z.date()), false, { k: DAY }, { k: new Date(DAY) }],
  'a record with fixed keys': [z.partialRecord(z.enum(['x', 'y']), z.int()), true, { x: 1, y: null }, { x: 1 }],
  'a tuple': [z.tuple([z.string(), z.date()]), false, { value: ['x', DAY] }, ['x', new Date(DAY)]],
  'a tuple of one type': [object(z.tuple([z.number(), z.number()])), true, { a: [1, 2] }, { a: [1, 2] }],
  'a date with no zone': [object(z.date().min(new Date(0))), true, { a: '2031-05-04 10:00' }, { a: new Date(DAY) }],
  'a date at the root': [z.coerce.date(), true, { value: DAY }, new Date(DAY)],
  'a date that stays a string': [object(z.iso.datetime()), true, { a: DAY }, { a: DAY }],
  'a transform': [object(z.string().transform((text) => text.length)), true, { a: 'abc' }, { a: 3 }],
  'a pipe into a type that JSON lacks': [
    object(z.string().transform(BigInt).pipe(z.bigint())),
    true,
    { a: '7' },
    { a: 7n },
  ],
  'an async refinement': [z.string().refine(async (text) => text === 'x'), true, { value: 'x' }, 'x'],
  recursion: [Tree, true, { at: null, kids: [{ at: DAY, kids: [] }] }, { kids: [{ at: new Date(DAY), kids: [] }] }],
  'a recursive list': [Nested, true, { value: [1, [2, [3]]] }, [1, [2, [3]]]],
  'a named schema': [object(z.int().optional()).meta({ id: 'Named thing/1' }), true, { a: null }, {}],
  'an intersection': [
    z.intersection(object(z.date()), z.object({ b: z.int() })),
    true,
    { a: DAY, b: 1 },
    { a: new Date(DAY), b: 1 },
  ],
  anything: [object(z.unknown()), false, { a: [null] }, { a: [null] }],
  'fields named like keywords': [
    z.object({ type: z.string(), properties: object(z.int()), id: z.int().optional() }),
    true,
    { type: 'object', properties: { a: 1 }, id: null },
    { type: 'object', properties: { a: 1 } },
  ],
  'null at the root': [z.int().nullable(), true, { value: null }, null],
  'zod/mini': [
    mini.object({ a: mini.optional(mini.string()), b: mini.date() }),
    true,
    { a: null, b: DAY },
    { b: new Date(DAY) },
  ],
  'a date of arktype': [type({ a: 'Date' }), true, { a: DAY }, { a: new Date(DAY) }],
  valibot: [
    toStandardJsonSchema(v.object({ a: v.optional(v.pipe(v.string(), v.check(Boolean))), b: v.date() })),
    true,
    { a: null, b: DAY },
    { b: new Date(DAY) },
  ],
};

for (const [name, [output, strict, reply, expected]] of Object.entries(CASES)) {
  test(`a schema with ${name}`, async () => {
    const { settings, requests } = serverThat(completion(JSON.stringify(reply)));
    assert.deepEqual(await asked({ ...settings, output, retry: { attempts: 1 } }), expected);
    const sent = requests[0].response_format.json_schema;
    assert.equal(sent.strict, strict);
    assert.equal(sent.schema.type, 'object');
    if (strict) assert.equal(strictFault(sent.schema), undefined);
    assert.doesNotMatch(JSON.stringify(requests), /x-spancast/);
  });
}

for (const [output, message] of [
  [
    z.object({ order: z.object({ tags: z.array(z.set(z.string())) }) }),
    /field "order\.tags\[\]" is of type set.*z\.array/,
  ],
  [object(z.map(z.string(), z.int()).optional()), /field "a" is of type map/],
  [object(z.instanceof(URL)), /field "a" is of type custom/],
  [z.bigint(), /the schema is of type bigint/],
  [object(z.never()), /field "a" allows no value/],
  [toStandardJsonSchema(v.object({ a: v.blob() })), /field "a" is of type blob/],
  [v.string(), /toStandardJsonSchema/],
  [z3.string(), /Use zod 4/],
  [beforeZod324, /output is of zod 3.*Use zod 4/],
  [type({ a: 'Map' }), /field "a" is of type Map/],
  [type({ a: 'symbol' }), /field "a" is of type symbol/],
  [type({ a: '1n' }), /field "a" is of type bigint/],
]) {
  test(`a schema that cannot be sent fails before any request: ${message.source}`, async () => {
    const { settings, requests } = serverThat(completion('{}'));
    await assert.rejects(asked({ ...settings, output }), { name: 'ConfigError', code: 'UNSUPPORTED_SCHEMA', message });
    assert.equal(requests.length, 0);
  });
}

for (const [output, reply, message] of [
  [object(z.int().refine((n) => n % 2 === 0, 'must be even')), { a: 1 }, /Field "a": must be even/],
  [object(z.date()), { a: '2031-02-30' }, /Field "a": expected an ISO 8601 date/],
  [object(z.string()), {}, /Field "a": is missing/],
  [object(z.string()), { a: null }, /Field "a": expected string, received null/],
  [z.union([z.string(), object(z.int())]), { value: { a: 'x' } }, /Field "a": expected number/],
  [Pet, { value: { kind: 'dog', name: null, age: 'x' } }, /Problems: Field "age": expected number, received string$/],
]) {
  test(`what a server does not enforce is checked here: ${message.source}`, () =>
    assert.rejects(asked({ ...serverThat(completion(JSON.stringify(reply))).settings, output }), {
      code: 'CHECK_FAILED',
      message,
    }));
}

test('what strict mode cannot state is told in the description', async () => {
  const { settings, requests } = serverThat(completion('{"a":"ab"}'));
  await asked({
    ...settings,
    output: object(
      z
        .string()
        .regex(/a(?=b)/)
        .describe('A code'),
    ),
  });
  assert.deepEqual(requests[0].response_format.json_schema.schema.properties.a, {
    type: 'string',
    description: 'A code (pattern: "a(?=b)")',
  });
});

test("a schema past strict mode's limits is sent without it", async () => {
  const { settings, requests } = serverThat(completion('{"a":"v1"}'));
  await asked({ ...settings, output: object(z.enum(Array.from({ length: 1001 }, (_, n) => `v${n}`))) });
  assert.equal(requests[0].response_format.json_schema.strict, false);
});

test('a key named __proto__ never reaches the schema, however it is spelt', async () => {
  for (const key of ['__proto__', '\\u005f_proto__']) {
    const { settings } = serverThat(completion(`{"a": {"${key}": {"admin": true}}}`));
    assert.deepEqual(Reflect.ownKeys((await asked({ ...settings, output: object(z.unknown()) })).a), []);
  }
});

test('a wrapper never passes for an empty answer where every field is optional', async () => {
  const output = object(z.number().optional()).nullable();
  const read = async (...replies) => {
    const { settings, requests } = scriptedModel(replies.map((reply) => says(reply)));
    return [await role('You read.', () => ask('Go', { ...settings, output }))(), requests.length];
  };
  assert.deepEqual(await read({ value: { a: 'one' } }, { value: 5 }, { value: { a: 1 } }), [{ a: 1 }, 3]);
  assert.deepEqual(await read({ value: { a: 1 }, note: 'Done.' }), [{ a: 1 }, 1]);
  assert.deepEqual(await read({ a: 1, value: 'stray' }), [{ a: 1 }, 1]);
});

test("an async refinement runs once, and its error is the caller's to catch", async () => {
  const failure = new Error('database down');
  let runs = 0;
  const refinement = async () => {
    runs++;
    throw failure;
  };
  for (const output of [
    z.object({ a: z.string() }).refine(refinement),
    mini.object({ a: mini.string() }).check(mini.refine(refinement)),
  ]) {
    const { settings } = scriptedModel([says({ a: 'x' })]);
    await assert.rejects(role('i', () => ask('x', { ...settings, output }))(), (error) => error === failure);
  }
  assert.equal(runs, 2);
});

test("a tool's input of an old zod is refused with the fix", () => {
  assert.throws(
    () => tool({ name: 'f', description: 'f', input: beforeZod324 }, () => 1),
    /input is of zod 3.*Use zod 4/,
  );
});
