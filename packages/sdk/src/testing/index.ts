export { readFixture } from '../replay/fixture.js';
export type { Kind } from '../telemetry/names.js';
export type { Answer } from './completions.js';
export { type FixtureResult, replayFixture } from './fixture.js';
export type { RecordedSpan } from './memory-tracer.js';
export { reset } from './reset.js';
export {
  callsTool,
  fails,
  type ScriptedModel,
  type ScriptedRequest,
  type ScriptStep,
  says,
  scriptedModel,
} from './scripted-model.js';
export { recordSpans, type SpanRecorder } from './span-recorder.js';
