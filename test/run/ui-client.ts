// The AI SDK's own chat client, without React.
import {
  AbstractChat,
  type ChatState,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type UIMessage,
} from 'ai';

export type Handler = (messages: UIMessage[]) => Response | Promise<Response>;

function plainState(messages: UIMessage[]): ChatState<UIMessage> {
  return {
    status: 'ready',
    error: undefined,
    messages,
    pushMessage(message) {
      this.messages = [...this.messages, structuredClone(message)];
    },
    popMessage() {
      this.messages = this.messages.slice(0, -1);
    },
    replaceMessage(index, message) {
      this.messages = this.messages.with(index, structuredClone(message));
    },
    snapshot: (thing) => structuredClone(thing),
  };
}

export class Browser extends AbstractChat<UIMessage> {
  /** The `messages` of each request, and each response's body so far. */
  readonly posted: UIMessage[][];
  readonly received: string[];
  readonly #finished: (() => void)[];

  constructor(handle: Handler, messages: UIMessage[] = []) {
    const [posted, received, finished] = [[] as UIMessage[][], [] as string[], [] as (() => void)[]];
    const fetch = async (_url: unknown, init?: RequestInit): Promise<Response> => {
      posted.push(JSON.parse(String(init?.body)).messages);
      try {
        const response = await handle(structuredClone(posted.at(-1) ?? []));
        const note = new TransformStream<Uint8Array, Uint8Array>({
          transform(chunk, controller) {
            received.push(Buffer.from(chunk).toString());
            controller.enqueue(chunk);
          },
        });
        return new Response(response.body?.pipeThrough(note, { signal: init?.signal ?? undefined }), response);
      } catch (error) {
        return new Response((error as { code: string }).code, { status: 400 });
      }
    };
    super({
      state: plainState(messages),
      transport: new DefaultChatTransport({ api: 'http://chat.invalid/', fetch }),
      sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
      onFinish: () => finished.shift()?.(),
    });
    this.posted = posted;
    this.received = received;
    this.#finished = finished;
  }

  /** The last message's parts, each as a line. */
  get shown(): string[] {
    return (this.lastMessage?.parts ?? []).map((part) => {
      if (part.type === 'text')
        return part.providerMetadata?.spancast?.withdrawn ? `withdrawn: ${part.text}` : part.text;
      return 'state' in part ? `${part.type} ${part.state}` : part.type;
    });
  }

  /** Answers the open approvals in their order, and waits for the reply. */
  answer(...answers: boolean[]): Promise<void> {
    return this.#respond((index) => ({ approved: answers[index] === true }));
  }

  refuse(reason: string): Promise<void> {
    return this.#respond(() => ({ approved: false, reason }));
  }

  async #respond(answerAt: (index: number) => { approved: boolean; reason?: string }): Promise<void> {
    const replied = new Promise<void>((resolve) => this.#finished.push(resolve));
    const ids = (this.lastMessage?.parts ?? []).flatMap((part) =>
      'approval' in part && part.state === 'approval-requested' ? part.approval.id : [],
    );
    for (const [index, id] of ids.entries()) await this.addToolApprovalResponse({ id, ...answerAt(index) });
    await replied;
    await new Promise(setImmediate);
  }
}
