export { Agent, Retry, Role, Tool, Traced } from './agents/decorators.js';
export { type AgentDescription, describe, type RoleDescription, type ToolDescription } from './agents/describe.js';
export type { OnClass, OnClassOrMethod, OnMethod } from './agents/dialects.js';
export { retry, role, tool, traced } from './agents/functions.js';
export type { AgentOptions, OfInstance, RoleOptions, ToolSource, TracedOptions } from './agents/options.js';
export { type Roles, roles } from './agents/roles.js';
export type { AskOptions } from './ask/answer.js';
export { ask, type OutputStream, type TextStream } from './ask/ask.js';
export type { ToolResult } from './ask/call-tool.js';
export type { ContextOptions } from './ask/context/options.js';
export type { PartialOutput, Unfinished } from './ask/partials.js';
export type { Prompt } from './ask/prompt.js';
export * from './budget/index.js';
export type { LanguageModel } from './clients/ai-sdk/language-model.js';
export { type AnthropicClient, instrument } from './clients/instrument.js';
export type { OpenAISettings } from './clients/openai/model.js';
export {
  AbortError,
  CheckError,
  ConfigError,
  type ErrorDetails,
  type ExhaustedDetails,
  ExhaustedError,
  ModelError,
  type ModelErrorDetails,
  type NamedOutput,
  SpancastError,
  TimeoutError,
} from './errors/errors.js';
export * from './evaluate/index.js';
export type { ConcurrencySettings } from './limits/concurrency.js';
export type { Fallback, FallbackSettings } from './limits/fallback.js';
export type { ModelRateLimit, RateLimit } from './limits/quota.js';
export type { RateSettings } from './limits/rate.js';
export type { RateGrant, RateRequest, RateStore } from './limits/rate-store.js';
export type { TimeoutSettings } from './limits/timeout.js';
export type { Caller, Link, ModelCall, ModelLink, ToolCall, ToolLink } from './model/call.js';
export type {
  FinishReason,
  Model,
  ModelReply,
  ModelRequest,
  ModelSchema,
  Reply,
  ToolDefinition,
  ToolRequest,
} from './model/model.js';
export type { Settings } from './model/settings.js';
export type { ToolContext, ToolOptions } from './model/tool.js';
export type { LinkSettings } from './model/use.js';
export { briefing } from './prompts/revealed.js';
export * from './replay/index.js';
export { configure } from './run/configure.js';
export { run } from './run/index.js';
export type { DoneEvent, RunEvent } from './run/run.js';
export { currentRun, type RunInfo, type RunOptions, type RunResult } from './run/run.js';
export type { ScopeOptions } from './run/scope-options.js';
export type { SseOptions } from './run/serve/protocol.js';
export type { NodeResponse } from './run/serve/sse.js';
export { fromUiMessages, type UiMessagesOptions, type UiTurn } from './run/serve/ui-messages.js';
export type { RunStream } from './run/stream.js';
export { currentTenant, detached, withScope } from './run/with-scope.js';
export type { Config } from './scope/config.js';
export type {
  ApprovalEvent,
  ApprovalRequest,
  Outcome,
  ResetEvent,
  StepEvent,
  TextDeltaEvent,
  ToolEvent,
  WorkEvent,
} from './scope/events.js';
export type { AnyMember, Finished, Inferred, InputOf, Member, Members, OutputOf, Returned } from './scope/member.js';
export type { Brief, Briefing, RetryOptions, Withholding } from './scope/scope.js';
export { isFatal } from './scope/signals.js';
export type { Purpose, TokenCounts, Totals, Usage, UsageEvent } from './scope/usage.js';
export * from './team/index.js';
export type { Decision } from './telemetry/decision.js';
export type { MessageType } from './telemetry/names.js';
export type { Verdict } from './telemetry/review.js';
export * from './topologies/index.js';
export { type Attachment, attachment } from './values/attachments.js';
export type { Message, Part } from './values/message.js';
export type { Schema, SchemaIssue, SchemaResult } from './values/schema.js';
