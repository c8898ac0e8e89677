import {
  ATTR,
  blobsOfSpans,
  env,
  expectKnown,
  expectNumber,
  expectText,
  INSTRUMENTATION_NAME,
  reportFault,
  SPAN_FORMAT_VERSION,
  sampling,
  type UnsampledKeeper,
} from '../../../sdk/src/internal.js';
import {
  append,
  BLOCK_BYTES,
  changeLine,
  createFolder,
  entryLine,
  folderOf,
  indexFile,
  inPieces,
  isMissing,
  keepBlob,
  QUIET_MS,
  Summarizer,
  storeDir,
  type TraceSpan,
  toOtlp,
  traceFile,
} from '../../../traces/src/internal.js';
import { Drops } from '../drops.js';
import type { SdkSpan, SpanProcessor } from '../processor.js';
import { SizeKeeper } from './size-keeper.js';
import { type Origin, type StoredSpan, toTraceSpan } from './to-trace-span.js';

export interface StoreOptions {
  /** Default `SPANCAST_DIR`, else `.spancast`. */
  dir?: string;
  /**
   * Default 250,000,000. Each time another tenth of it has been written, by all processes together, the oldest traces
   * are removed until 90% is left. Those with a `score` go last, but never push out the latest tenth. That runs in the
   * background, and a process that exits finishes it first.
   */
  maxBytes?: number;
}

const DEFAULT_MAX_BYTES = 250_000_000;
const MAX_WAITING_SPANS = 128;
/** A span that is never ended must not hold memory for ever. */
const MAX_OPEN_TRACES = 20_000;
/** Nor must a trace that goes on and on. A larger one is left to its readers to sum up. */
const MAX_SUMMED_BYTES = 100_000_000;
const INDEX_DELAY_MS = 200;
/** What a resumed run must not do twice is on disk before its caller goes on. */
const DURABLE_KINDS: ReadonlySet<unknown> = new Set(['llm', 'tool', 'decision', 'score']);

const OWN_SCOPE = { name: INSTRUMENTATION_NAME, version: SPAN_FORMAT_VERSION };

const isSampled = ({ attributes }: StoredSpan): boolean => attributes[ATTR.sampled] !== false;

/** What a sampler has dropped is kept for its runs and calls. Health checks would only push those out. */
const isWanted = (span: StoredSpan): boolean =>
  ATTR.kind in span.attributes && (isSampled(span) || span.attributes[ATTR.kind] !== 'function');

interface OpenTrace {
  readonly traceId: string;
  openSpans: number;
  wanted: boolean;
  waiting: TraceSpan[];
  bytes: number;
  writtenMs: number;
  /** Only where this writer began the file, and so has seen all of it. */
  summarizer?: Summarizer;
}

export function checkStoreOptions(owner: string, options: StoreOptions): void {
  expectKnown(owner, options, ['dir', 'maxBytes']);
  expectText(owner, 'dir', options.dir);
  expectNumber(owner, 'maxBytes', options.maxBytes, { min: 100_000 });
}

/** Writes spans to the local store. Other spans wait at most one turn of the event loop, to share a write. */
export class StoreWriter implements SpanProcessor, UnsampledKeeper {
  readonly dir: string;
  readonly #folder: string;
  readonly #size: SizeKeeper;
  readonly #drops: Drops;
  readonly #everyTrace: boolean;
  readonly #traces = new Map<string, OpenTrace>();
  readonly #dirty = new Set<OpenTrace>();
  /** For the spans that the SDK never had: that of the last one that it did. */
  #resource: Origin['resource'] = { attributes: { 'service.name': env('OTEL_SERVICE_NAME') ?? 'unknown_service' } };
  #created = false;
  #index = '';
  #soon: NodeJS.Immediate | undefined;
  #indexTimer: NodeJS.Timeout | undefined;

  /** Unless `everyTrace`, a trace is kept only if it has a span of Spancast's. */
  constructor({ dir, maxBytes = DEFAULT_MAX_BYTES }: StoreOptions, drops: Drops, everyTrace: boolean) {
    this.dir = storeDir(dir);
    this.#folder = folderOf(this.dir);
    this.#size = new SizeKeeper(this.dir, maxBytes, () => this.#writeIndex());
    this.#drops = drops;
    this.#everyTrace = everyTrace;
    process.on('exit', this.#onExit);
    sampling.keepers.add(this);
  }

  onStart(span: StoredSpan): void {
    const trace = this.#traceOf(span);
    trace.openSpans++;
    trace.wanted ||= isWanted(span);
  }

  onEnd(span: SdkSpan): void {
    this.#resource = span.resource;
    this.#add(span, span);
  }

  onUnsampledEnd(span: StoredSpan): void {
    this.#add(span, { resource: this.#resource, instrumentationScope: OWN_SCOPE });
  }

  #add(span: StoredSpan, origin: Origin): void {
    const trace = this.#traceOf(span);
    const { attributes } = span;
    trace.wanted ||= isWanted(span);
    if (trace.wanted || trace.waiting.length < MAX_WAITING_SPANS)
      trace.waiting.push(toTraceSpan(span, trace.traceId, origin));
    this.#keepAttachments(span);
    const durable = DURABLE_KINDS.has(attributes[ATTR.kind]) || ATTR.runRoot in attributes;
    if (--trace.openSpans <= 0) this.#close(trace);
    else if (durable || trace.waiting.length >= MAX_WAITING_SPANS) this.#write(trace);
    else if (trace.wanted) {
      this.#dirty.add(trace);
      this.#soon ??= setImmediate(() => this.#writeDirty());
    }
  }

  async forceFlush(): Promise<void> {
    this.#writeDirty();
    this.#writeIndex();
    this.#size.tally();
    await this.#size.pruning;
    this.#drops.report();
  }

  shutdown(): Promise<void> {
    process.off('exit', this.#onExit);
    sampling.keepers.delete(this);
    return this.forceFlush();
  }

  readonly #onExit = (): void => {
    this.#drops.exiting();
    this.#writeDirty();
    this.#writeIndex();
    this.#size.finish();
  };

  #traceOf(span: StoredSpan): OpenTrace {
    const traceId = span.spanContext().traceId.toLowerCase();
    let trace = this.#traces.get(traceId);
    if (!trace) {
      if (this.#traces.size >= MAX_OPEN_TRACES) this.#close(this.#traces.values().next().value as OpenTrace);
      trace = {
        traceId,
        openSpans: 0,
        wanted: this.#everyTrace && isSampled(span),
        waiting: [],
        bytes: 0,
        writtenMs: 0,
      };
      this.#traces.set(traceId, trace);
    }
    return trace;
  }

  #close(trace: OpenTrace): void {
    this.#write(trace);
    this.#traces.delete(trace.traceId);
    if (!trace.summarizer || trace.summarizer.mayBeShared) return;
    const line = entryLine(trace.summarizer.summary(), trace.bytes);
    this.#index += line;
    this.#size.wrote(line.length);
    this.#indexTimer ??= setTimeout(() => this.#writeIndex(), INDEX_DELAY_MS).unref();
  }

  #writeDirty(): void {
    clearImmediate(this.#soon);
    this.#soon = undefined;
    for (const trace of this.#dirty) this.#write(trace);
  }

  #write(trace: OpenTrace): void {
    const spans = trace.waiting;
    if (!trace.wanted || spans.length === 0) return;
    trace.waiting = [];
    this.#dirty.delete(trace);
    let began: boolean;
    try {
      // The id becomes a file name, and an application may have its own id generator.
      if (trace.bytes === 0 && !/^[0-9a-f]{32}$/.test(trace.traceId)) throw new Error('the trace id is not valid');
      const line = Buffer.from(`${toOtlp(spans.map((span) => inPieces(span, this.#keep)))}\n`);
      began = this.#append(traceFile(this.#folder, trace.traceId), line, trace.bytes === 0);
      this.#size.wrote(line.length + (began ? BLOCK_BYTES : 0));
      trace.bytes += line.length;
    } catch (error) {
      this.#drops.add('store_failed', spans.length, error);
      return;
    }
    // Readers find a new file by themselves, and watch it until it has been quiet for a while.
    if (!began && Date.now() - trace.writtenMs > QUIET_MS / 2) {
      this.#index += changeLine(trace.traceId);
      this.#writeIndex();
    }
    trace.writtenMs = Date.now();
    if (began) trace.summarizer = new Summarizer(spans.shift() as TraceSpan);
    if (trace.bytes > MAX_SUMMED_BYTES) trace.summarizer = undefined;
    for (const span of spans) trace.summarizer?.add(span);
  }

  readonly #keep = (id: string, text: string): void => this.#size.wrote(keepBlob(this.#folder, id, text));

  #keepAttachments(span: StoredSpan): void {
    try {
      for (const [id, json] of blobsOfSpans.get(span) ?? []) this.#keep(id, json);
    } catch (error) {
      reportFault(error, 'keeping an attachment');
    }
  }

  /** Tells whether it made the file. */
  #append(file: string, line: Buffer, isFirst: boolean): boolean {
    if (!this.#created) createFolder(this.#folder);
    this.#created = true;
    try {
      append(file, line, isFirst ? 'ax' : 'a');
      return isFirst;
    } catch (error) {
      // The folder may have been deleted while the process ran.
      if (isMissing(error)) createFolder(this.#folder);
      else if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
      append(file, line);
      return isFirst && isMissing(error);
    }
  }

  #writeIndex(): void {
    const lines = this.#index;
    clearTimeout(this.#indexTimer);
    this.#indexTimer = undefined;
    this.#index = '';
    try {
      if (lines) append(indexFile(this.#folder), lines);
    } catch {
      // No span is lost: a reader sums up the traces that the index lacks.
    }
  }
}

/**
 * The local store, for an application that has its own tracer provider. It keeps the traces that Spancast is part of,
 * with your own spans in them: up to 128 of those that end before Spancast's first.
 *
 * It also keeps the runs and calls that your sampler drops, so that totals, scores and approvals are whole. Of those it
 * has only Spancast's spans, with no content. They pass no span processor, nor any wrapper around this one.
 *
 * A trace is the file `{dir}/traces-v2/{trace id}.jsonl`, with one OTLP JSON export request a line. Attachments, and the
 * pieces of texts of 4,096 characters or more, are in `blobs/`, each once for all traces, so move a trace with
 * `spancast export`. The folder is private to its owner, and ignored by git. `index`, `snapshot` and `sieves` are caches,
 * and the size of `tally` counts the kilobytes written since the last pruning. Past 20,000 unfinished traces, the oldest
 * is indexed as it stands. Traces in `traces-v1` are read and pruned with the others.
 *
 * A model call, a tool call, a decision, a score and a run's outermost span are written before their caller goes on, and other
 * spans within one turn of the event loop. Writes are not synced, so they outlive the process but not always a power
 * cut. Several processes can share a folder on a local disk. A torn line loses only itself.
 */
export function storeProcessor(options: StoreOptions = {}): SpanProcessor {
  checkStoreOptions('storeProcessor()', options);
  return new StoreWriter(options, new Drops(), false);
}
