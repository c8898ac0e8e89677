import { ConfigError } from '../errors/errors.js';
import { expectNumber, MAX_DELAY_MS } from '../errors/expect.js';
import type { Members } from '../scope/member.js';
import { defineTopology, type Topology, type TopologyOptions } from '../team/define.js';
import { memberList } from '../team/members.js';
import type { Envelope, Mail } from './network-mail.js';
import { Post } from './network-post.js';
import { listed } from './parts.js';

// Method syntax, so that a handler may say which bodies it gets.
type Handler = { handle(message: Envelope, mail: Mail): unknown }['handle'];

/** Handles one message at a time, in order of arrival: `(message, mail) => answer`. */
export type NetworkAgent = Handler | { run: Handler };

export interface NetworkOptions<Agents, Start, Input, Output> extends TopologyOptions<Input, Output> {
  agents: Agents;
  /**
   * Gets the input, as the body of a `task`. The network's output is the last thing other than `undefined` that it
   * returns, answers to requests aside.
   */
  start: Start;
  /** Messages in all, the first included. One more stops the network. Default 50. */
  maxMessages?: number;
  /** Messages that may wait for one agent. One more throws to its sender. Default 100. */
  maxMailbox?: number;
  /**
   * How long a request waits. Then its handler is aborted and it is sent once more, with the same `id`. That is a
   * rework, also for the agents that the handler writes to, so it repeats no effect. A second timeout throws
   * `TimeoutError`. Default 120,000.
   */
  requestTimeoutMs?: number;
}

type HandlerOf<Agent> = Agent extends { run: infer Run } ? Run : Agent;
type BodyOf<Agent> = HandlerOf<Agent> extends (message: Envelope<infer Body>, mail: Mail) => unknown ? Body : unknown;
type AnswerOf<Agent> = HandlerOf<Agent> extends (...args: never) => infer Answer ? Awaited<Answer> : never;

/**
 * Agents write to each other's mailboxes, until all are empty. A circle of requests is found the moment it forms.
 *
 * Its reasons are `max_messages`, `mailbox_full` and `deadlock`. The order in which two senders reach one mailbox
 * depends on timing, so an agent that keeps state between messages may not replay.
 *
 * ```ts
 * import { ask, network, role } from 'spancast';
 *
 * const research = role('You find facts.', (topic: string) => ask(topic));
 * const write = role('You write short articles.', (notes: object) => ask(notes));
 * await network({
 *   agents: {
 *     writer: async ({ body }, mail) => write({ topic: body, facts: await mail.request('researcher', body) }),
 *     researcher: ({ body }) => research(String(body)),
 *   },
 *   start: 'writer',
 * })('Tides');
 * ```
 */
export function network<Agents extends Readonly<Record<string, NetworkAgent>>, Start extends keyof Agents & string>(
  options: NetworkOptions<Agents, Start, BodyOf<Agents[Start]>, NoInfer<AnswerOf<Agents[Start]>>>,
): Topology<BodyOf<Agents[Start]>, AnswerOf<Agents[Start]>>;
export function network(
  options: NetworkOptions<Readonly<Record<string, NetworkAgent>>, string, unknown, unknown>,
): Topology<unknown, unknown> {
  const { agents, start, maxMessages = 50, maxMailbox = 100, requestTimeoutMs = 120_000, ...shared } = { ...options };
  const handlers = new Map<string, Handler>();
  for (const { name, member } of memberList(agents as Members, 'network(): agents')) {
    handlers.set(name, (typeof member === 'function' ? member : member.run.bind(member)) as Handler);
  }
  if (!handlers.has(start)) {
    const known = listed([...handlers.keys()]);
    throw new ConfigError(
      'UNKNOWN_MEMBER',
      `network(): start is "${start}", which is no agent. Choose from: ${known}.`,
    );
  }
  expectNumber('network()', 'maxMessages', maxMessages, { min: 1, whole: true });
  expectNumber('network()', 'maxMailbox', maxMailbox, { min: 1, whole: true });
  expectNumber('network()', 'requestTimeoutMs', requestTimeoutMs, { min: 1, max: MAX_DELAY_MS });
  const rules = { handlers, start, maxMessages, maxMailbox, requestTimeoutMs };

  return defineTopology(
    'network',
    async (body: unknown, team) => {
      const post = new Post(team, rules);
      team.setBest(() => post.answer);
      await post.run({ id: 'm1', type: 'task', from: team.name, to: start, taskId: 't1', turn: 1, body });
      return post.answer;
    },
    shared,
    ['agents', 'start', 'maxMessages', 'maxMailbox', 'requestTimeoutMs'],
  );
}
