export type { Answer } from '../clients/openai/scripted/completions.js';
export type { ScriptedRequest } from '../clients/openai/scripted/server.js';
export { readFixture } from '../replay/fixture.js';
export type { Kind } from '../telemetry/names.js';
export { type FixtureResult, replayFixture } from './fixture.js';
export type { RecordedSpan } from './memory-tracer.js';
export { reset } from './reset.js';
export {
  callsTool,
  fails,
  type ScriptedModel,
  type ScriptStep,
  says,
  scriptedModel,
} from './scripted-model.js';
export { recordSpans, type SpanRecorder } from './span-recorder.js';
