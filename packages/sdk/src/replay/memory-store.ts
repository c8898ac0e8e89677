import type { RecordingStore } from './store.js';

/** Keeps recordings in this process until they are deleted. It is for tests. */
export function memoryRecordings(): RecordingStore {
  const runs = new Map<string, string[]>();
  return {
    async append(runId, line) {
      const lines = runs.get(runId) ?? [];
      runs.set(runId, lines);
      lines.push(line);
    },
    read: async (runId) => [...(runs.get(runId) ?? [])],
    delete: async (runId) => void runs.delete(runId),
  };
}
