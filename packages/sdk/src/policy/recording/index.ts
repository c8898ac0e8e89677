export type { ApprovalRequest } from '../../core/events.js';
export type { Approval, Approve, RecordingStore } from '../../core/recording.js';
export { askPerson } from './approval.js';
export type { EffectAnswer } from './effect-guard.js';
export {
  ApprovalRequiredError,
  type DoubtfulEffect,
  RecordingError,
  ReplayMismatchError,
  UnsettledEffectError,
} from './errors.js';
export { folderRecordings } from './folder-store.js';
export type { RecordedCall, RecordedError, Recording } from './format.js';
export { memoryRecordings } from './memory-store.js';
export { deleteRecording, readRecording, type StoredRunOptions } from './stored.js';
