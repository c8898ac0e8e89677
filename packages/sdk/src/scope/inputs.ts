// Which servers have seen the inputs of the topologies around. Spancast adds an input to a prompt, as the goal or as a
// reviewer's task, only where that shows a model nothing that the user's code has kept from it.
import { isParts } from '../values/attachments.js';
import type { Message } from '../values/message.js';
import { toText } from '../values/text.js';

/** A longer input is a document. As a goal it would be sent again with each of its parts. */
const MAX_GOAL_LENGTH = 4000;

/** Why an input was not taken for the goal, or was left out of a prompt. */
export type Withheld = 'not_text' | 'document' | 'not_sent';

/** One topology's input, as one line of work knows it. Work that may run beside other work has a `branch`. */
export interface WatchedInput {
  /** The same function in every branch. Undefined for what cannot be written as text. */
  readonly text: () => string | undefined;
  /** The input itself, for its attachments. Work in another process has only the text. */
  readonly value?: unknown;
  readonly isGoal: boolean;
  /** Whether the member at work was itself handed the text. */
  readonly held: boolean;
  /** The base URLs that earlier steps have sent it to. */
  sentTo: readonly string[];
}

export type Inputs = readonly WatchedInput[];

const isText = (value: unknown): boolean => typeof value === 'string' || isParts(value);

export function whyNoGoal(input: unknown): Withheld | undefined {
  if (!isText(input)) return 'not_text';
  return toText(input).length > MAX_GOAL_LENGTH ? 'document' : undefined;
}

export const inferredGoal = (inputs: Inputs): WatchedInput | undefined => inputs.find(({ isGoal }) => isGoal);

/** A copy for work that begins now. It never learns what work beside it sends, so no prompt depends on timing. */
export function branch(inputs: Inputs): Inputs {
  return inputs.map((input) => ({ ...input }));
}

export const withoutFiles = (inputs: Inputs): Inputs => inputs.map((input) => ({ ...input, value: undefined }));

/** A `branch` for a member that is handed `value`. */
export function branchFor(inputs: Inputs, value: unknown): Inputs {
  const holds = ({ isGoal, text }: WatchedInput): boolean =>
    isGoal && isText(value) && toText(value).includes(text() as string);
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
  return messages.some(({ content }) => isIn(Array.isArray(content) ? toText(content) : content));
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
