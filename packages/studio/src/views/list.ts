// Pages of runs, and the runs of a conversation as a chat.
import { LRUCache } from 'lru-cache';
import { ATTR } from '../../../sdk/src/internal.js';
import {
  buildRun,
  findRuns,
  isServer,
  loadListed,
  type Query,
  type Run,
  SMALL_TRACE_SPANS,
  type TraceSource,
  type TraceSummary,
  textAt,
} from '../../../traces/src/internal.js';
import type { Chat, Choices, RunItem, RunList, Turn } from '../shapes.js';
import { answerOf, itemOf, questionOf, standingOf } from './item.js';

const RUNS_FOR_CHOICES = 1000;
const MAX_KEPT = 2000;
const MAX_KEPT_CHARACTERS = 20_000_000;
/** The filters that may call for runs which are not among a server's latest. */
const isNarrowed = ({ limit, signal, forks, ...filters }: Query): boolean => Object.keys(filters).length > 0;

function turnOf(summary: TraceSummary, run: Run | undefined): Turn {
  const steps = run?.steps ?? [];
  // What a resume takes from its recording was done in an earlier attempt.
  const own = summary.resumes === undefined ? steps : steps.filter((step) => textAt(step, ATTR.source) !== 'replay');
  return {
    ...itemOf(summary, run),
    question: run && questionOf(run),
    answer: run && answerOf(run),
    by: steps.findLast(({ kind }) => kind === 'llm')?.actor?.agent,
    tools: [...new Set(own.flatMap((step) => textAt(step, ATTR.toolName) ?? []))],
  };
}

/** A live list is asked for again and again, so it reads a run anew only when that has changed. */
export class Lists {
  readonly #turns = new LRUCache<string, Turn>({
    max: MAX_KEPT,
    maxSize: MAX_KEPT_CHARACTERS,
    sizeCalculation: ({ question = '', answer = '' }) => 1 + question.length + answer.length,
  });

  constructor(private readonly source: TraceSource) {}

  async #turnsOf(summaries: readonly TraceSummary[]): Promise<Turn[]> {
    const turns: Turn[] = [];
    for (const summary of summaries) {
      const key = JSON.stringify([summary.traceId, summary.spanId, summary.spans, summary.scores, standingOf(summary)]);
      let turn = this.#turns.get(key);
      if (!turn) {
        const isSmall = summary.spans <= SMALL_TRACE_SPANS;
        const trace = isSmall ? await loadListed(this.source, summary) : undefined;
        turn = turnOf(summary, trace && buildRun(trace));
        this.#turns.set(key, turn);
      }
      turns.push(turn);
    }
    return turns;
  }

  async runs(query: Query): Promise<RunList> {
    const recent = isServer(this.source.name) && !isNarrowed(query);
    const { runs, next, total, storedIds } = await findRuns(this.source, { ...query, recent });
    const turns = await this.#turnsOf(runs);
    return {
      runs: turns.map(({ question, answer, by, tools, ...item }): RunItem => item),
      next,
      total: recent ? undefined : total,
      isEmpty: storedIds.length === 0,
    };
  }

  async choices(): Promise<Choices> {
    const { runs } = await findRuns(this.source, { limit: RUNS_FOR_CHOICES, recent: true });
    const all = (names: (run: TraceSummary) => readonly string[]): string[] => [...new Set(runs.flatMap(names))].sort();
    return {
      agents: all(({ agents }) => agents),
      tenants: all(({ tenant }) => (tenant ? [tenant] : [])),
      scores: all(({ scores }) => scores.filter(({ verdict }) => !verdict).map(({ name }) => name)),
    };
  }

  /** Two tenants may give their conversations the same id. */
  async chat(conversation: string, tenant: string | undefined, limit: number): Promise<Chat> {
    const { runs, next } = await findRuns(this.source, { conversation, tenant: tenant ?? '', limit });
    const turns = await this.#turnsOf(runs);
    return { turns: turns.reverse(), hasEarlier: next !== undefined };
  }
}
