// A log that the processes of one machine share with no lock, so none can die holding one.
//
// The file system puts appends in one order. Every process applies the same lines in that order, and so comes to the
// same state, and learns what its own line did. A file {n}.jsonl has:
//   {"version":1,"state":…}   first: all that came before it
//   {"id":…,"steps":[…]}      one for each append. A line that a crash tore is no JSON, and everyone skips it.
//   {"sealed":true}           ends the file. What lands after it is void, and its writer appends it to {n+1}.jsonl,
//                             which anyone who meets the seal may make.
import { randomUUID } from 'node:crypto';
import { constants } from 'node:fs';
import { type FileHandle, link, mkdir, open, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ConfigError } from '../errors/errors.js';
import { fieldsOf, parseJson } from '../values/json.js';

const VERSION = 1;
/** A file is folded into the next once its lines pass both this and its first line, so folding stays a small share. */
const FOLD_BYTES = 256 * 1024;
const LOG_OR_DRAFT = /^(\d+)\.(jsonl|[\w.-]+\.draft)$/;
const NEWLINE = 0x0a;

export interface LogState<Step> {
  /** Must depend on nothing but the steps before, such as a clock. */
  apply(step: Step): unknown;
  /** What the next file starts from, as JSON. */
  snapshot(): unknown;
  /** Whether a snapshot would leave out something that is due to be removed. */
  readonly hasExpired: boolean;
}

interface Line<Step> {
  readonly id?: string;
  readonly steps: readonly Step[];
  readonly sealed?: true;
}

interface LogFile<State> {
  readonly number: number;
  readonly handle: FileHandle;
  readonly state: State;
  readonly headBytes: number;
  /** How far `state` has come. */
  offset: number;
  sealed: boolean;
}

function unless(...codes: string[]): (error: NodeJS.ErrnoException) => undefined {
  return (error) => {
    if (!codes.includes(error.code ?? '')) throw error;
  };
}

async function appendLine(handle: FileHandle, line: object): Promise<void> {
  // One write, so that no other lands inside it. The first break ends a torn line before it.
  const bytes = Buffer.from(`\n${JSON.stringify(line)}\n`);
  const { bytesWritten } = await handle.write(bytes);
  if (bytesWritten < bytes.length) throw new Error('The disk is full.');
  await handle.datasync();
}

async function synced(path: string, flags: string, write?: (handle: FileHandle) => Promise<void>): Promise<void> {
  const handle = await open(path, flags, 0o600);
  try {
    await write?.(handle);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** One caller at a time. After a failure, `close` it: the next call then starts from what is on the disk. */
export class FolderLog<Step, State extends LogState<Step>> {
  #file: LogFile<State> | undefined;

  /** `restore` gives the state of a snapshot or, with none, an empty one. */
  constructor(
    private readonly folder: string,
    private readonly restore: (snapshot?: unknown) => State,
  ) {}

  /** The state, with all that any process has appended. */
  async read(): Promise<State> {
    return (await this.#current()).state;
  }

  /** Gives what each step gave and the state after them, once they are on the disk. */
  async append(steps: readonly Step[]): Promise<{ results: unknown[]; state: State }> {
    const id = randomUUID();
    for (let file = this.#file ?? (await this.#current()); ; file = await this.#current()) {
      await appendLine(file.handle, { id, steps });
      const results = await this.#follow(file, id);
      if (results) return { results, state: file.state };
    }
  }

  async close(): Promise<void> {
    const handle = this.#file?.handle;
    this.#file = undefined;
    await handle?.close().catch(() => {});
  }

  async #current(): Promise<LogFile<State>> {
    for (;;) {
      // A file with no name was folded while this process was idle, or someone removed the folder.
      if (this.#file && (await this.#file.handle.stat()).nlink === 0) await this.close();
      this.#file ??= await this.#openNewest();
      const file = this.#file;
      await this.#follow(file);
      if (file.sealed) {
        if ((await this.#newest()) === file.number) await this.#create(file.number + 1, file.state);
        await this.close();
      } else if (file.state.hasExpired || file.offset - file.headBytes > Math.max(FOLD_BYTES, file.headBytes)) {
        await appendLine(file.handle, { sealed: true });
      } else return file;
    }
  }

  /** Applies the whole lines that are new. Gives the results of the one with this id, if it came before a seal. */
  async #follow(file: LogFile<State>, id?: string): Promise<unknown[] | undefined> {
    const fresh = Buffer.alloc((await file.handle.stat()).size - file.offset);
    if (fresh.length > 0) await file.handle.read(fresh, 0, fresh.length, file.offset);
    const end = fresh.lastIndexOf(NEWLINE) + 1;
    file.offset += end;
    let own: unknown[] | undefined;
    for (const text of fresh.toString('utf8', 0, end).split('\n')) {
      const line = text === '' ? undefined : (parseJson(text) as Line<Step> | undefined);
      file.sealed ||= line?.sealed === true;
      if (!line || file.sealed) continue;
      const results = line.steps.map((step) => file.state.apply(step));
      if (line.id === id) own = results;
    }
    return own;
  }

  #pathOf(number: number): string {
    return join(this.folder, `${number}.jsonl`);
  }

  async #list(): Promise<{ name: string; number: number; isDraft: boolean }[]> {
    const names = (await readdir(this.folder).catch(unless('ENOENT'))) ?? [];
    return names
      .filter((name) => LOG_OR_DRAFT.test(name))
      .map((name) => ({ name, number: Number.parseInt(name, 10), isDraft: name.endsWith('.draft') }));
  }

  /** 0 if there is none. */
  async #newest(): Promise<number> {
    return Math.max(0, ...(await this.#list()).map(({ number, isDraft }) => (isDraft ? 0 : number)));
  }

  /** A link shows the file whole or not at all, and fails if another process was first. */
  async #create(number: number, state: State): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 });
    if (number === 1) await writeFile(join(this.folder, '.gitignore'), '*\n');
    const draft = join(this.folder, `${number}.${randomUUID()}.draft`);
    const head = `${JSON.stringify({ version: VERSION, state: state.snapshot() })}\n`;
    try {
      await synced(draft, 'wx', (handle) => handle.writeFile(head));
      await link(draft, this.#pathOf(number)).catch(unless('EEXIST', 'ENOENT'));
    } finally {
      await rm(draft, { force: true });
    }
  }

  async #openNewest(): Promise<LogFile<State>> {
    for (;;) {
      const number = await this.#newest();
      if (number === 0) {
        await this.#create(1, this.restore());
        continue;
      }
      const handle = await open(this.#pathOf(number), constants.O_RDWR | constants.O_APPEND).catch(async (error) => {
        if ((await this.#newest()) === number) throw error;
      });
      try {
        // A slow process can make a file again that was folded and removed. A newer one then stands beside it.
        if (handle && (await this.#newest()) === number) return await this.#load(number, handle);
      } catch (error) {
        await handle?.close();
        throw error;
      }
      await handle?.close();
    }
  }

  async #load(number: number, handle: FileHandle): Promise<LogFile<State>> {
    const bytes = await handle.readFile();
    const headBytes = bytes.indexOf(NEWLINE) + 1;
    const head = fieldsOf(parseJson(bytes.toString('utf8', 0, headBytes)));
    if (Number(head.version) > VERSION) {
      throw new ConfigError(
        'NEWER_FORMAT',
        `${this.#pathOf(number)} is in format ${head.version}, which this version of Spancast cannot read. ` +
          'Upgrade this process.',
      );
    }
    if (!head.state) throw new Error(`${number}.jsonl is damaged. Restore it, or remove the folder to start from 0.`);
    const state = this.restore(head.state);
    await this.#removeBefore(number);
    return { number, handle, state, headBytes, offset: headBytes, sealed: false };
  }

  async #removeBefore(newest: number): Promise<void> {
    // The new file's name must be on the disk before the old one goes. Not every system can sync a folder.
    await synced(this.folder, 'r').catch(unless('EPERM', 'EISDIR', 'EINVAL'));
    for (const { name, number, isDraft } of await this.#list()) {
      if (number < newest || (isDraft && number === newest)) await rm(join(this.folder, name)).catch(() => {});
    }
  }
}
