// The parts of the message that `useChat` builds. It refuses a chunk for a part that it has not been sent.
import type { ApprovalEvent, ApprovalRequest, ToolEvent, ToolUse } from '../../scope/events.js';
import { includes, type SseOptions, toolData } from './protocol.js';

export type Chunk = { readonly type: string } & Record<string, unknown>;

type Used<Event> = Event & { readonly use?: ToolUse | undefined };

const WITHDRAWN = { spancast: { withdrawn: true } };

/** Version 6 cannot take text back. Text before a tool call stays, and other text that was reset is marked. */
export class TextParts {
  #open: { readonly id: string; text: string; wasReset: boolean } | undefined;
  #count = 0;

  constructor(private isMuted: boolean) {}

  add(delta: string): Chunk[] {
    const before = this.#open;
    // A role that only trims its reply.
    if (before?.wasReset && before.text.trim() === delta.trim()) {
      before.wasReset = false;
      return [];
    }
    const chunks = before?.wasReset ? this.end() : [];
    if (!this.#open) {
      this.#open = { id: `text-${++this.#count}`, text: '', wasReset: false };
      chunks.push({ type: 'text-start', id: this.#open.id });
    }
    this.#open.text += delta;
    return this.isMuted ? [] : [...chunks, { type: 'text-delta', id: this.#open.id, delta }];
  }

  /** What follows it says whether the text stays. */
  reset(): Chunk[] {
    if (this.#open) this.#open.wasReset = true;
    return [];
  }

  keep(): Chunk[] {
    if (!this.#open?.wasReset) return [];
    this.#open.wasReset = false;
    return this.end();
  }

  end(): Chunk[] {
    const open = this.#open;
    this.#open = undefined;
    if (!open || this.isMuted) return [];
    return [{ type: 'text-end', id: open.id, providerMetadata: open.wasReset ? WITHDRAWN : undefined }];
  }

  /** Gives the text that stands, of what was kept from the browser. */
  unmute(): Chunk[] {
    if (!this.isMuted) return [];
    const open = this.#open;
    this.end();
    this.isMuted = false;
    return open && !open.wasReset ? this.add(open.text) : [];
  }
}

interface ToolPart {
  toolCallId: string;
  readonly toolName: string;
  input: unknown;
  isShown: boolean;
}

// Without `providerExecuted` the client would take the tool for one that it must run itself.
const inputOf = ({ toolCallId, toolName, input }: ToolPart): Chunk => ({
  type: 'tool-input-available',
  ...{ toolCallId, toolName, input, providerExecuted: true },
});

const failure = (toolCallId: string, errorText: string): Chunk => ({
  type: 'tool-output-error',
  toolCallId,
  errorText,
});

export class ToolParts {
  /** Those that have no outcome yet, by their call, or by their approval's id where that is for no tool. */
  readonly #open = new Map<ToolUse | string, ToolPart>();
  readonly #byApproval = new Map<string, ToolUse | string>();
  /** A server may give many calls one id. */
  readonly #counts = new Map<string, number>();
  /** The parts that the browser has answered an approval in, and that the run has not reached. */
  readonly #answered: Map<string, string>;

  constructor(
    private readonly options: Pick<SseOptions, 'include'>,
    answers: ReadonlyMap<string, string>,
  ) {
    this.#answered = new Map(answers);
  }

  tool({ name, status, use }: Used<ToolEvent>): Chunk[] {
    if (!use || status === 'cancelled') return [];
    const data = includes(this.options, 'tool-data') ? toolData(use) : undefined;
    if (status !== 'started') {
      const output = data ? (data.result ?? null) : { status };
      return this.#close(use, ({ toolCallId }) =>
        status === 'failed'
          ? failure(toolCallId, 'The tool failed.')
          : { type: 'tool-output-available', toolCallId, output },
      );
    }
    const count = (this.#counts.get(use.id) ?? 0) + 1;
    this.#counts.set(use.id, count);
    const isShown = data !== undefined || includes(this.options, 'tools');
    const part = {
      toolCallId: count > 1 ? `${use.id}#${count}` : use.id,
      toolName: name,
      input: data?.args ?? {},
      isShown,
    };
    this.#open.set(use, part);
    return isShown ? [inputOf(part)] : [];
  }

  /** A request is shown only once the run has stopped for it, since `approve` may answer it. */
  approval({ status, request, use }: Used<ApprovalEvent>): Chunk[] {
    const { id, kind, name } = request;
    const key = (kind === 'tool' && use) || id;
    const part = this.#open.get(key) ?? { toolCallId: id, toolName: name, input: {}, isShown: false };
    this.#open.set(key, part);
    this.#byApproval.set(id, key);
    const answeredIn = this.#answered.get(id);
    this.#answered.delete(id);
    if (answeredIn !== undefined) Object.assign(part, { toolCallId: answeredIn, input: request.args, isShown: true });
    if (status === 'refused') {
      const isOwn = answeredIn !== undefined;
      return this.#close(key, ({ toolCallId }) =>
        isOwn ? { type: 'tool-output-denied', toolCallId } : failure(toolCallId, 'The call was refused.'),
      );
    }
    if (status === 'requested' || key === use) return [];
    return this.#close(key, ({ toolCallId }) => ({
      type: 'tool-output-available',
      toolCallId,
      output: { status: 'ok' },
    }));
  }

  /** Asks for `pending`. The client sends the answers only if all other parts have an outcome, and again while one stands. */
  wait(pending: readonly ApprovalRequest[]): Chunk[] {
    const asked = pending.flatMap(({ id, name, args }) => {
      const key = this.#byApproval.get(id) ?? id;
      const { toolCallId = id } = this.#open.get(key) ?? {};
      this.#open.delete(key);
      const part = { toolCallId, toolName: name, input: args, isShown: true };
      return [inputOf(part), { type: 'tool-approval-request', approvalId: id, toolCallId }];
    });
    const output = { status: pending.length > 0 ? 'waiting' : 'cancelled' };
    const around = this.#closeAll(({ toolCallId }) => ({ type: 'tool-output-available', toolCallId, output }));
    const missed = Array.from(this.#answered.values(), (part) => failure(part, 'The run went on without this call.'));
    return [...around, ...missed, ...asked];
  }

  fail(): Chunk[] {
    return this.#answered.size > 0
      ? []
      : this.#closeAll(({ toolCallId }) => failure(toolCallId, 'The run has stopped.'));
  }

  #closeAll(outcome: (part: ToolPart) => Chunk): Chunk[] {
    return [...this.#open.keys()].flatMap((key) => this.#close(key, outcome));
  }

  // With its input again, since a resumed run may not have sent that.
  #close(key: ToolUse | string, outcome: (part: ToolPart) => Chunk): Chunk[] {
    const part = this.#open.get(key);
    this.#open.delete(key);
    return part?.isShown ? [inputOf(part), outcome(part)] : [];
  }
}
