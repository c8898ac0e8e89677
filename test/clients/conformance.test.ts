import assert from 'node:assert/strict';
import { test } from 'node:test';
import { recordEachTest } from '../support/setup.js';
import { IMITATIONS, imitate } from './imitations.js';
import { SCENARIOS } from './scenarios.js';

const recorder = recordEachTest();

for (const [name, spec] of Object.entries(IMITATIONS)) {
  test(`every scenario passes on an imitation of ${name}, and no refusal is met twice`, async () => {
    const settings = { ...imitate(spec), retry: { attempts: 1 } };
    for (const [scenario, check] of Object.entries(SCENARIOS)) {
      await check(settings).catch((cause) => Promise.reject(new Error(`Failed: ${scenario}`, { cause })));
    }
    const spans = recorder.ofKind('llm');
    const learnt = spans.flatMap(({ events }) =>
      events.flatMap(({ attributes }) => attributes['spancast.adaptation'] ?? []),
    );
    assert.deepEqual(learnt, spec.learns ?? []);
    assert.equal(spans[0].attributes['gen_ai.provider.name'], spec.provider ?? 'openai_compatible');
  });
}
