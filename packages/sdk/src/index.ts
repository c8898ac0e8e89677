export type { AskOptions } from './ask/answer.js';
export { ask, type TextStream } from './ask/ask.js';
export type { ToolResult } from './ask/call-tool.js';
export type { Prompt } from './ask/prompt.js';
export type { Config } from './core/config.js';
export type { Decision } from './core/decision.js';
export {
  AbortError,
  CheckError,
  ConfigError,
  type ErrorDetails,
  type ExhaustedDetails,
  ExhaustedError,
  isFatal,
  ModelError,
  type ModelErrorDetails,
  type NamedOutput,
  SpancastError,
  TimeoutError,
} from './core/errors.js';
export type { ApprovalEvent, ResetEvent, StepEvent, TextDeltaEvent, ToolEvent, WorkEvent } from './core/events.js';
export type { AnyMember, Finished, Inferred, InputOf, Member, Members, OutputOf } from './core/member.js';
export type { MessageType, Outcome, Purpose } from './core/names.js';
export type { Verdict } from './core/review.js';
export type { Schema, SchemaIssue, SchemaResult } from './core/schema.js';
export type { Brief, Briefing, Withholding } from './core/scope.js';
export type { Fallback, Message, RetryOptions, Settings } from './core/settings.js';
export type { ToolContext, ToolOptions } from './core/tool.js';
export type { Totals, Usage, UsageEvent } from './core/usage.js';
export { Agent, Retry, Role, Tool, Traced } from './decorators/decorators.js';
export { type AgentDescription, describe, type RoleDescription, type ToolDescription } from './decorators/describe.js';
export type { OnClass, OnClassOrMethod, OnMethod } from './decorators/dialects.js';
export { retry, role, tool, traced } from './decorators/functions.js';
export type { AgentOptions, OfInstance, RoleOptions, ToolSource, TracedOptions } from './decorators/options.js';
export { type Roles, roles } from './decorators/roles.js';
export { clearCache } from './model/cache.js';
export { instrument } from './model/instrument/index.js';
export * from './policy/budget/index.js';
export * from './policy/recording/index.js';
export { briefing } from './prompts/revealed.js';
export * from './quality/index.js';
export { configure } from './run/configure.js';
export { run } from './run/index.js';
export { currentRun, type RunInfo, type RunOptions, type RunResult } from './run/run.js';
export type { ScopeOptions } from './run/scope-options.js';
export type { NodeResponse, SseOptions } from './run/sse.js';
export type { DoneEvent, RunEvent, RunStream } from './run/stream.js';
export { currentTenant, detached, withScope } from './run/with-scope.js';
export * from './team/index.js';
export * from './topologies/index.js';
