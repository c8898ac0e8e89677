import type { TraceSummary, Work } from '../read/model.js';
import type { RunFacts } from './catalog.js';

export const OUTCOMES = ['ok', 'degraded', 'failed', 'cancelled', 'waiting', 'resumed', 'unfinished'] as const;

const COMPARISONS = {
  '<': (value, bound) => value < bound,
  '<=': (value, bound) => value <= bound,
  '>': (value, bound) => value > bound,
  '>=': (value, bound) => value >= bound,
  '=': (value, bound) => value === bound,
  '!=': (value, bound) => value !== bound,
} satisfies Record<string, (value: number, bound: number) => boolean>;

/** With no comparison, any run that has the score passes. A run that lacks it never does. */
export interface ScoreTest {
  readonly name: string;
  readonly is?: readonly [comparison: keyof typeof COMPARISONS, bound: number];
}

export interface Filter {
  /** Any of these. */
  outcome?: readonly string[];
  agent?: string;
  /** A run passes where one role had all that is given of `role`, `promptVersion`, and `model` or `tool`. */
  role?: string;
  promptVersion?: string;
  model?: string;
  tool?: string;
  /** An empty one stands for the runs that have none. */
  tenant?: string;
  conversation?: string;
  /** All of these. */
  score?: readonly ScoreTest[];
  /** All of these, on the run's outermost span. */
  attribute?: readonly (readonly [key: string, value: string])[];
  /** All of its words were said in the run, in any order and at any step. */
  text?: string;
  since?: number;
  until?: number;
  /** Forks and evaluations too. */
  forks?: boolean;
  /** Plain traces too. They count anyway in a source that has no others. */
  plain?: boolean;
}

/** Reads `helpful`, `helpful<1` and the like. */
export function parseScoreTest(text: string): ScoreTest | undefined {
  const [, name = '', sign, number = ''] = /^([^<>=!]+)(?:([<>!=]=|[<>=])(.+))?$/.exec(text) ?? [];
  if (!name.trim()) return undefined;
  if (sign === undefined) return { name: name.trim() };
  const bound = parseScore(number);
  const comparison = (sign === '==' ? '=' : sign) as keyof typeof COMPARISONS;
  return bound === undefined ? undefined : { name: name.trim(), is: [comparison, Number(bound)] };
}

export function parseScore(text: string): number | boolean | undefined {
  const word = text.trim().toLowerCase();
  if (word === 'true' || word === 'false') return word === 'true';
  return /^-?(?:\d+\.?\d*|\.\d+)$/.test(word) ? Number(word) : undefined;
}

const allows = <Value>(wanted: Value | undefined, value: Value): boolean => wanted === undefined || wanted === value;

/** Whether `work` is that of the agent, role and version that `filter` names. */
export const isByRole = (
  work: Pick<Work, 'agent' | 'role' | 'version'>,
  { agent, role, promptVersion }: Filter,
): boolean => allows(agent, work.agent) && allows(role, work.role) && allows(promptVersion, work.version);

function hasWork(run: RunFacts, filter: Filter): boolean {
  const { role, promptVersion, model, tool } = filter;
  if ((role ?? promptVersion ?? model ?? tool) === undefined) return true;
  const own = run.work.filter((work) => isByRole(work, filter));
  const used = (kind: Work['kind'], name: string | undefined): boolean =>
    name === undefined || own.some((work) => work.kind === kind && work.name === name);
  return own.length > 0 && used('llm', model) && used('tool', tool);
}

const passes = ({ scores }: RunFacts, { name, is }: ScoreTest): boolean =>
  scores.some((score) => score.name === name && (!is || COMPARISONS[is[0]](score.value, is[1])));

export const isInTime = ({ startMs }: RunFacts, { since, until }: Filter): boolean =>
  (since === undefined || startMs >= since) && (until === undefined || startMs < until);

/** All of `filter` but its attributes and its text. A score whose run is not in the source is no run. */
export function fitsFacts(run: RunFacts, filter: Filter): boolean {
  const { outcome, agent, tenant, conversation, score, forks } = filter;
  return (
    run.spans > 0 &&
    (forks === true || !run.fork) &&
    (outcome === undefined || outcome.includes(run.outcome)) &&
    (agent === undefined || run.agents.includes(agent)) &&
    (tenant === undefined || (run.tenant ?? '') === tenant) &&
    (conversation === undefined || run.conversationId === conversation) &&
    isInTime(run, filter) &&
    (score === undefined || score.every((test) => passes(run, test))) &&
    hasWork(run, filter)
  );
}

export const hasAttributes = ({ attributes }: TraceSummary, { attribute = [] }: Filter): boolean =>
  attribute.every(([key, value]) => [attributes[key] ?? []].flat().some((item) => String(item) === value));
