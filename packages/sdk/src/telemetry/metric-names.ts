// Every metric. The names and labels are public: dashboards and alert rules, ours and users', depend on them.
import { ATTR } from './names.js';

export interface MetricSpec {
  readonly name: string;
  readonly type: 'counter' | 'histogram' | 'gauge';
  readonly unit: string;
  readonly description: string;
  readonly buckets?: readonly number[];
}

const series = (first: number, factor: number, length: number): number[] =>
  Array.from({ length }, (_, index) => first * factor ** index);

const CALL_SECONDS = series(0.01, 2, 14);
const AGENT_SECONDS = [...series(0.1, 2, 13), 900, 1800, 3600, 14_400, 86_400];
const TOKENS = series(1, 4, 14);
const CALLS = series(1, 2, 8);
const SCORES = [0, 0.25, 0.5, 0.75, 1, 2, 3, 4, 5, 10, 100];

const counter = (name: string, unit: string, description: string): MetricSpec => ({
  name,
  type: 'counter',
  unit,
  description,
});
const gauge = (name: string, unit: string, description: string): MetricSpec => ({
  name,
  type: 'gauge',
  unit,
  description,
});
const histogram = (name: string, unit: string, buckets: number[], description: string): MetricSpec => ({
  name,
  type: 'histogram',
  unit,
  description,
  buckets,
});

const INFERENCE = 'gen_ai.client.inference';
const EMBEDDINGS = 'gen_ai.client.embeddings';

export const METRIC = {
  // The OpenTelemetry GenAI conventions.
  callDuration: histogram(`${INFERENCE}.duration`, 's', CALL_SECONDS, 'Time of a live model call, with its retries'),
  firstChunk: histogram(`${INFERENCE}.time_to_first_chunk`, 's', CALL_SECONDS, 'Time to the first text of a stream'),
  nextChunk: histogram(`${INFERENCE}.time_per_output_chunk`, 's', CALL_SECONDS, 'Time between texts of a stream'),
  inputTokens: counter(`${INFERENCE}.usage.input_tokens`, '{token}', 'Input tokens, cached ones included'),
  outputTokens: counter(`${INFERENCE}.usage.output_tokens`, '{token}', 'Output tokens, reasoning included'),
  cacheReadTokens: counter(`${INFERENCE}.usage.cache_read.input_tokens`, '{token}', 'Input read from a prompt cache'),
  cacheWriteTokens: counter(`${INFERENCE}.usage.cache_write.input_tokens`, '{token}', 'Input put in a prompt cache'),
  reasoningTokens: counter(`${INFERENCE}.usage.reasoning.output_tokens`, '{token}', 'Output spent on reasoning'),
  inputPerCall: histogram(`${INFERENCE}.operation.input_tokens`, '{token}', TOKENS, 'Input tokens of a call'),
  outputPerCall: histogram(`${INFERENCE}.operation.output_tokens`, '{token}', TOKENS, 'Output tokens of a call'),
  embeddingDuration: histogram(`${EMBEDDINGS}.duration`, 's', CALL_SECONDS, 'Time of a live call for embeddings'),
  embeddingInput: histogram(`${EMBEDDINGS}.operation.input_tokens`, '{token}', TOKENS, 'Tokens that a call embeds'),
  toolDuration: histogram('gen_ai.execute_tool.duration', 's', CALL_SECONDS, 'Time of a tool call'),
  agentDuration: histogram('gen_ai.invoke_agent.duration', 's', AGENT_SECONDS, 'Time of an agent or a workflow'),
  agentCalls: histogram('gen_ai.invoke_agent.inference_calls', '{inference_call}', CALLS, 'Its own model calls'),
  agentToolCalls: histogram('gen_ai.invoke_agent.tool_calls', '{tool_call}', CALLS, 'Its own tool calls'),

  // Spancast's own. Their units add no suffix in Prometheus, so they have one name whether scraped or pushed.
  tokens: counter('spancast.tokens', '{token}', 'Tokens charged, by agent, model, purpose and direction'),
  cost: counter('spancast.cost.usd', '{dollar}', 'US dollars charged, by agent, model and purpose'),
  calls: counter('spancast.calls', '{call}', 'Model calls, by agent, model, purpose, source and outcome'),
  unpriced: counter('spancast.calls.unpriced', '{call}', 'Charged calls whose price is unknown'),
  retries: counter('spancast.retries', '{attempt}', 'Failed attempts that were tried again, by error type'),
  reviews: counter('spancast.reviews', '{review}', 'Verdicts, by layer'),
  scores: histogram('spancast.scores', '{score}', SCORES, 'Scores and verdicts, by name'),
  runs: counter('spancast.runs', '{run}', 'Runs that ended, by outcome'),
  budgetUsed: gauge('spancast.budget.used', '{share}', 'Share of a Budget that is spent; per tenant, the highest'),
  budgetExhausted: gauge('spancast.budget.exhausted', '{state}', '1 once a Budget is exhausted, for any tenant'),
  budgetResets: gauge('spancast.budget.reset_seconds', 's', "Time until a Budget's period ends"),
  budgetAlerts: counter('spancast.budget.alerts', '{alert}', 'Budget alerts, by threshold; 1 is exhaustion'),
  budgetRefusals: counter('spancast.budget.refusals', '{call}', 'Calls that a budget refused or cut off'),
  spansDropped: counter('spancast.spans.dropped', '{span}', 'Spans that were not delivered, by reason'),
} as const;

/** The labels that dashboards and rules use. Most are span attributes too. */
export const LABEL = {
  agent: ATTR.agent,
  model: ATTR.requestModel,
  operation: ATTR.operation,
  tool: ATTR.toolName,
  purpose: ATTR.purpose,
  source: ATTR.source,
  outcome: ATTR.outcome,
  errorType: ATTR.errorType,
  layer: ATTR.reviewLayer,
  passed: ATTR.reviewPassed,
  modality: 'gen_ai.token.modality',
  /** `input` or `output`. */
  direction: 'spancast.token.direction',
  budget: ATTR.budgetName,
  threshold: ATTR.budgetThreshold,
  reason: 'reason',
} as const;
