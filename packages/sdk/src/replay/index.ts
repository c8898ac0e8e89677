export { askPerson } from './approval.js';
export type { EffectAnswer } from './effect-guard.js';
export {
  ApprovalRequiredError,
  type DoubtfulEffect,
  RecordingError,
  ReplayMismatchError,
  UnsettledEffectError,
} from './errors.js';
export type { RecordingConfig } from './feature.js';
export { folderRecordings } from './folder-store.js';
export type { RecordedCall, RecordedError, Recording } from './format.js';
export { memoryRecordings } from './memory-store.js';
export type { RecordingOptions } from './run-options.js';
export type { Approval, Approve, RecordingStore } from './store.js';
export { deleteRecording, readRecording, type StoredRunOptions } from './stored.js';
