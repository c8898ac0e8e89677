// The mail of a network's agent that runs on a worker. The mailboxes stay with the caller, which posts its letters.

import { abortError, type Mail, type MailOptions, onAbort } from '../../../sdk/src/internal.js';
import { carryError, errorClasses, rebuildError } from './errors.js';
import type { Letter, Reply } from './format.js';
import { checkJson } from './payload.js';

export function isMail(value: unknown): value is Mail {
  const { send, request } = (value ?? {}) as Partial<Mail>;
  return typeof send === 'function' && typeof request === 'function';
}

/** The worker's side. */
export class Outbox {
  readonly #waiting = new Map<number, (reply: Reply) => void>();
  #count = 0;

  constructor(
    private readonly dispatch: (letter: Letter) => void,
    private readonly signal: AbortSignal,
    private readonly maxBytes: number,
  ) {}

  readonly mail: Mail = {
    send: (to, body, options) => void this.#write('send', to, body, options),
    request: async <Answer>(to: string, body: unknown, options?: MailOptions): Promise<Answer> => {
      const { output, error } = await new Promise<Reply>((resolve, reject) => {
        const number = this.#write('request', to, body, options);
        const stop = onAbort(this.signal, () => reject(abortError(this.signal)));
        this.#waiting.set(number, (reply) => {
          stop();
          resolve(reply);
        });
      });
      if (error) throw rebuildError(error, errorClasses([]), undefined);
      return output as Answer;
    },
  };

  /** The numbers of the requests that have no reply. */
  get unanswered(): number[] {
    return [...this.#waiting.keys()];
  }

  receive(number: number, reply: Reply): void {
    this.#waiting.get(number)?.(reply);
    this.#waiting.delete(number);
  }

  #write(kind: Letter['kind'], to: string, body: unknown, options: MailOptions | undefined): number {
    checkJson(body, `The mail to "${to}"`, this.maxBytes);
    const number = this.#count++;
    this.dispatch({ number, kind, to, body, options });
    return number;
  }
}

/** The caller's side. It posts each letter once and in order, however often and in whatever order it is heard. */
export class Courier {
  /** Those that have been posted. */
  readonly letters: Letter[] = [];
  /** What `mail.send` threw, which the agent can no longer be told. */
  refusal: { readonly error: unknown } | undefined;
  readonly #early = new Map<number, Letter>();
  readonly #replies = new Map<number, Promise<Reply>>();

  constructor(
    private readonly mail: Mail,
    private readonly maxBytes: number,
  ) {}

  /** Gives the replies that the worker may be waiting for. */
  take(letter: Letter): [number: number, reply: Promise<Reply>][] {
    const before = this.letters.length;
    if (letter.number >= before) this.#early.set(letter.number, letter);
    for (let next = this.#early.get(before); next; next = this.#early.get(this.letters.length)) {
      this.#early.delete(next.number);
      this.letters.push(structuredClone(next));
      this.#post(next);
    }
    return [...this.#replies].filter(([number]) => number === letter.number || number >= before);
  }

  #post({ number, kind, to, body, options }: Letter): void {
    if (kind === 'request') {
      const reply = async (): Promise<Reply> => {
        const output = await this.mail.request(to, body, options);
        checkJson(output, `The answer of "${to}"`, this.maxBytes);
        return { output };
      };
      this.#replies.set(
        number,
        reply().catch((error) => ({ error: carryError(error) })),
      );
      return;
    }
    try {
      this.mail.send(to, body, options);
    } catch (error) {
      this.refusal ??= { error };
    }
  }
}

/** Posts the letters of a recorded call, so that the other agents do what they did. */
export async function repost(letters: readonly Letter[], mail: Mail): Promise<void> {
  for (const { kind, to, body, options } of letters) {
    if (kind === 'send') mail.send(to, body, options);
    // The agent has dealt with this error, or the recorded call would have failed.
    else await mail.request(to, body, options).catch(() => {});
  }
}
