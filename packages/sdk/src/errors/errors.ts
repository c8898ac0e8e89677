const BRAND = Symbol.for('spancast.error');

/** scope/, which stands above this folder, says here which trace the caller is in. */
export const ambient = { traceId: (): string | undefined => undefined };

export interface ErrorDetails {
  cause?: unknown;
  /** Words of a user or a model. They are appended to the message, and reach a span only as content. */
  detail?: string;
}

/** The base of every error that Spancast throws. */
export class SpancastError extends Error {
  static {
    SpancastError.prototype.name = 'SpancastError';
    Object.defineProperty(SpancastError.prototype, BRAND, { value: true });
  }

  /** Stable across releases, unlike the message. */
  readonly code: string;
  traceId: string | undefined = ambient.traceId();
  /** The message without its `detail`. */
  declare readonly summary: string;

  constructor(code: string, message: string, { cause, detail }: ErrorDetails = {}) {
    super(detail ? `${message} ${detail}` : message, cause === undefined ? undefined : { cause });
    this.code = code;
    Object.defineProperty(this, 'summary', { value: message, configurable: true, writable: true });
  }

  /** Whether the run must stop, since neither a model nor another member can work around this error. */
  get fatal(): boolean {
    return false;
  }

  // Classes are matched by name too, so that `instanceof` holds between the ESM and CommonJS builds.
  static override [Symbol.hasInstance](value: unknown): boolean {
    if (typeof value !== 'object' || value === null || !(BRAND in value)) return false;
    // biome-ignore lint/complexity/noThisInStatic: `this` is the subclass on the right of `instanceof`
    const wanted = this.prototype;
    for (let own = Object.getPrototypeOf(value); own; own = Object.getPrototypeOf(own)) {
      if (own === wanted) return true;
      if (Object.hasOwn(own, 'name') && Object.hasOwn(wanted, 'name') && own.name === wanted.name) return true;
    }
    return false;
  }
}

/** A mistake in the program or its set-up. Trying again cannot help. */
export class ConfigError extends SpancastError {
  static {
    ConfigError.prototype.name = 'ConfigError';
  }

  override get fatal(): boolean {
    return true;
  }
}

/** Whether a request that was refused with this HTTP status may pass when it is sent again. */
export const mayPass = (status: number): boolean => status < 400 || status >= 500 || [408, 409, 429].includes(status);

export interface ModelErrorDetails extends ErrorDetails {
  status?: number;
  providerCode?: string;
  retryable?: boolean;
  retryAfterMs?: number;
}

/**
 * The model's server could not be reached, refused the request, or gave a reply that cannot be used. An error inside
 * HTTP 200, or inside a stream, is classed in the same way.
 *
 * These codes are retried:
 * - `RATE_LIMITED`: 429, or 402 with `Retry-After`.
 * - `SERVER_ERROR`: 408, 409, 5xx, or a finish reason that reports a fault.
 * - `CONNECTION_FAILED`: there was no connection.
 * - `IDLE_TIMEOUT`: the server was silent past `idleTimeoutMs`.
 * - `REPLY_CUT`: the connection broke, or the stream ended with no finish reason.
 * - `INVALID_REPLY`: the body is no reply, such as a web page, or the server could not read the model's tool call.
 * - `KEY_UNAVAILABLE`: the client's `apiKey` function, token provider or workload identity failed. Nothing was sent.
 *
 * These are not:
 * - `REQUEST_NOT_SENT`: no credentials, a key or header that HTTP does not allow, or `params` that are no JSON.
 * - `AUTHENTICATION` (401, 403), `QUOTA_EXCEEDED` (402, or 429 for a spent quota), `MODEL_NOT_FOUND` (404),
 *   `CONTEXT_TOO_LONG`, and `BAD_REQUEST` for any other refusal.
 * - `TRUNCATED`, `FILTERED`, `REFUSED`: the output limit, a content filter, or the model's own refusal.
 * - `REPLY_TOO_LARGE`: over 8,000,000 characters with reasoning and tool calls, 64,000,000 in a body or one event, or
 *   512 MB in a stream.
 *
 * The first megabyte of an error's body is read, for at most 2 s, and the message has 1,000 characters of it. The
 * client's key, and keys in its default headers and query, are removed even when the server echoes them. A key under
 * 8 characters, or made of words such as `not-needed`, is taken for a placeholder.
 */
export class ModelError extends SpancastError {
  static {
    ModelError.prototype.name = 'ModelError';
  }

  /** The HTTP status, where there was one. */
  readonly status: number | undefined;
  /** The server's own name for the error. */
  readonly providerCode: string | undefined;
  /** Whether another attempt can help. */
  readonly retryable: boolean;
  /** How long the server has asked to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(code: string, message: string, details: ModelErrorDetails = {}) {
    super(code, message, details);
    this.status = details.status;
    this.providerCode = details.providerCode;
    this.retryable = details.retryable ?? (details.status !== undefined && mayPass(details.status));
    this.retryAfterMs = details.retryAfterMs;
  }
}

/** The caller's signal was aborted. The run's outcome is `cancelled`, not `failed`. */
export class AbortError extends SpancastError {
  static {
    AbortError.prototype.name = 'AbortError';
  }

  constructor(cause?: unknown) {
    super('ABORTED', 'The run was cancelled through its abort signal.', { cause });
  }
}

/** What a member gave, and for which task. */
export interface NamedOutput<Output = unknown> {
  readonly name: string;
  readonly output: Output;
  readonly task?: string;
}

export interface ExhaustedDetails<Best> extends ErrorDetails {
  /** Which bound was reached, such as `max_rounds`. */
  reason: string;
  code?: string;
  best?: Best;
  results?: readonly NamedOutput[];
}

/** A bound was reached before there was a checked result. A topology's `onExhausted` can handle it. */
export class ExhaustedError<Best = unknown> extends SpancastError {
  static {
    ExhaustedError.prototype.name = 'ExhaustedError';
  }

  readonly reason: string;
  /** The latest output, which did not pass or was not finished. */
  best: Best | undefined;
  /** What had been finished by then. */
  readonly results: readonly NamedOutput[];

  constructor(message: string, details: ExhaustedDetails<Best>) {
    super(details.code ?? 'EXHAUSTED', message, details);
    this.reason = details.reason;
    this.best = details.best;
    this.results = details.results ?? [];
  }
}

/** Every attempt of an `ask` failed its schema, `check` or `verify`. */
export class CheckError extends ExhaustedError {
  static {
    CheckError.prototype.name = 'CheckError';
  }

  readonly problems: readonly string[];

  constructor(message: string, problems: readonly string[], best: unknown) {
    super(message, { code: 'CHECK_FAILED', reason: 'checks', best, detail: `Problems: ${problems.join('; ')}` });
    this.problems = problems;
  }
}

/** A `timeoutMs` ran out. */
export class TimeoutError extends ExhaustedError {
  static {
    TimeoutError.prototype.name = 'TimeoutError';
  }

  constructor(owner: string, timeoutMs: number) {
    super(`${owner} did not finish within ${timeoutMs} ms. Raise its timeoutMs, or give it less to do.`, {
      code: 'TIMEOUT',
      reason: 'timeout',
    });
  }
}

/** A label of low cardinality for `error.type`. */
export function errorType(error: unknown): string {
  if (error instanceof SpancastError) return error.code;
  return (typeof error === 'object' && error?.constructor?.name) || '_OTHER';
}

/** Whether `error` stops a run only until it is resumed. What finishes meanwhile need not be done again. */
export function isPause(error: unknown): boolean {
  return error instanceof SpancastError && error.code === 'APPROVAL_REQUIRED';
}

/** What follows the summary in an error's message: a server's or a model's own words. */
export const detailOf = ({ message, summary }: SpancastError): string => message.slice(summary.length).trim();

/** `error`, saying `message` in the place of what its class says. */
export const reworded = <E extends SpancastError>(error: E, message: string): E =>
  Object.assign(error, { message, summary: message });
