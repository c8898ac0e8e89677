// Which servers have seen the inputs of the topologies around. Spancast adds an input to a prompt, as the goal or as a
// reviewer's task, only where that shows a model nothing that the user's code has kept from it.
import type { Message } from '../values/message.js';

/** A longer input is a document. As a goal it would be sent again with each of its parts. */
const MAX_GOAL_LENGTH = 4000;

/** Why an input was not taken for the goal, or was left out of a prompt. */
export type Withheld = 'not_text' | 'document' | 'not_sent';

/** One topology's input, as one line of work knows it. Work that may run beside other work has a `branch`. */
export interface WatchedInput {
  /** The same function in every branch. Undefined for what cannot be written as text. */
  readonly text: () => string | undefined;
  readonly isGoal: boolean;
  /** Whether the member at work was itself handed the text. */
  readonly held: boolean;
  /** The base URLs that earlier steps have sent it to. */
  sentTo: readonly string[];
}

export type Inputs = readonly WatchedInput[];

export function whyNoGoal(input: unknown): Withheld | undefined {
  if (typeof input !== 'string') return 'not_text';
  return input.length > MAX_GOAL_LENGTH ? 'document' : undefined;
}

export const inferredGoal = (inputs: Inputs): WatchedInput | undefined => inputs.find(({ isGoal }) => isGoal);

/** A copy for work that begins now. It never learns what work beside it sends, so no prompt depends on timing. */
export function branch(inputs: Inputs): Inputs {
  return inputs.map((input) => ({ ...input }));
}

/** A `branch` for a member that is handed `value`. */
export function branchFor(inputs: Inputs, value: unknown): Inputs {
  const holds = ({ isGoal, text }: WatchedInput): boolean =>
    isGoal && typeof value === 'string' && value.includes(text() as string);
  return inputs.map((input) => ({ ...input, held: holds(input) }));
}

export function addServers(input: WatchedInput, servers: readonly string[]): void {
  input.sentTo = [...new Set([...input.sentTo, ...servers])];
}

/** Tells `inputs` what a branch that has finished knows. */
export function join(inputs: Inputs, finished: Inputs): void {
  for (const [index, input] of inputs.entries()) {
    const other = finished[index];
    if (other?.text === input.text && other.sentTo !== input.sentTo) addServers(input, other.sentTo);
  }
}

/** Whether `text` stands in `messages`, as it is or inside JSON. */
export function mentions(messages: readonly Message[], text: string): boolean {
  // The length comes first: each item of a long list would otherwise pay for the whole list.
  const isIn = (part: unknown): boolean =>
    typeof part === 'string' &&
    part.length >= text.length &&
    (part.includes(text) || part.includes(JSON.stringify(text).slice(1, -1)));
  return messages.some(({ content }) => {
    const parts = Array.isArray(content) ? content.map((part) => (part?.type === 'text' ? part.text : '')) : [content];
    return parts.some(isIn);
  });
}

export function noteSent(inputs: Inputs, server: string, messages: readonly Message[]): void {
  for (const input of inputs) {
    const text = input.sentTo.includes(server) ? undefined : input.text();
    if (text && mentions(messages, text)) addServers(input, [server]);
  }
}

export function wasSent(inputs: Inputs, text: string, server: string): boolean {
  return inputs.some((input) => input.sentTo.includes(server) && input.text() === text);
}
