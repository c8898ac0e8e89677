import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { ModelError, run, tool } from 'spancast';
import { z } from 'zod';
import { contractOf } from '../../packages/sdk/src/output/contract.js';
import { asked, completion, delta, inPieces, serverThat, sseText, streamed } from '../clients/support.js';
import { filled, strictFault } from './strict-schema.js';

const runs = (numRuns) => ({ seed: 20261225, numRuns });
const text = fc.string({ unit: 'grapheme', maxLength: 8 });
const plain = (value) => structuredClone(value);

/** A schema, with an arbitrary of values that it gives back unchanged. */
const { typed } = fc.letrec((tie) => {
  const fields = fc
    .dictionary(fc.constantFrom('a', 'b', 'value', 'type', 'ключ'), fc.tuple(tie('typed'), fc.boolean()), {
      maxKeys: 3,
    })
    .map(Object.entries)
    .map((entries) => ({
      shape: Object.fromEntries(
        entries.map(([key, [{ schema }, optional]]) => [key, optional ? schema.optional() : schema]),
      ),
      values: fc.record(Object.fromEntries(entries.map(([key, [{ values }]]) => [key, values])), {
        requiredKeys: entries.filter(([, [, optional]]) => !optional).map(([key]) => key),
      }),
    }));
  const leaf = fc.constantFrom(
    { schema: z.string(), values: text },
    { schema: z.int(), values: fc.integer() },
    { schema: z.boolean(), values: fc.boolean() },
    { schema: z.enum(['x', 'y']), values: fc.constantFrom('x', 'y') },
    { schema: z.date(), values: fc.date({ min: new Date(0), max: new Date('9999'), noInvalidDate: true }) },
    { schema: z.union([z.number(), z.string()]), values: fc.oneof(fc.integer(), text) },
  );
  const branch = (kind, { shape, values }) => ({
    schema: z.object({ ...shape, kind: z.literal(kind) }),
    values: values.map((value) => ({ ...value, kind })),
  });
  return {
    typed: fc.oneof(
      { maxDepth: 3 },
      leaf,
      fields.map(({ shape, values }) => ({ schema: z.object(shape), values })),
      tie('typed').map(({ schema, values }) => ({
        schema: z.array(schema),
        values: fc.array(values, { maxLength: 3 }),
      })),
      tie('typed').map(({ schema, values }) => ({ schema: schema.nullable(), values: fc.option(values) })),
      tie('typed').map(({ schema, values }) => ({
        schema: z.record(z.string(), schema),
        values: fc.dictionary(fc.constantFrom('k', 'l m'), values, { maxKeys: 2 }),
      })),
      fc
        .tuple(tie('typed'), tie('typed'))
        .map(([a, b]) => ({ schema: z.tuple([a.schema, b.schema]), values: fc.tuple(a.values, b.values) })),
      fc.tuple(fields, fields).map(([a, b]) => {
        const [p, q] = [branch('p', a), branch('q', b)];
        return { schema: z.discriminatedUnion('kind', [p.schema, q.schema]), values: fc.oneof(p.values, q.values) };
      }),
    ),
  };
});

/** Where a field is both optional and nullable, strict mode has one way to say the two. */
const withoutNulls = (value) =>
  JSON.stringify(value, (_, item) =>
    item?.constructor === Object
      ? Object.fromEntries(
          Object.entries(item)
            .filter(([, v]) => v !== null)
            .sort(([a], [b]) => a.localeCompare(b)),
        )
      : item,
  );

test('any value of a generated schema survives the trip to the wire schema and back', async () => {
  let strictOnes = 0;
  const samples = typed.chain(({ schema, values }) => fc.tuple(fc.constant(schema), values.map(plain)));
  await fc.assert(
    fc.asyncProperty(samples, async ([schema, value]) => {
      const contract = await contractOf(schema, 'test');
      const { schema: loose, strict } = contract.wire;
      const isObject = ['object', 'record'].includes(schema.def.type);
      const sent = JSON.parse(JSON.stringify(isObject ? value : { value }));
      assert.ok(z.fromJSONSchema(loose).safeParse(sent).success, 'the schema in the prompt allows the value');
      assert.deepEqual(await contract.read(JSON.stringify(sent)), { ok: true, value });
      if (!strict) return;
      strictOnes++;
      assert.equal(strictFault(strict), undefined);
      const written = filled(sent, strict);
      assert.ok(z.fromJSONSchema(strict).safeParse(written).success, 'the strict schema allows the value');
      const read = await contract.read(JSON.stringify(written));
      assert.equal(withoutNulls(read), withoutNulls({ ok: true, value }));
    }),
    runs(400),
  );
  assert.ok(strictOnes > 100);
});

const FRAGMENTS = [
  ...'{}[]"\',:\\\n 1-“”',
  '```',
  '```json\n',
  '<think>',
  '</think>',
  '//',
  '/*',
  'null',
  '"a":',
  '\\u00',
  'value',
  '\ud83d',
];
const soup = fc
  .array(fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...FRAGMENTS) }, text), { maxLength: 40, size: 'max' })
  .map((parts) => parts.join(''));

test('valid JSON is never altered, alone, in a fence or after a sentence', async () => {
  const contract = await contractOf(z.object({ a: z.unknown(), b: z.string() }), 'test');
  await fc.assert(
    fc.asyncProperty(fc.jsonValue(), soup, fc.constantFrom(0, 2), async (a, b, indent) => {
      const json = JSON.stringify({ a, b }, null, indent);
      // An integer that a number cannot hold is refused.
      fc.pre(!/(?<![.\d])\d{16}/.test(json));
      for (const reply of [json, `Here:\n\`\`\`json\n${json}\n\`\`\``, `Voilà : ${json} Merci.`]) {
        assert.deepEqual(await contract.read(reply), { ok: true, value: JSON.parse(json) });
      }
    }),
    runs(500),
  );
});

test('no beginning of a JSON text is read as an answer', async () => {
  const contract = await contractOf(z.json(), 'test');
  await fc.assert(
    fc.asyncProperty(fc.jsonValue(), soup, fc.nat(), fc.constantFrom(0, 2), async (a, b, cut, indent) => {
      const json = JSON.stringify({ first: { n: [1] }, a, b }, null, indent);
      assert.equal((await contract.read(json.slice(0, 1 + (cut % (json.length - 1))))).ok, false);
    }),
    runs(1000),
  );
});

test('any text gives a value or problems, and never throws', async () => {
  const contracts = await Promise.all(
    [z.json(), z.array(z.date()), z.object({ a: z.int().optional() })].map((s) => contractOf(s, 'test')),
  );
  await fc.assert(
    fc.asyncProperty(soup, async (reply) => {
      for (const contract of contracts) {
        const read = await contract.read(reply);
        assert.ok(read.ok || (read.problems.length > 0 && read.problems.every((problem) => problem.length <= 300)));
      }
    }),
    runs(3000),
  );
});

const split = (whole, cuts) =>
  [0, ...cuts.map((cut) => cut % (whole.length + 1)).sort((a, b) => a - b)].map((from, n, all) =>
    whole.slice(from, all[n + 1]),
  );
const cuts = fc.array(fc.nat(), { maxLength: 30, size: 'max' });

test('any chunking of a stream, in deltas and in bytes, gives the result of the whole reply', async () => {
  const opening = fc.constantFrom(
    '',
    ' ',
    '<think>a<b</think>',
    '\n<thinking></thinking>\n <think>é</think>\n',
    '<thi',
    '◁think▷x◁/think▷',
  );
  await fc.assert(
    fc.asyncProperty(
      opening,
      text,
      text,
      cuts,
      cuts,
      fc.constantFrom('\n', '\r\n', '\r'),
      async (start, rest, arg, inText, inBytes, newline) => {
        const content = `${start}x${rest}`;
        const args = [];
        const tools = [
          tool(
            { name: 'f', description: 'f', input: z.object({ arg: z.string() }) },
            (given) => void args.push(given.arg),
          ),
        ];
        const calling = split(JSON.stringify({ arg }), inText).map((piece, n) => ({
          tool_calls: [
            { index: 0, ...(n === 0 && { id: 'a' }), function: { ...(n === 0 && { name: 'f' }), arguments: piece } },
          ],
        }));
        const body = (deltas) => () => {
          const events = sseText([
            ...deltas.map((one) => delta(one)),
            delta({}, 'stop'),
            { usage: { prompt_tokens: 7, completion_tokens: 2 } },
            '[DONE]',
          ]);
          return inPieces(split(Buffer.from(`: hello\n\n${events}`.replaceAll('\n', newline)), inBytes));
        };
        const { settings } = serverThat([
          body(calling),
          body(split(content, inText).map((piece) => ({ content: piece }))),
        ]);
        const { output, usage } = await run(() => streamed(settings, 'Go', tools));
        const whole = await asked(serverThat(completion(content)).settings);
        assert.deepEqual([output.result, output.pieces.join(''), args, usage.totalTokens], [whole, whole, [arg], 18]);
      },
    ),
    runs(150),
  );
});

test('a body of any shape gives an answer or a typed error, through either API', async () => {
  const key = fc.constantFrom(
    'choices',
    'message',
    'delta',
    'content',
    'tool_calls',
    'function',
    'usage',
    'error',
    'output',
    'type',
    'status',
    'finish_reason',
    'code',
  );
  await fc.assert(
    fc.asyncProperty(
      fc.object({ key, maxDepth: 4, values: [fc.jsonValue({ maxDepth: 1 })] }),
      fc.constantFrom('chat', 'responses'),
      async (junk, api) => {
        for (const body of [junk, { choices: [{ message: junk }], output: [junk] }]) {
          const outcome = await asked({ ...serverThat(body).settings, api, maxSteps: 1, retry: { attempts: 1 } }).catch(
            (error) => error,
          );
          assert.ok(typeof outcome === 'string' || /^(Model|Check|Exhausted)Error$/.test(outcome.name), outcome);
          if (outcome instanceof ModelError) assert.ok(!(outcome.cause instanceof TypeError), outcome);
        }
      },
    ),
    runs(200),
  );
});
