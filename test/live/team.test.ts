// A small real model. These tests assert structure, usage and spans, not wisdom. SHOW=1 prints prompts and replies.
import assert from 'node:assert/strict';
import { after, afterEach, beforeEach, test } from 'node:test';
import { OpenAI } from 'openai';
import {
  Agent,
  ask,
  configure,
  debate,
  pipeline,
  Role,
  type RunResult,
  reviewed,
  roles,
  run,
  supervisor,
  Tool,
} from 'spancast';
import { z } from 'zod';
import { startLeashedModel } from '../support/servers/leash.js';
import { modelOrSkip } from '../support/servers/model.js';
import { recordEachTest } from '../support/setup.js';

const { live, skip } = await modelOrSkip(startLeashedModel);
after(() => live.stop());
const recorder = recordEachTest();
const client = new OpenAI({ baseURL: live.baseURL, apiKey: live.apiKey });
beforeEach(() =>
  configure({ client, model: live.model, content: true, temperature: 0, maxTokens: 200, concurrency: 1 }),
);
afterEach(() => {
  for (const { attributes: a } of process.env.SHOW ? recorder.ofKind('llm') : []) {
    const texts = (key) =>
      JSON.parse(a[key] ?? '[]')
        .flatMap((m) => m.parts)
        .map((part) => part.content ?? JSON.stringify(part));
    console.log(
      `--- ${a['spancast.role']}\n${texts('gen_ai.input.messages').join('\n')}\n>>> ${texts('gen_ai.output.messages')}`,
    );
  }
});

// The length limits end a small model's rambling inside the JSON, where maxTokens would cut the JSON off.
const Sentence = z.object({ sentence: z.string().max(160) });
const sentence = async (prompt) => (await ask(prompt, { output: Sentence })).sentence;

@Agent({ name: 'desk' })
class Desk {
  looked = [];

  @Role('You classify the sentiment of a product review.')
  classify(review) {
    return ask(review, {
      output: z.object({ sentiment: z.enum(['positive', 'negative']), stars: z.int().min(1).max(5) }),
    });
  }

  @Role('Answer in one short sentence.')
  talk(question) {
    return ask.stream(question);
  }

  @Role({ instructions: 'You answer questions about orders in one short sentence.', tools: ['order_status'] })
  orders(question) {
    return ask(question);
  }

  @Tool({ description: 'Get the status of an order', input: z.object({ id: z.string() }), readOnly: true })
  order_status({ id }) {
    this.looked.push(id);
    return { id, status: 'shipped' };
  }

  @Role({ instructions: 'You write one short sentence.', description: 'Answers questions about animals' })
  animals(input) {
    return sentence(input);
  }

  @Role({ instructions: 'You write one short sentence.', description: 'Answers questions about cities and countries' })
  geography(input) {
    return sentence(input);
  }

  @Role('You rewrite a text as one shorter sentence.')
  shorten(text) {
    return sentence(text);
  }

  @Role('You review a result. Pass it if it answers the request.')
  review(text) {
    return ask(text, { output: z.object({ passed: z.boolean(), comment: z.string().max(120) }) });
  }

  @Role('You answer a question with yes or no.')
  decide(question) {
    return ask(question, { output: z.object({ answer: z.enum(['yes', 'no']) }) });
  }
}

const desk = new Desk();
const { animals, geography, shorten, review, decide } = roles(desk);

/** One trace with one root, and the server's own token counts both in the books and on the spans. */
function assertAccounted({ traceId, usage }: RunResult<unknown>, goal?: string) {
  const calls = recorder.ofKind('llm');
  const sum = (key) => calls.reduce((total, { attributes }) => total + attributes[`gen_ai.usage.${key}_tokens`], 0);
  assert.deepEqual([...new Set(recorder.spans.map((span) => span.traceId))], [traceId]);
  assert.equal(recorder.spans.filter((span) => !span.parentSpanId).length, 1);
  assert.ok(usage.inputTokens > 10 && usage.outputTokens > 0);
  assert.deepEqual(
    [usage.calls, usage.estimatedCalls, usage.inputTokens, usage.outputTokens],
    [calls.length, 0, sum('input'), sum('output')],
  );
  for (const { attributes } of goal ? calls : []) assert.ok(attributes['gen_ai.input.messages'].includes(goal));
}

test('a structured ask', { skip }, async () => {
  const result = await run(() => desk.classify('I love this kettle. It is fast and quiet.'));
  assert.deepEqual(Object.keys(result.output), ['sentiment', 'stars']);
  assertAccounted(result);
});

test('a stream', { skip }, async () => {
  const parts = [];
  const result = await run(async () => {
    for await (const part of desk.talk('What is the capital of France?')) parts.push(part);
  });
  assert.ok(parts.length > 1);
  assert.ok(recorder.ofKind('llm')[0].attributes['gen_ai.response.time_to_first_chunk'] > 0);
  assertAccounted(result);
});

test('a tool call', { skip }, async () => {
  const result = await run(() => desk.orders('What is the status of order A17?'));
  assert.ok(desk.looked.length > 0 && result.output.length > 0);
  assert.equal(recorder.ofKind('tool').length, desk.looked.length);
  assert.match(recorder.ofKind('llm').at(-1).attributes['gen_ai.input.messages'], /tool_call_response.*shipped/);
  assertAccounted(result);
});

test('a pipeline', { skip }, async () => {
  const goal = 'Say something about owls.';
  const result = await run(() => pipeline([animals, shorten])(goal));
  assert.deepEqual(
    recorder.ofKind('message').map(({ name }) => name),
    ['send animals', 'send shorten'],
  );
  assertAccounted(result, goal);
});

test('a supervisor, by model', { skip }, async () => {
  const goal = 'What is the capital of Peru?';
  const result = await run(() =>
    supervisor({ workers: { animals, geography }, maxRounds: 1, onExhausted: 'best' })(goal),
  );
  assert.equal(typeof result.output, 'string');
  assert.deepEqual(
    recorder.ofKind('decision').map((span) => span.attributes['spancast.decision.by']),
    ['model', 'model'],
  );
  assert.ok(result.usage.byPurpose.work.calls >= 1 && result.usage.byPurpose.coordination.calls >= 2);
  assertAccounted(result, goal);
});

test('a debate', { skip }, async () => {
  const goal = 'Is the sun larger than the moon?';
  const result = await run(() => debate({ debaters: { a: decide, b: decide, c: decide } })(goal));
  assert.match(result.output.answer, /^(yes|no)$/);
  assert.ok(recorder.ofKind('decision')[0].attributes['spancast.decision.supporters'].length >= 2);
  assertAccounted(result, goal);
});

test('reviewed work', { skip }, async () => {
  const goal = 'Name one fact about the city of Rome.';
  const result = await run(() =>
    reviewed({ worker: geography, reviewer: review, maxReworks: 1, onExhausted: 'best' })(goal),
  );
  const verdicts = recorder.ofKind('review').filter((span) => span.attributes['spancast.review.layer'] === 'reviewer');
  assert.equal(verdicts.length, recorder.ofKind('message').length);
  assert.equal(verdicts.at(-1).attributes['spancast.review.passed'], !result.degraded);
  assertAccounted(result, goal);
});
