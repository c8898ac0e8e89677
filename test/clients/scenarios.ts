// What must work on every provider. The imitations and the real server run these same functions.
import assert from 'node:assert/strict';
import { run, tool } from 'spancast';
import { z } from 'zod';
import { asked, streamed } from './support.js';

const Person = z.object({ name: z.string(), age: z.int(), nickname: z.string().optional() });
const Tree = z.object({
  name: z.string(),
  get parts() {
    return z.array(Tree).max(1).optional();
  },
});

function weather() {
  const cities: string[] = [];
  const options = { name: 'get_weather', description: 'Get the current weather in a city', readOnly: true };
  const input = z.object({ city: z.string(), unit: z.enum(['celsius', 'fahrenheit']).optional() });
  const lookUp = tool({ ...options, input }, ({ city }) => {
    cities.push(city);
    return { celsius: 18, sky: 'sunny' };
  });
  return { cities, tools: [lookUp] };
}

/** Each prompt with the answer that the imitations give to it. A real model gives its own. */
export const SCRIPT = {
  'Say hello.': 'Hello there.',
  'Mira Holt is 34. Who is it?': { name: 'Mira Holt', age: 34 },
  'Name two colours.': { value: ['red', 'blue'] },
  'A bike has a wheel. Describe the bike.': { name: 'bike', parts: [{ name: 'wheel' }] },
  'The fair is on 2031-05-04 in hall A, seat 3.': { day: '2031-05-04T00:00:00Z', seat: ['A', 3] },
  'Count from one to fifty in words.': 'one two three four five six seven eight',
  'What is the weather in Paris?': 'It is sunny.',
  'What is the weather in Oslo?': { celsius: 18 },
};
const [HELLO, PERSON, COLOURS, BIKE, FAIR, COUNT, PARIS, OSLO] = Object.keys(SCRIPT);

export const SCENARIOS = {
  async 'text, with usage'(settings) {
    const { output, usage } = await run(() => asked({ temperature: 0.2 }, HELLO), settings);
    assert.match(output, /^[^<]+$/);
    assert.ok(usage.inputTokens > 0 && usage.outputTokens > 0);
    assert.deepEqual([usage.calls, usage.estimatedCalls], [1, 0]);
  },

  async 'a stream, with usage'(settings) {
    const { output, usage } = await run(() => streamed({}, HELLO), settings);
    assert.ok(output.pieces.length > 1);
    assert.equal(output.pieces.join(''), output.result);
    assert.match(output.result, /^[^<]+$/);
    assert.deepEqual([usage.calls, usage.estimatedCalls], [1, 0]);
  },

  async 'an object with an optional field'(settings) {
    const { output, usage } = await run(() => asked({ output: Person }, PERSON), settings);
    assert.equal(output.age, 34);
    assert.notEqual(output.nickname, null);
    assert.equal(usage.calls, 1);
  },

  async 'a list at the root, streamed'(settings) {
    const { result } = await streamed({ ...settings, output: z.array(z.string()).length(2) }, COLOURS);
    assert.equal(result.length, 2);
  },

  async 'a recursive schema'(settings) {
    assert.match((await asked({ ...settings, output: Tree }, BIKE)).name, /\w/);
  },

  async 'a date and a tuple, which strict mode lacks'(settings) {
    const output = z.object({ day: z.date(), seat: z.tuple([z.string(), z.int()]) });
    const { day, seat } = await asked({ ...settings, output }, FAIR);
    assert.equal(day.getUTCFullYear(), 2031);
    assert.equal(seat[1], 3);
  },

  async 'maxTokens holds'(settings) {
    await assert.rejects(asked({ ...settings, maxTokens: 4 }, COUNT), { code: 'TRUNCATED', message: /maxTokens/ });
  },

  async 'a tool call'(settings) {
    const { cities, tools } = weather();
    assert.match(await asked(settings, PARIS, tools), /sunny|18/i);
    assert.deepEqual(cities, ['Paris']);
  },

  async 'a tool call, streamed'(settings) {
    const { cities, tools } = weather();
    assert.match((await streamed(settings, PARIS, tools)).result, /sunny|18/i);
    assert.deepEqual(cities, ['Paris']);
  },

  async 'a tool call, then an object'(settings) {
    const { cities, tools } = weather();
    assert.deepEqual(await asked({ ...settings, output: z.object({ celsius: z.int() }) }, OSLO, tools), {
      celsius: 18,
    });
    assert.deepEqual(cities, ['Oslo']);
  },
};
