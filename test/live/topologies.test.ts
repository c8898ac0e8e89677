// The examples and the ready roles on a small real model. These tests assert structure, not wisdom.
// SHOW=1 prints prompts and replies.
import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { OpenAI } from 'openai';
import {
  arbitrate,
  ask,
  CheckError,
  configure,
  deviationReviewer,
  each,
  graph,
  judge,
  role,
  run,
  summarizer,
} from 'spancast';
import { EXAMPLES } from '../../packages/examples/src/teams/examples.js';
import { startLeashedModel } from '../support/servers/leash.js';
import { modelOrSkip } from '../support/servers/model.js';
import { recordEachTest } from '../support/setup.js';

const { live, skip } = await modelOrSkip(startLeashedModel);
after(() => live.stop());
const recorder = recordEachTest();
const client = new OpenAI({ baseURL: live.baseURL, apiKey: live.apiKey });

async function onModel(fn, goal?) {
  // One call at a time: calls that share a batch change each other's rounding, and so their replies.
  configure({ content: true, concurrency: 1 });
  const result = await run(fn, { client, model: live.model, temperature: 0, maxTokens: 250, goal });
  assert.ok(result.usage.calls > 0 && result.usage.estimatedCalls === 0);
  if (process.env.SHOW) console.log('===', result.degraded, result.output);
  return result;
}

afterEach(() => {
  const texts = (json = '[]') =>
    JSON.parse(json).flatMap(({ parts }) => parts.map((part) => part.content ?? JSON.stringify(part)));
  for (const { attributes } of process.env.SHOW ? recorder.ofKind('llm') : []) {
    console.log(
      `--- ${texts(attributes['gen_ai.input.messages']).join('\n')}\n>>> ${texts(attributes['gen_ai.output.messages'])}`,
    );
  }
});

const sentTo = () => recorder.ofKind('message').map(({ attributes }) => attributes['spancast.message.to']);
const toolResults = () =>
  recorder
    .ofKind('tool')
    .map(({ attributes }) => attributes['gen_ai.tool.call.result'])
    .join();
const EXPECTED = {
  // Whether so small a model's plan passes depends on the processor's rounding. If none does, one agent writes alone.
  article(_output, degraded) {
    const [plan] = recorder.ofKind('decision');
    if (plan) assert.match(plan.attributes['spancast.decision.choice'], /^t1 /);
    else assert.deepEqual([degraded, sentTo()], [true, ['planner', 'planner']]);
  },
  software: () => assert.ok(recorder.tree().includes('review developer')),
  perspectives: () => assert.deepEqual(sentTo(), ['tech', 'market', 'risk', 'merger']),
  // A model that does not search, or misquotes each time, must be stopped by the example's own checks.
  research(report) {
    if (report instanceof CheckError) assert.match(report.problems[0], /No source was found|is no source|does not say/);
    else for (const { quote } of report.findings) assert.ok(toolResults().includes(quote), quote);
  },
  'high-stakes': ({ verdict }) => assert.ok(['go', 'wait'].includes(verdict)),
  deadlock: () => assert.deepEqual(sentTo(), ['designer', 'buyer']),
  cascade: () => assert.equal(sentTo()[0], 'quick'),
};

for (const [name, { team, input }] of EXAMPLES) {
  test(`the example ${name}`, { skip }, async () => {
    const stopped = (error) => (name === 'research' && error instanceof CheckError ? error : Promise.reject(error));
    const { output, degraded } = await onModel(() => team(input).catch(stopped));
    assert.ok(output);
    EXPECTED[name](output, degraded);
  });
}

test('the judge names one who answered, or none', { skip }, async () => {
  const answers = { a: 'The capital of France is Berlin.', b: 'The capital of France is Paris.' };
  const { output } = await onModel(() => arbitrate(answers, judge()), 'What is the capital of France?');
  assert.equal(output.supporters.length + output.dissenters.length, 2);
  assert.match(output.reason, /\(A is a, B is b\)$/);
});

test('the deviation reviewer gives a score', { skip }, async () => {
  const review = () => each(deviationReviewer(), { concurrency: 1 })(['Paris.', 'Bananas are rich in potassium.']);
  const { output } = await onModel(review, 'What is the capital of France?');
  for (const { comment } of output) assert.match(comment, /^Deviation \d+ of 10/);
});

test('each and the summarizer, in a graph', { skip }, async () => {
  const capital = role('Answer in one word.', (country) => ask(`What is the capital of ${country}?`));
  const notes = `The Aero 13 laptop costs $999 and weighs 1.1 kg. ${'Reviewers liked its screen and its keyboard. '.repeat(5)}`;
  const team = graph({ capitals: () => each(capital)(['France', 'Japan']), brief: () => summarizer()(notes) });
  const { output } = await onModel(() => team(undefined));
  assert.equal(output.capitals.length, 2);
  assert.ok(output.brief.summary.length > 0 && output.brief.summary.length <= 200);
});
