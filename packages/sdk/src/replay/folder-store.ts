// Recordings on disk: {dir}/recordings-v1/run-{id}.jsonl.
import { mkdir, open, readFile, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { expectText } from '../errors/expect.js';
import { digest } from '../values/json.js';
import type { RecordingStore } from './store.js';

const FOLDER = 'recordings-v1';
/** No capitals, since some file systems do not tell them apart. */
const FIT_FOR_A_FILE_NAME = /^[a-z0-9_-]{1,100}$/;

/** Lines that wait for the write before them, and then share one. */
interface Batch {
  readonly lines: string[];
  written: Promise<void>;
  started: boolean;
}

const isMissing = (error: unknown): boolean => (error as NodeJS.ErrnoException).code === 'ENOENT';

async function appendDurably(file: string, text: string): Promise<void> {
  const handle = await open(file, 'a', 0o600);
  try {
    await handle.appendFile(text);
    await handle.datasync();
  } finally {
    await handle.close();
  }
}

/**
 * Keeps each run's recording in a file under `{dir}/recordings-v1`. `dir` is by default `SPANCAST_DIR`, else
 * `.spancast`. Each write is synced to disk. A file stays until `deleteRecording`.
 */
export function folderRecordings(dir?: string): RecordingStore {
  expectText('folderRecordings()', 'the folder', dir);
  const folder = resolve(dir ?? (process.env.SPANCAST_DIR || '.spancast'), FOLDER);
  const latest = new Map<string, Batch>();
  const fileOf = (runId: string): string =>
    join(folder, FIT_FOR_A_FILE_NAME.test(runId) ? `run-${runId}.jsonl` : `id-${digest(JSON.stringify(runId))}.jsonl`);
  const idle = async (runId: string): Promise<void> => latest.get(runId)?.written.catch(() => {});

  async function write(runId: string, batch: Batch): Promise<void> {
    batch.started = true;
    // The break comes first, so that a line torn by a crash does not swallow the next.
    const text = `\n${batch.lines.join('\n')}`;
    try {
      await appendDurably(fileOf(runId), text);
    } catch (error) {
      if (!isMissing(error)) throw error;
      await mkdir(folder, { recursive: true, mode: 0o700 });
      await writeFile(join(folder, '.gitignore'), '*\n');
      await appendDurably(fileOf(runId), text);
    } finally {
      if (latest.get(runId) === batch) latest.delete(runId);
    }
  }

  async function read(runId: string): Promise<string[]> {
    await idle(runId);
    try {
      const text = await readFile(fileOf(runId), 'utf8');
      return text.split(/^\uFEFF|[\r\n]/).filter((line) => line.trim() !== '');
    } catch (error) {
      if (isMissing(error)) return [];
      throw error;
    }
  }

  return {
    append(runId, line) {
      const waiting = latest.get(runId);
      if (waiting && !waiting.started) {
        waiting.lines.push(line);
        return waiting.written;
      }
      const batch: Batch = { lines: [line], started: false, written: idle(runId).then(() => write(runId, batch)) };
      latest.set(runId, batch);
      return batch.written;
    },
    read,
    async delete(runId, first) {
      await idle(runId);
      if (first === undefined || (await read(runId))[0] === first) await rm(fileOf(runId), { force: true });
    },
  };
}
