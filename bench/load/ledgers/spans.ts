// The two places where spans end up: a collector, and the workers' local stores.
import { existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { type Audit, Tally } from './tally.js';

type Attributes = readonly { key: string; value: { stringValue?: string } }[];

interface Span {
  readonly spanId: string;
  readonly attributes: Attributes;
}

interface Export {
  readonly resourceSpans: { resource: { attributes: Attributes }; scopeSpans: { spans: Span[] }[] }[];
}

const textOf = (attributes: Attributes, name: string): string | undefined =>
  attributes.find(({ key }) => key === name)?.value.stringValue;

const spansIn = ({ resourceSpans }: Export): Span[] =>
  resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans));

function search(spans: readonly Span[], audit: Audit): void {
  for (const { attributes } of spans) {
    const texts = attributes.map(({ value }) => value.stringValue ?? '');
    audit.checkCanaries(textOf(attributes, 'spancast.tenant'), texts.join(' '));
  }
}

const SLOW_MS = 1500;

export class Collector {
  state: 'up' | 'slow' | 'down' = 'up';
  /** Spans, by worker. */
  readonly delivered = new Tally();
  /** The first span of each batch, since one whose answer came too late is sent again. */
  readonly #batches = new Set<string | undefined>();

  constructor(private readonly canaries: Audit) {}

  serve(body: string, response: ServerResponse): void {
    if (this.state === 'down') return void response.destroy();
    const batch: Export = JSON.parse(body);
    const spans = spansIn(batch);
    if (!this.#batches.has(spans[0]?.spanId)) {
      this.#batches.add(spans[0]?.spanId);
      this.delivered.add(textOf(batch.resourceSpans[0]?.resource.attributes ?? [], 'service.name') ?? '', spans.length);
      search(spans, this.canaries);
    }
    setTimeout(() => response.end('{}'), this.state === 'slow' ? SLOW_MS : 0);
  }
}

/** Empties the stores as they fill, so that every span is read before pruning could take it, and the disk stays small. */
export class Stores {
  /** Spans, by worker. */
  readonly stored = new Tally();

  /** `root` has a store for each worker, under its name. */
  constructor(
    readonly root: string,
    private readonly canaries: Audit,
  ) {}

  /** What is taken away is read in the next sweep, so that a write that is under way can end. */
  sweep(): void {
    for (const worker of readdirSync(this.root)) {
      const [live, taken] = [join(this.root, worker, 'traces-v2'), join(this.root, worker, 'taken')];
      if (existsSync(taken)) {
        for (const file of readdirSync(taken)) if (file.endsWith('.jsonl')) this.#read(worker, join(taken, file));
        rmSync(taken, { recursive: true });
      }
      if (existsSync(live)) renameSync(live, taken);
    }
  }

  #read(worker: string, file: string): void {
    // What follows the last line break is nothing, or a line that a kill has torn.
    const lines = readFileSync(file, 'utf8').split('\n').slice(0, -1);
    const spans = lines.flatMap((line) => spansIn(JSON.parse(line)));
    this.stored.add(worker, spans.length);
    search(spans, this.canaries);
  }
}
