import { Injectable } from '@nestjs/common';
import type { Message } from 'spancast';
import type { Account } from './accounts';

/** The messages of a conversation that the agents see. */
const WINDOW = 20;

/** Stands in for the table of messages. */
@Injectable()
export class Conversations {
  readonly #messages = new Map<string, Message[]>();

  history(account: Account, id: string): Message[] {
    return this.#stored(account, id).slice(-WINDOW);
  }

  append(account: Account, id: string, messages: readonly Message[]): void {
    this.#stored(account, id).push(...messages);
  }

  #stored({ tenant, user }: Account, id: string): Message[] {
    const key = JSON.stringify([tenant, user, id]);
    const stored = this.#messages.get(key) ?? [];
    this.#messages.set(key, stored);
    return stored;
  }
}
