// The mailboxes of one call of a network. An agent handles one message at a time, in order of arrival.
import { AsyncResource } from 'node:async_hooks';
import { AbortError, ConfigError, ExhaustedError, isPause, TimeoutError } from '../errors/errors.js';
import { expectKnown, expectText, invalid } from '../errors/expect.js';
import { isFatal } from '../scope/signals.js';
import { DeadlockError } from '../team/errors.js';
import type { Checkpoint, Team } from '../team/team.js';
import { together } from '../team/together.js';
import { entryOf } from '../values/collections.js';
import { cycleThrough, type Envelope, type Mail, type MailOptions, MESSAGE_TYPES, messageId } from './network-mail.js';
import { listed } from './parts.js';

export interface PostRules {
  readonly handlers: ReadonlyMap<string, (message: Envelope, mail: Mail) => unknown>;
  readonly start: string;
  readonly maxMessages: number;
  readonly maxMailbox: number;
  readonly requestTimeoutMs: number;
}

interface Letter {
  readonly message: Envelope;
  /** How far its sender had come. */
  readonly after: Checkpoint;
  /** The deliveries of the requests that it is or follows from, as a path. A second one is a rework of all that follows. */
  readonly within: string;
  /** Set when its sender waits for the answer. */
  readonly request?: {
    readonly isResent: boolean;
    readonly signal: AbortSignal;
    readonly resolve: (answer: unknown) => void;
    readonly reject: (error: unknown) => void;
  };
}

interface Mailbox {
  readonly letters: Set<Letter>;
  /** The requests of the message in hand, each with its receiver: this agent's edges in the wait-for graph. */
  readonly waits: Map<AbortController, string>;
  inHand: Letter | undefined;
}

function unanswered({ from, to }: Envelope, timeoutMs: number): TimeoutError {
  const error = new TimeoutError(`"${to}"`, timeoutMs);
  const summary =
    `The request of "${from}" to "${to}" was sent twice, and got no answer within ${timeoutMs} ms either time. ` +
    'Raise requestTimeoutMs, or catch this error and go on without the answer.';
  return Object.assign(error, { summary, message: summary });
}

export class Post {
  /** The latest thing that the start agent returned, other than as the answer to a request. */
  answer: unknown;
  readonly #mailboxes = new Map<string, Mailbox>();
  #posted = 0;
  #working = 0;
  #isClosed = false;
  #pause: unknown;
  #inNetwork = (work: () => unknown): unknown => work();
  #onIdle = (): void => {};
  #onFailure = (_error: unknown): void => {};

  constructor(
    private readonly team: Team,
    private readonly rules: PostRules,
  ) {}

  /** Delivers `first` and all that follows from it. A failure aborts the agents that are at work. */
  async run(first: Envelope): Promise<void> {
    const idle = new Promise<void>((resolve) => {
      this.#onIdle = resolve;
    });
    const failure = new Promise<void>((resolve, reject) => {
      this.#onFailure = reject;
      idle.then(resolve);
    });
    const open = (): Promise<void> => {
      // A receiver must not inherit its sender's span, budget or timeout.
      this.#inNetwork = AsyncResource.bind((work: () => unknown) => work());
      this.#post({ message: first, within: '', after: this.team.checkpoint() });
      return idle;
    };
    try {
      await together([open, () => failure], (part) => part());
    } finally {
      this.#close();
    }
    if (this.#pause) throw this.#pause;
  }

  #post(letter: Letter): void {
    const { to } = letter.message;
    const { maxMessages, maxMailbox } = this.rules;
    if (this.#isClosed) throw new AbortError();
    const mailbox = this.#mailboxOf(to);
    if (mailbox.letters.size >= maxMailbox) {
      throw new ExhaustedError(
        `The mailbox of "${to}" is full, with ${maxMailbox} waiting. Raise maxMailbox, or wait with mail.request().`,
        { reason: 'mailbox_full' },
      );
    }
    if (++this.#posted > maxMessages) {
      const error = new ExhaustedError(
        `The network "${this.team.name}" had not finished after ${maxMessages} messages. Look for agents that ` +
          'always answer each other, raise maxMessages, or set onExhausted.',
        { reason: 'max_messages' },
      );
      // The sender may catch it, but must not be able to lift the bound.
      this.#stop(error);
      throw error;
    }
    mailbox.letters.add(letter);
    if (!mailbox.inHand) this.#inNetwork(() => this.#work(mailbox));
  }

  #mailboxOf(name: string): Mailbox {
    if (!this.rules.handlers.has(name)) {
      const known = listed([...this.rules.handlers.keys()]);
      throw new ConfigError('UNKNOWN_MEMBER', `A message must go to one of these agents: ${known}.`, {
        detail: `There is no "${name}".`,
      });
    }
    return entryOf(this.#mailboxes, name, () => ({ letters: new Set(), waits: new Map(), inHand: undefined }));
  }

  /** A request for approval lets the other agents go on, and gives way to a real failure. */
  #stop(error: unknown): void {
    if (isPause(error)) {
      this.#pause ??= error;
      return;
    }
    this.#onFailure(error);
    this.#close();
  }

  #close(): void {
    this.#isClosed = true;
    for (const { letters, waits } of this.#mailboxes.values()) {
      letters.clear();
      for (const wait of waits.keys()) wait.abort();
    }
  }

  async #work(mailbox: Mailbox): Promise<void> {
    this.#working++;
    for (const letter of mailbox.letters) {
      mailbox.letters.delete(letter);
      mailbox.inHand = letter;
      // The sender's own code runs on first.
      await undefined;
      if (!this.#isClosed) await this.#deliver(letter, mailbox);
      mailbox.inHand = undefined;
      if (!this.#pause) for (const dropped of mailbox.waits.keys()) dropped.abort();
      mailbox.waits.clear();
    }
    if (--this.#working === 0) this.#onIdle();
  }

  async #deliver(letter: Letter, mailbox: Mailbox): Promise<void> {
    const { message, request, after, within } = letter;
    const { id, type, from, to, taskId, turn } = message;
    const handler = this.rules.handlers.get(to);
    const final = to === this.rules.start && !request;
    const purpose = request?.isResent ? 'retry' : undefined;
    const options = { id, type, from, taskId, turn, final, purpose, after, within, signal: request?.signal } as const;
    try {
      const output = await this.team.send(
        to,
        () => handler?.(message, this.#mailFor(letter, mailbox)),
        message.body,
        options,
      );
      if (final && output !== undefined) this.answer = output;
      request?.resolve(output);
    } catch (error) {
      if (!request || isFatal(error)) this.#stop(error);
      request?.reject(error);
    }
  }

  #mailFor(letter: Letter, mailbox: Mailbox): Mail {
    const { message: held, within } = letter;
    let count = 0;
    const write = (to: string, body: unknown, options: MailOptions, usual: Envelope['type']): Envelope => {
      if (letter.request?.signal.aborted || this.#isClosed) throw new AbortError();
      if (mailbox.inHand !== letter) {
        throw new ConfigError('MAIL_CLOSED', `"${held.to}" used its mail after it had returned. Await all that posts.`);
      }
      expectKnown('mail', options, ['type', 'taskId']);
      expectText('mail', 'taskId', options.taskId);
      const { type = usual, taskId = held.taskId } = options;
      if (!MESSAGE_TYPES.includes(type)) throw invalid('mail', 'type', `one of ${MESSAGE_TYPES.join(', ')}`, type);
      return { id: messageId(held.id, ++count), type, from: held.to, to, taskId, turn: held.turn + 1, body };
    };
    const request = async (to: string, body: unknown, options: MailOptions): Promise<unknown> => {
      const message = write(to, body, options, 'question');
      const first = await this.#request(message, within, mailbox, false);
      const last = first ?? (await this.#request(message, within, mailbox, true));
      if (last) return last.answer;
      throw unanswered(message, this.rules.requestTimeoutMs);
    };
    return {
      send: (to, body, options = {}) =>
        this.#post({ message: write(to, body, options, 'task'), within, after: this.team.checkpoint() }),
      request: <Answer>(to: string, body: unknown, options: MailOptions = {}) => {
        const answer = request(to, body, options);
        // A request may fail while its sender awaits another, or be dropped. Neither must end the process.
        answer.catch(() => {});
        return answer as Promise<Answer>;
      },
    };
  }

  /** Gives nothing when the request times out. */
  async #request(
    message: Envelope,
    within: string,
    sender: Mailbox,
    isResent: boolean,
  ): Promise<{ answer: unknown } | undefined> {
    const { from, to } = message;
    const { requestTimeoutMs } = this.rules;
    const cycle = cycleThrough(from, to, (agent) => this.#mailboxes.get(agent)?.waits.values() ?? []);
    if (cycle) throw new DeadlockError(cycle);
    const wait = new AbortController();
    const { signal } = wait;
    const timer = setTimeout(() => wait.abort(new TimeoutError(`"${to}"`, requestTimeoutMs)), requestTimeoutMs);
    sender.waits.set(wait, to);
    try {
      return await new Promise((resolve, reject) => {
        const letter = {
          message,
          within: `${within}/^:${message.id}#${isResent ? 2 : 1}`,
          after: this.team.checkpoint(),
          request: { isResent, signal, reject, resolve: (answer: unknown) => resolve({ answer }) },
        };
        this.#post(letter);
        signal.addEventListener('abort', () => {
          this.#mailboxOf(to).letters.delete(letter);
          if (signal.reason instanceof TimeoutError) resolve(undefined);
          else reject(new AbortError());
        });
      });
    } finally {
      clearTimeout(timer);
      sender.waits.delete(wait);
    }
  }
}
