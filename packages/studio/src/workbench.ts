// What the page's server and the MCP server both stand on: the traces, and what can be done with one.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { betterThan, escapeJson, redactRecording, toEvaluation, toJson } from '../../sdk/src/internal.js';
import {
  addToStore,
  asListed,
  buildRun,
  complaintIn,
  expectRun,
  isServer,
  isStore,
  loadUnlessGone,
  openTraces,
  type Run,
  recordingOf,
  safeSpan,
  scoreSpan,
  type Trace,
  type TraceSource,
  type TraceSpan,
} from '../../traces/src/internal.js';
import { type ForkOptions, Forks } from './forks.js';
import type { KeptCase, Setup } from './shapes.js';
import { Lists } from './views/list.js';

export interface WorkbenchOptions {
  readonly source: TraceSource;
  readonly forks?: ForkOptions | undefined;
  /** Takes the scores of a source that is no store. */
  readonly send?: ((span: TraceSpan) => Promise<unknown>) | undefined;
  /** The folder for cases. Default `evals`. */
  readonly cases?: string | undefined;
}

export class Workbench {
  readonly source: TraceSource;
  readonly lists: Lists;
  readonly forks: Forks | undefined;

  constructor(private readonly options: WorkbenchOptions) {
    this.source = options.source;
    this.lists = new Lists(options.source);
    this.forks = options.forks && new Forks(options.forks);
  }

  get setup(): Setup {
    const { source, forks } = this;
    return {
      source: source.name,
      isServer: isServer(source.name),
      canScore: isStore(source) || this.options.send !== undefined,
      forks: forks && { app: forks.options.app, left: forks.left },
    };
  }

  /** A fork of a run from a file or a server is in the local store. */
  async #find(id: string | undefined): Promise<[Trace, TraceSource]> {
    const local = this.forks && id?.length === 32 && !isStore(this.source) ? openTraces() : undefined;
    const fork = local && (await loadUnlessGone(local, id as string));
    return fork && buildRun(fork).summary.fork ? [fork, local] : [await this.source.load(id), this.source];
  }

  async run(id: string | undefined): Promise<Run> {
    const [trace, source] = await this.#find(id);
    return asListed(source, buildRun(expectRun(trace)));
  }

  async score(id: string, name: string, value: number | boolean, comment: string | undefined): Promise<void> {
    const evaluation = toEvaluation('The score', name, value, comment);
    const [trace, source] = await this.#find(id);
    const root = buildRun(trace).roots.find(({ kind }) => kind !== 'missing');
    const span = scoreSpan(trace.traceId, root?.span, evaluation);
    if (isStore(source)) return addToStore(source.name, span);
    if (!this.options.send) throw new Error('A score for this source needs --endpoint, its OTLP receiver.');
    await this.options.send(safeSpan(span));
  }

  /** A case that is there may have been edited, so only its `expect` is ever changed. */
  async keep(id: string, expect: string | undefined): Promise<KeptCase> {
    const [trace] = await this.#find(id);
    const recording = recordingOf(trace);
    const complaint = complaintIn(buildRun(trace));
    // With no expectation, a case passes as long as it gives the same answer.
    const implied = complaint === undefined ? undefined : betterThan(toJson(recording.output), complaint);
    const { fixture, replaced } = redactRecording({ ...recording, expect: expect ?? implied }, []);
    const file = join(this.options.cases ?? 'evals', `${trace.traceId.slice(0, 8)}.json`);
    const write = (kept: object, flag: string): Promise<void> =>
      writeFile(file, `${escapeJson(JSON.stringify(kept, null, 2))}\n`, { flag });
    await mkdir(dirname(file), { recursive: true });
    await write(fixture, 'wx').catch(async (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EEXIST') throw error;
      const kept = JSON.parse(await readFile(file, 'utf8'));
      if (kept.traceId !== trace.traceId) throw new Error(`${file} is the case of another run. Rename it first.`);
      if (expect !== undefined) await write({ ...kept, expect: fixture.expect }, 'w');
    });
    return { file, replaced };
  }
}
