import { entryOf } from '../values/collections.js';
import type { RecordingStore } from './store.js';

/** Keeps recordings in this process until they are deleted. It is for tests. */
export function memoryRecordings(): RecordingStore {
  const runs = new Map<string, string[]>();
  return {
    append: async (runId, line) => void entryOf(runs, runId, () => []).push(line),
    read: async (runId) => [...(runs.get(runId) ?? [])],
    async delete(runId, first) {
      if (first === undefined || runs.get(runId)?.[0] === first) runs.delete(runId);
    },
  };
}
