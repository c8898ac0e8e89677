// A worker, as the conductor sees it.
import { type ChildProcess, execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import type { Answers, Commands, Counts, Question, WorkerSettings } from './protocol.js';

export class WorkerProcess {
  /** As last heard. */
  counts!: Counts;
  wasKilled = false;
  readonly ready: Promise<unknown>;
  readonly #child: ChildProcess;
  readonly #waiting = new Map<number, (value: unknown) => void>();
  #outbox: Question[] = [];
  #asked = 0;
  #isOver = false;

  /** It gets only `env`, so that no key, proxy or collector of the developer's is used. */
  constructor(
    program: string,
    readonly settings: WorkerSettings,
    env: Record<string, string>,
  ) {
    const execArgv = ['--expose-gc', '--max-semi-space-size=64'];
    // A pipe, since a worker whose disk is full could not write to a log file.
    this.#child = fork(program, [JSON.stringify(settings)], {
      execArgv,
      env,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    this.#child.stderr?.on('data', (text) => process.stderr.write(text));
    this.#child.on('message', ({ answers, counts }: Answers) => {
      this.counts = counts;
      for (const [id, value] of answers) {
        this.#waiting.get(id)?.(value);
        this.#waiting.delete(id);
      }
    });
    this.#child.on('close', (code, signal) => {
      if (!this.#isOver) throw new Error(`The worker ${settings.name} ended by itself, with ${signal ?? code}.`);
      for (const resolve of this.#waiting.values()) resolve(undefined);
    });
    this.ready = once(this.#child, 'message');
  }

  get inHand(): number {
    return this.#waiting.size;
  }

  /** Undefined if it is killed first. */
  ask<Name extends keyof Commands>(
    command: Name,
    ...[argument]: Parameters<Commands[Name]>
  ): Promise<Awaited<ReturnType<Commands[Name]>> | undefined> {
    if (this.#isOver) return Promise.resolve(undefined);
    const id = this.#asked++;
    if (this.#outbox.push([id, command, argument]) === 1) setImmediate(() => this.#send());
    return new Promise((resolve) => this.#waiting.set(id, resolve as (value: unknown) => void));
  }

  /** A limit of zero on file size fails every write, as a full disk does, and needs no privileges. */
  setDisk(state: 'full' | 'free'): void {
    execFileSync('prlimit', [`--pid=${this.#child.pid}`, `--fsize=${state === 'full' ? 0 : 'unlimited'}:`]);
  }

  kill(): void {
    this.wasKilled = true;
    this.end();
  }

  end(): void {
    this.#isOver = true;
    this.#child.kill('SIGKILL');
  }

  #send(): void {
    if (!this.#isOver) this.#child.send(this.#outbox, () => {});
    this.#outbox = [];
  }
}
