// A run's events as the AI SDK's stream of UI messages, in the chunks that versions 6 and 7 both read.
import { randomUUID } from 'node:crypto';
import { isPause } from '../../errors/errors.js';
import { NO_ANSWER } from '../../prompts/conversation.js';
import type { ApprovalRequest, StepEvent } from '../../scope/events.js';
import { nameOf } from '../../values/attachments.js';
import { entryOf } from '../../values/collections.js';
import type { Message } from '../../values/message.js';
import { attachmentsIn, toJson, toParts } from '../../values/text.js';
import { isRefusal } from '../guard.js';
import type { DoneEvent } from '../run.js';
import type { LateEnd, Wait } from './late.js';
import { includes, type Protocol, type ServedEvent, type SseOptions, type SseSource } from './protocol.js';
import { type Carried, seal, secretsOf } from './seal.js';
import { type Chunk, TextParts, ToolParts } from './ui-parts.js';

// JSON has no line breaks, so no text can end its event or forge another.
const frames = (chunks: readonly Chunk[]): string => chunks.map((chunk) => `data: ${toJson(chunk)}\n\n`).join('');

const END = 'data: [DONE]\n\n';

function saidOf(input: unknown): Carried['said'] {
  const content = toParts(input);
  const parts = typeof content === 'string' ? [{ type: 'text' as const, text: content }] : content;
  const text = parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n\n');
  return { text, files: parts.flatMap((part) => nameOf(part) ?? []) };
}

export class UiStream<Output> implements Protocol<Output> {
  readonly opening = frames([{ type: 'start' }]);
  readonly headers = { 'x-vercel-ai-ui-message-stream': 'v1' };
  readonly #text: TextParts;
  readonly #tools: ToolParts;
  readonly #answers: ReadonlyMap<string, string>;
  readonly #chat: string;
  /** A resumed run does again what the browser has seen, up to the approval that it has answered. */
  #isCatchingUp: boolean;
  /** Tells whether the turn has changed since the browser was last given it to carry. */
  #carried: string | undefined;
  readonly #openSteps = new Map<string, string[]>();
  #steps = 0;
  #wait: Wait | undefined;
  /** The earlier turns that were finished elsewhere, once the browser has been sent their answers. */
  #late: readonly LateEnd[] | undefined;

  constructor(
    private readonly source: SseSource<Output>,
    private readonly options: SseOptions<Output>,
  ) {
    this.#answers = source.scope.browser?.answers ?? new Map();
    this.#chat = source.scope.browser?.place?.chat ?? randomUUID();
    this.#isCatchingUp = this.#answers.size > 0;
    this.#late = source.scope.browser?.late;
    this.#text = new TextParts(this.#isCatchingUp);
    this.#tools = new ToolParts(options, this.#answers);
  }

  event(event: ServedEvent<Output>): string {
    if (event.type === 'done') return frames([...this.#lateAnswers(), ...this.#done(event)]) + END;
    if (event.type === 'approval' && this.#answers.has(event.request.id)) this.#isCatchingUp = false;
    const chunks = this.#chunks(event);
    if (this.#isCatchingUp) return '';
    // A browser that stops the run is sent nothing more, so it always has the turn as far as it has come.
    const isNews = event.type === 'tool' || chunks.some(({ type }) => type === 'text-start');
    return frames([...(isNews ? [...this.#lateAnswers(), ...this.#unfinished()] : []), ...chunks]);
  }

  failed(error: unknown, message: string | undefined): string {
    const pending = isPause(error) ? (error as { pending: ApprovalRequest[] }).pending : undefined;
    this.#wait = pending?.[0] && { runId: pending[0].runId, approval: pending[0].id };
    if (pending && includes(this.options, 'approvals')) {
      const chunks = [...this.#text.end(), ...this.#tools.wait(pending), ...this.#unfinished(true)];
      return frames([...chunks, { type: 'finish', finishReason: 'tool-calls' }]) + END;
    }
    const stock = isRefusal(error) ? 'The message was refused.' : 'The request failed.';
    const errorText = message ?? `${stock} Trace: ${this.source.traceId}`;
    const carried = error !== undefined && (this.#carried || this.#wait) ? this.#unfinished() : [];
    return frames([...this.#text.end(), ...this.#tools.fail(), ...carried, { type: 'error', errorText }]) + END;
  }

  #chunks(event: Exclude<ServedEvent<Output>, { type: 'done' }>): Chunk[] {
    const { type, ...data } = event;
    switch (event.type) {
      case 'step':
        return includes(this.options, 'steps') ? [{ type: 'data-step', id: this.#stepId(event), data }] : [];
      case 'tool':
        return [...(event.status === 'started' ? this.#text.keep() : []), ...this.#tools.tool(event)];
      case 'approval':
        return [...(this.#isCatchingUp ? [] : this.#text.unmute()), ...this.#tools.approval(event)];
      default:
        if (event.final) return event.type === 'text' ? this.#text.add(event.delta) : this.#text.reset();
        return includes(this.options, 'drafts')
          ? [{ type: type === 'text' ? 'data-draft' : 'data-draft-reset', data, transient: true }]
          : [];
    }
  }

  /** A step's end has the id of its start, and so takes its place in the message. */
  #stepId({ kind, name, role, status }: StepEvent): string {
    const key = JSON.stringify([kind, name, role]);
    const open = entryOf(this.#openSteps, key, () => []);
    if (status === 'started') open.push(`step-${++this.#steps}`);
    return (status === 'started' ? open.at(-1) : open.pop()) ?? key;
  }

  /** Not before the turn has something to say, since one that a guard refuses has no seal to keep them. */
  #lateAnswers(): Chunk[] {
    if (this.#late) return [];
    this.#late = this.source.scope.browser?.waiting.flatMap(({ end }) => end ?? []) ?? [];
    return this.#late.flatMap(({ turn, output }): Chunk[] => {
      if (typeof output !== 'string') return [{ type: 'data-output', data: output }];
      const id = `late-${turn}`;
      return [
        { type: 'text-start', id },
        { type: 'text-delta', id, delta: output },
        { type: 'text-end', id, providerMetadata: { spancast: { late: true } } },
      ];
    });
  }

  #done({ output, agent, degraded, usage, messages }: DoneEvent<Output>): Chunk[] {
    const data = typeof output === 'string' || output === undefined ? [] : [{ type: 'data-output', data: output }];
    const messageMetadata = {
      ...this.#metadata(messages, false),
      agent,
      degraded,
      usage: includes(this.options, 'usage') ? usage : undefined,
    };
    const parts = [...this.#text.unmute(), ...this.#text.end(), ...this.#tools.wait([]), ...data];
    return [...parts, { type: 'finish', finishReason: 'stop', messageMetadata }];
  }

  #unfinished(waits = false): Chunk[] {
    const messages = this.source.messages(NO_ANSWER);
    const state = JSON.stringify([messages.length, messages.filter(({ role }) => role === 'tool'), this.#wait]);
    if (!waits && state === this.#carried) return [];
    this.#carried = state;
    return [{ type: 'message-metadata', messageMetadata: this.#metadata(messages, waits) }];
  }

  #metadata(messages: readonly Message[], waits: boolean): { traceId: string; spancast: Carried } {
    const { traceId, scope, guarded } = this.source;
    const { tenant, conversationId, browser } = scope;
    const [secret] = this.options.secret === undefined ? (browser?.secrets ?? []) : secretsOf(this.options.secret, '');
    const resumes = this.#answers.size > 0;
    const runId = waits || resumes ? this.source.runId : undefined;
    const turn = (browser?.place?.turn ?? 0) + (resumes ? 0 : 1);
    const sealed = {
      tenant,
      conversationId,
      chat: this.#chat,
      turn,
      messages,
      runId,
      wait: this.#wait,
      late: this.#late,
    };
    const said = guarded(browser?.input);
    const spancast = {
      seal: secret ? seal(sealed, secret, attachmentsIn(browser?.input)) : null,
      runId: (!secret && runId) || null,
      said: said === undefined ? null : saidOf(said),
    };
    return { traceId, spancast };
  }
}
