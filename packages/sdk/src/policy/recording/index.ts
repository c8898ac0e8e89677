export type { ApprovalRequest } from '../../core/events.js';
export type { Approval, Approve, RecordingStore } from '../../core/recording.js';
export { askPerson } from './approval.js';
export { ApprovalRequiredError, RecordingError, ReplayMismatchError } from './errors.js';
export { folderRecordings } from './folder-store.js';
export type { RecordedCall, RecordedError, Recording } from './format.js';
export { readRecording } from './lines.js';
export { memoryRecordings } from './memory-store.js';
