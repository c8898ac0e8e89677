// Every span, attribute and event name. They are public: stored traces and users' queries depend on them.

export const INSTRUMENTATION_NAME = 'spancast';
/** The version of the span format, given as the instrumentation scope's version. */
export const SPAN_FORMAT_VERSION = '1';

export type Kind = 'workflow' | 'agent' | 'llm' | 'tool' | 'message' | 'review' | 'decision' | 'function' | 'score';
export type MessageType = 'task' | 'result' | 'question' | 'answer' | 'feedback' | 'handoff';
export type ReviewLayer = 'schema' | 'check' | 'verify' | 'reviewer' | 'guard';

export const ATTR = {
  // Any span.
  kind: 'spancast.kind',
  runId: 'spancast.run.id',
  tenant: 'spancast.tenant',
  conversationId: 'gen_ai.conversation.id',
  operation: 'gen_ai.operation.name',
  /** On workflow and agent spans always; on others when cancelled. */
  outcome: 'spancast.outcome',
  errorType: 'error.type',
  errorCode: 'spancast.error.code',
  redacted: 'spancast.redacted',
  contentCut: 'spancast.content_cut',
  /** True on every span of a fork or an evaluation, which `stats` and `cost` leave out. */
  fork: 'spancast.fork',
  /** False on a span that a sampler dropped, which only the local store has. True on the others, once one was dropped. */
  sampled: 'spancast.sampled',
  /** On spans that hold part of a recording: the id of the run that it belongs to. */
  recordingId: 'spancast.recording.id',
  /** On the span of a run that comes from another: `replay`, `resume` or `fork`, and the other's trace id. */
  recordingMode: 'spancast.recording.mode',
  recordingTraceId: 'spancast.recording.trace_id',

  // Workflow and agent spans. `agent` and `role` also stand on the llm, tool and review spans of a role.
  agent: 'gen_ai.agent.name',
  agentDescription: 'gen_ai.agent.description',
  role: 'spancast.role',
  /**
   * On agent and chat spans: the role's `version`, else a hash of the instructions. It is not the conventions' name,
   * since Langfuse takes any `gen_ai.prompt.*` for the whole prompt, and then shows neither the real one nor the reply.
   */
  promptVersion: 'spancast.prompt.version',
  topology: 'spancast.topology',
  runRoot: 'spancast.run.root',
  exhausted: 'spancast.exhausted',
  /** Why no goal was inferred: `not_text` or `document` on a topology, `not_sent` on a role whose prompt lacks it. */
  goalWithheld: 'spancast.goal.withheld',
  /** On a role: how many of the conversation's turns `context` has left out of its latest request, or summarized for it. */
  droppedTurns: 'spancast.context.dropped_turns',
  summaryCut: 'spancast.context.summary_cut',
  totalInputTokens: 'spancast.usage.input_tokens',
  totalOutputTokens: 'spancast.usage.output_tokens',
  totalCalls: 'spancast.usage.calls',
  totalUsd: 'spancast.usage.usd',

  // llm spans.
  provider: 'gen_ai.provider.name',
  serverAddress: 'server.address',
  serverPort: 'server.port',
  requestModel: 'gen_ai.request.model',
  temperature: 'gen_ai.request.temperature',
  maxTokens: 'gen_ai.request.max_tokens',
  stream: 'gen_ai.request.stream',
  outputType: 'gen_ai.output.type',
  responseId: 'gen_ai.response.id',
  responseModel: 'gen_ai.response.model',
  finishReasons: 'gen_ai.response.finish_reasons',
  timeToFirstChunk: 'gen_ai.response.time_to_first_chunk',
  inputTokens: 'gen_ai.usage.input_tokens',
  outputTokens: 'gen_ai.usage.output_tokens',
  cacheReadTokens: 'gen_ai.usage.cache_read.input_tokens',
  cacheWriteTokens: 'gen_ai.usage.cache_write.input_tokens',
  reasoningTokens: 'gen_ai.usage.reasoning.output_tokens',
  usageEstimated: 'spancast.usage.estimated',
  usd: 'spancast.cost.usd',
  purpose: 'spancast.purpose',
  queuedMs: 'spancast.queued_ms',
  toolCount: 'spancast.request.tools',
  instructionsLength: 'spancast.request.instructions_length',
  /** `replay`, `cache`, `rework`, `trial` or `fork`, on llm and tool spans that did no live work. */
  source: 'spancast.source',
  /** On a call that moved to a fallback: the model that it moved from. */
  fallbackFrom: 'spancast.fallback.from',

  // Tool spans.
  toolName: 'gen_ai.tool.name',
  toolCallId: 'gen_ai.tool.call.id',
  toolType: 'gen_ai.tool.type',
  toolReadOnly: 'spancast.tool.read_only',

  // Message spans.
  messageId: 'spancast.message.id',
  messageFrom: 'spancast.message.from',
  messageTo: 'spancast.message.to',
  messageType: 'spancast.message.type',
  taskId: 'spancast.message.task_id',
  turn: 'spancast.message.turn',

  // Review spans.
  reviewSubject: 'spancast.review.subject',
  reviewer: 'spancast.review.reviewer',
  reviewLayer: 'spancast.review.layer',
  reviewPassed: 'spancast.review.passed',
  reviewRound: 'spancast.review.round',

  // Score spans, and the `evaluation` event of a score or a review.
  scoreName: 'gen_ai.evaluation.name',
  scoreValue: 'gen_ai.evaluation.score.value',
  scoreLabel: 'gen_ai.evaluation.score.label',

  // Decision spans.
  decisionChoice: 'spancast.decision.choice',
  /** `rule`, `model`, or who gave an approval. */
  decisionBy: 'spancast.decision.by',
  supporters: 'spancast.decision.supporters',
  dissenters: 'spancast.decision.dissenters',
  unresolved: 'spancast.decision.unresolved',

  // The producer and consumer spans of a remote call. Their kind is `function`, since `send` has made the message span.
  messagingSystem: 'messaging.system',
  messagingOperation: 'messaging.operation.name',
  messagingOperationType: 'messaging.operation.type',
  messagingDestination: 'messaging.destination.name',
  messagingId: 'messaging.message.id',

  // The span of an HTTP request, which also has `httpStatus`.
  httpMethod: 'http.request.method',

  // The `requestAdapted` event: what was changed after the server refused the request's wording.
  adaptation: 'spancast.adaptation',

  // The `attemptFailed` event.
  attempt: 'spancast.attempt',
  retryDelayMs: 'spancast.retry.delay_ms',
  httpStatus: 'http.response.status_code',

  // The `budgetAlert` event.
  budgetName: 'spancast.budget.name',
  /** The share of the limit that was reached: 1 when the budget is exhausted. */
  budgetThreshold: 'spancast.budget.threshold',
  budgetUnit: 'spancast.budget.unit',
  budgetSpent: 'spancast.budget.spent',
  budgetLimit: 'spancast.budget.limit',
} as const;

/** Attributes that hold what users and models wrote. Text is stored as it is, anything else as JSON. */
export const CONTENT = {
  systemInstructions: 'gen_ai.system_instructions',
  /** What was added to the instructions as they were sent, to show the model the output's schema. */
  schemaInstruction: 'spancast.content.schema_instruction',
  inputMessages: 'gen_ai.input.messages',
  outputMessages: 'gen_ai.output.messages',
  toolDefinitions: 'gen_ai.tool.definitions',
  toolArguments: 'gen_ai.tool.call.arguments',
  toolResult: 'gen_ai.tool.call.result',
  goal: 'spancast.content.goal',
  task: 'spancast.content.task',
  input: 'spancast.content.input',
  output: 'spancast.content.output',
  /** A review's comment, or the reason for a decision. */
  comment: 'spancast.content.comment',
  /** The comment again, on the `evaluation` event. */
  explanation: 'gen_ai.evaluation.explanation',
  /** What an arbitration left in dispute, as a JSON list. */
  unresolvedPoints: 'spancast.content.unresolved_points',
  errorDetail: 'spancast.content.error',
  /** What a replay needs of this span, besides its other content. */
  recording: 'spancast.content.recording',
} as const;

/** Other names for what a span says already, since a backend reads only these. See aliases.ts. */
export const ALIAS = {
  cost: 'gen_ai.usage.cost',
  cacheWriteTokens: 'gen_ai.usage.cache_creation.input_tokens',
  usageParts: 'langfuse.observation.usage_details',
  user: 'langfuse.user.id',
  input: 'input.value',
  output: 'output.value',
} as const;

export const EVENT = {
  attemptFailed: 'spancast.attempt_failed',
  requestAdapted: 'spancast.request_adapted',
  budgetAlert: 'spancast.budget_alert',
  evaluation: 'gen_ai.evaluation.result',
} as const;

const CONTENT_KEYS: ReadonlySet<string> = new Set(Object.values(CONTENT));

/** Whether an attribute holds content, and so must be stripped where content may not go. */
export function isContent(key: string): boolean {
  return CONTENT_KEYS.has(key);
}

const NOT_SENT = new Set<unknown>([
  'BUDGET_EXCEEDED',
  'BUDGET_STORE_FAILED',
  'TENANT_REQUIRED',
  'UNKNOWN_PRICE',
  'MISSING_API_KEY',
]);

/** Whether an `llm` span is that of a call which was never sent, as when a budget refused it. */
export function wasNotSent(attributes: Readonly<Record<string, unknown>>): boolean {
  return NOT_SENT.has(attributes[ATTR.errorType]) && attributes[ATTR.inputTokens] === undefined;
}
