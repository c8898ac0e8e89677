import type { TraceSummary } from '../read/model.js';

export interface Filter {
  /** Any of these. */
  outcome?: readonly string[];
  agent?: string;
  tenant?: string;
  /** All of these, on the run's outermost span. */
  attribute?: readonly (readonly [key: string, value: string])[];
  since?: number;
  until?: number;
}

export function matches(run: TraceSummary, { outcome, agent, tenant, attribute = [], since, until }: Filter): boolean {
  return (
    (outcome === undefined || outcome.includes(run.outcome)) &&
    (agent === undefined || run.agents.includes(agent)) &&
    (tenant === undefined || run.tenant === tenant) &&
    (since === undefined || run.startMs >= since) &&
    (until === undefined || run.startMs < until) &&
    attribute.every(([key, value]) => [run.attributes[key] ?? []].flat().some((item) => String(item) === value))
  );
}
