// What a served run may show, and what a way of writing its events must do.
import { expectFunction, expectKnown, expectNumber, invalid, MAX_DELAY_MS } from '../../errors/expect.js';
import type { HeldEvent, ToolUse } from '../../scope/events.js';
import { parseJson } from '../../values/json.js';
import type { DoneEvent, RunResult, StartedRun } from '../run.js';
import { type Secret, secretsOf } from './seal.js';

const EXTRAS = ['steps', 'tools', 'drafts', 'unchecked', 'approvals', 'usage', 'tool-data'] as const;

export type Extra = (typeof EXTRAS)[number];

/**
 * How a run is served. Each event's data is one line of JSON. By default a browser gets:
 *
 * - `text`: `{ delta }`. Text that awaits a `check`, a `verify` or a reviewer comes once it has passed, in one piece.
 * - `reset`: `{}`, to drop the text so far.
 * - `done`: `{ output, traceId, degraded }`, and the `agent` of a `conversation`.
 * - `failed`: `{ traceId }`, and `message` if `explain` gives one.
 *
 * With `protocol: 'ai-sdk'` it is the stream that `useChat` reads, in versions 6 and 7 of the AI SDK:
 *
 * - The answer is a text part, or `data-output` if it is no text. Text before a tool call stays as a part of its own. Other
 *   text that is reset cannot be taken back there: its part gets `providerMetadata.spancast.withdrawn`.
 * - The answer of an earlier turn that was finished elsewhere comes first, with `providerMetadata.spancast.late`.
 * - The message's metadata has `traceId`, `agent`, `degraded`, and under `spancast` what `fromUiMessages` reads.
 * - Tools and approvals are tool parts, steps are `data-step` parts, and drafts are transient `data-draft` parts.
 * - A failure is an `error` with what `explain` gives, or else the trace id.
 *
 * The status is always 200, since it is sent before the run ends. The stream tells an `EventSource` not to connect
 * again for 24 days, because each connection would start and pay for a new run.
 */
export interface SseOptions<Output = unknown> {
  /** Default: the events above. */
  protocol?: 'ai-sdk';
  /** For `ai-sdk`: seals the turn's `messages` for the browser to carry. Default: the one that `fromUiMessages` was given. */
  secret?: Secret | undefined;
  /**
   * What the browser gets besides the answer. Default: nothing.
   *
   * - `steps`, `tools`, `approvals`: the events `step`, `tool` and `approval`.
   * - `tool-data`: tools with their `args` and their `result`, which `tools` leaves out.
   * - `drafts`: the events `draft` and `draft-reset`, for text that is not the answer.
   * - `unchecked`: text and drafts before their checks have passed. A reset takes back what is rejected.
   * - `usage`: `usage` in `done`.
   */
  include?: readonly ('steps' | 'tools' | 'tool-data' | 'drafts' | 'unchecked' | 'approvals' | 'usage')[];
  /**
   * Awaited before `done` is sent, in each response. If it throws, `failed` is sent, and the error goes to `onFault`.
   * To store a conversation, use the run's `onMessages`, which also covers a failure and a repeated request.
   */
  onDone?: (result: RunResult<Output>) => unknown;
  /**
   * Gives the `message` of the `failed` event. An error that it gives none for goes to `onFault`, unless the run was
   * aborted, a guard refused its input, or it waits for an approval that the browser was sent.
   */
  explain?: (error: unknown) => string | undefined;
  /** The time between the comments that keep a proxy from closing the connection. Default 15,000. */
  heartbeatMs?: number;
}

export type ServedEvent<Output> = HeldEvent | DoneEvent<Output>;

export interface SseSource<Output> extends Pick<StartedRun<Output>, 'scope' | 'messages' | 'guarded'> {
  readonly traceId: string;
  readonly runId: string;
  readonly signal: AbortSignal;
  /** With `held`, text that awaits a check comes only once it has passed. */
  read(held: boolean): AsyncIterable<ServedEvent<Output>>;
  cancel(): void;
}

/** Writes one run for one browser. */
export interface Protocol<Output> {
  readonly opening: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Empty for an event that the browser does not get. */
  event(event: ServedEvent<Output>): string;
  /** `message` is what `explain` has made of the error. */
  failed(error: unknown, message: string | undefined): string;
}

/** The options may not have been checked yet. */
export const includes = ({ include }: Pick<SseOptions, 'include'>, extra: Extra): boolean =>
  Array.isArray(include) && include.includes(extra);

export const toolData = (use: ToolUse): { args: unknown; result: unknown } => ({
  args: parseJson(use.arguments) ?? use.arguments,
  result: use.answered?.result,
});

export function checkOptions<Output>(options: SseOptions<Output>, owner: string): void {
  expectKnown(owner, options, ['protocol', 'secret', 'include', 'onDone', 'explain', 'heartbeatMs']);
  const { protocol, include = [] } = options;
  if (protocol !== undefined && protocol !== 'ai-sdk') throw invalid(owner, 'protocol', "'ai-sdk'", protocol);
  if (secretsOf(options.secret, owner).length > 0 && !protocol)
    throw invalid(owner, 'protocol', "'ai-sdk', where there is a secret", protocol);
  const wrong = Array.isArray(include) ? include.find((name) => !EXTRAS.includes(name)) : include;
  if (wrong !== undefined) throw invalid(owner, 'include', `a list of any of ${EXTRAS.join(', ')}`, wrong);
  expectFunction(owner, 'onDone', options.onDone);
  expectFunction(owner, 'explain', options.explain);
  expectNumber(owner, 'heartbeatMs', options.heartbeatMs, { min: 1, max: MAX_DELAY_MS });
}
