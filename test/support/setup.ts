import assert from 'node:assert/strict';
import { after, afterEach, beforeEach } from 'node:test';
import { configure } from 'spancast';
import { recordSpans, reset, type ScriptedModel, type SpanRecorder, scriptedModel } from 'spancast/testing';

/** Records spans for a whole test file, with fast retries, and fails any test that leaves a span open. */
export function recordEachTest(): SpanRecorder {
  const recorder = recordSpans();
  beforeEach(() => {
    recorder.clear();
    reset();
    configure({ retry: { baseDelayMs: 1 } });
  });
  afterEach(() =>
    assert.deepEqual(
      recorder.open.map(({ name }) => name),
      [],
      'spans were left open',
    ),
  );
  after(() => recorder.stop());
  return recorder;
}

/** Makes a scripted model the default one. */
export function useModel(script: Parameters<typeof scriptedModel>[0]): ScriptedModel {
  const model = scriptedModel(script);
  configure(model.settings);
  return model;
}

/** All the text that a request holds. */
export function textOf(request: ScriptedModel['requests'][number] | undefined): string {
  return (request?.messages ?? [])
    .map(({ content }) => (typeof content === 'string' ? content : JSON.stringify(content)))
    .join('\n');
}
