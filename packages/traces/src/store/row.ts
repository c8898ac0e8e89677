// What queries ask of a run, as a list of numbers: 100,000 summaries take seconds to parse, and these no parsing at all.

import type { RunFacts } from '../query/catalog.js';
import type { ScoreMean, TraceSummary, Work } from '../read/model.js';

/** The cells at the start of a row. Its agents, its scores and its work follow, each list after its length. */
const CELL = { size: 0, at: 1, length: 2, bytes: 3, startMs: 4, durationMs: 5, spans: 6, flags: 7 } as const;
const [OUTCOME, TENANT, CONVERSATION, STOPS, RESUMES, AGENTS] = [8, 9, 10, 11, 12, 13];
const FLAG = { fork: 1, shared: 2, sampled: 4, unsampled: 8, plain: 16 } as const;
const SCORE_CELLS = 3;

/** Each text once. A cell holds its place, or -1 for none. */
export class Words {
  #places: Map<string, number> | undefined;

  constructor(readonly list: string[] = []) {}

  placeOf(word: string | undefined): number {
    if (word === undefined) return -1;
    this.#places ??= new Map(this.list.map((known, place) => [known, place]));
    const place = this.#places.get(word) ?? this.list.push(word) - 1;
    this.#places.set(word, place);
    return place;
  }

  at(place: number): string | undefined {
    return place < 0 ? undefined : this.list[place];
  }
}

/** Where a summary's line is in the index, and the size of the trace that it sums up. */
export interface Origin {
  readonly at: number;
  readonly length: number;
  readonly bytes: number;
}

export function cellsOf(run: TraceSummary, { at, length, bytes }: Origin, words: Words): number[] {
  const sampling = run.sampled === undefined ? 0 : run.sampled ? FLAG.sampled : FLAG.unsampled;
  const flags = (run.fork ? FLAG.fork : 0) | (run.runs ? FLAG.shared : 0) | (run.plain ? FLAG.plain : 0) | sampling;
  const cells = [0, at, length, bytes, run.startMs, run.durationMs, run.spans, flags];
  const addWords = (all: readonly (string | undefined)[]): void => {
    for (const word of all) cells.push(words.placeOf(word));
  };
  const addScores = (scores: readonly ScoreMean[]): void => {
    cells.push(scores.length);
    for (const { name, value, verdict } of scores) cells.push(words.placeOf(name), value, Number(verdict));
  };
  addWords([run.outcome, run.tenant, run.conversationId, run.stops, run.resumes]);
  cells.push(run.agents.length);
  addWords(run.agents);
  addScores(run.scores);
  for (const work of run.work) {
    addWords([work.kind, work.agent, work.role, work.version, work.name]);
    cells.push(work.failed, work.retries, work.inputTokens, work.outputTokens, work.usd ?? Number.NaN);
    cells.push(work.durationsMs.length);
    for (const ms of work.durationsMs) cells.push(ms);
    addScores(work.verdicts);
  }
  cells[CELL.size] = cells.length;
  // A list that has grown holds room for more.
  return cells.slice();
}

/** Reads its cells only when it is asked. */
export class Row implements RunFacts, Origin {
  /** Whether its trace had long been quiet when it was last looked at. */
  settled = false;
  readonly #cells: Float64Array | number[];
  readonly #start: number;
  readonly #words: Words;

  constructor(
    readonly traceId: string,
    cells: Float64Array | number[],
    start: number,
    words: Words,
  ) {
    this.#cells = cells;
    this.#start = start;
    this.#words = words;
  }

  #cell(offset: number): number {
    return this.#cells[this.#start + offset] as number;
  }

  #has(flag: number): boolean {
    return (this.#cell(CELL.flags) & flag) !== 0;
  }

  #word(offset: number): string | undefined {
    return this.#words.at(this.#cell(offset));
  }

  #numbers(offset: number): number[] {
    const numbers = new Array<number>(this.#cell(offset));
    for (let index = 0; index < numbers.length; index++) numbers[index] = this.#cell(offset + 1 + index);
    return numbers;
  }

  #scores(offset: number): ScoreMean[] {
    const scores: ScoreMean[] = [];
    for (let at = offset + 1; scores.length < this.#cell(offset); at += SCORE_CELLS) {
      scores.push({ name: this.#word(at) as string, value: this.#cell(at + 1), verdict: this.#cell(at + 2) === 1 });
    }
    return scores;
  }

  copyTo(target: Float64Array, start: number): void {
    for (let offset = 0; offset < this.size; offset++) target[start + offset] = this.#cell(offset);
  }

  get size(): number {
    return this.#cell(CELL.size);
  }
  get at(): number {
    return this.#cell(CELL.at);
  }
  get length(): number {
    return this.#cell(CELL.length);
  }
  get bytes(): number {
    return this.#cell(CELL.bytes);
  }
  get startMs(): number {
    return this.#cell(CELL.startMs);
  }
  get durationMs(): number {
    return this.#cell(CELL.durationMs);
  }
  get spans(): number {
    return this.#cell(CELL.spans);
  }
  get fork(): boolean {
    return this.#has(FLAG.fork);
  }
  get plain(): true | undefined {
    return this.#has(FLAG.plain) || undefined;
  }
  get sampled(): boolean | undefined {
    return this.#has(FLAG.sampled | FLAG.unsampled) ? this.#has(FLAG.sampled) : undefined;
  }
  /** Whether its summary has `runs`. */
  get isShared(): boolean {
    return this.#has(FLAG.shared);
  }
  get outcome(): RunFacts['outcome'] {
    return this.#word(OUTCOME) as RunFacts['outcome'];
  }
  get tenant(): string | undefined {
    return this.#word(TENANT);
  }
  get conversationId(): string | undefined {
    return this.#word(CONVERSATION);
  }
  get stops(): string | undefined {
    return this.#word(STOPS);
  }
  get resumes(): string | undefined {
    return this.#word(RESUMES);
  }
  get agents(): string[] {
    return this.#numbers(AGENTS).map((place) => this.#words.at(place) as string);
  }
  get scores(): ScoreMean[] {
    return this.#scores(AGENTS + 1 + this.#cell(AGENTS));
  }

  get work(): Work[] {
    const all: Work[] = [];
    const scores = AGENTS + 1 + this.#cell(AGENTS);
    for (let at = scores + 1 + this.#cell(scores) * SCORE_CELLS; at < this.size; ) {
      const durationsMs = this.#numbers(at + 10);
      const verdicts = this.#scores(at + 11 + durationsMs.length);
      const usd = this.#cell(at + 9);
      all.push({
        kind: this.#word(at) as Work['kind'],
        agent: this.#word(at + 1),
        role: this.#word(at + 2),
        version: this.#word(at + 3),
        name: this.#word(at + 4),
        failed: this.#cell(at + 5),
        retries: this.#cell(at + 6),
        inputTokens: this.#cell(at + 7),
        outputTokens: this.#cell(at + 8),
        usd: Number.isNaN(usd) ? undefined : usd,
        durationsMs,
        verdicts,
      });
      at += 12 + durationsMs.length + verdicts.length * SCORE_CELLS;
    }
    return all;
  }
}
