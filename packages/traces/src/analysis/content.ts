// What users and models wrote, where it was recorded. Any of it may be absent, or cut short by a backend.

import { ATTR, CONTENT, isContent, isFields, listOf, parseJson } from '../../../sdk/src/internal.js';
import type { Run } from './run.js';
import { type Step, textAt } from './step.js';

export interface Passage {
  /** What the text is: a chat role, or a word such as `task` or `result`. */
  readonly label: string;
  readonly text: string;
}

const asText = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

function partText(part: Record<string, unknown>): string {
  if (part.type === 'tool_call') return `calls ${asText(part.name)}(${asText(part.arguments)})`;
  return asText(part.content ?? part.text ?? part.response ?? part.result ?? `[${asText(part.type)}]`);
}

function partsText(parts: unknown): string {
  return Array.isArray(parts) ? listOf(parts).map(partText).join('\n') : asText(parts);
}

function messagesAt(step: Step, key: string, label: string): Passage[] {
  const text = textAt(step, key);
  if (text === undefined) return [];
  const messages = parseJson(text);
  if (!Array.isArray(messages) || !messages.every(isFields)) return [{ label, text }];
  // Instructions are bare parts.
  if (!messages.some((message) => 'role' in message)) return [{ label, text: partsText(messages) }];
  return messages.map((message) => ({
    label: typeof message.role === 'string' ? message.role : label,
    text: partsText(message.parts ?? message.content),
  }));
}

const joined = (passages: readonly Passage[]): string | undefined =>
  passages.length > 0 ? passages.map(({ text }) => text).join('\n') : undefined;

export const instructionsOf = (step: Step): string | undefined =>
  joined(messagesAt(step, CONTENT.systemInstructions, 'system'));

/** With what the client added for the output's schema. */
function sentInstructionsOf(step: Step): string | undefined {
  const parts = [instructionsOf(step), textAt(step, CONTENT.schemaInstruction)].filter((part) => part !== undefined);
  return parts.length > 0 ? parts.join('\n\n') : undefined;
}

const promptOf = (step: Step): string | undefined => joined(messagesAt(step, CONTENT.inputMessages, 'user'));

/** What a step was given. */
export function inputOf(step: Step): string | undefined {
  if (step.kind === 'llm') return promptOf(step);
  return textAt(step, step.kind === 'tool' ? CONTENT.toolArguments : CONTENT.input);
}

/** What a step gave. */
export function outputOf(step: Step): string | undefined {
  if (step.kind === 'llm') return joined(messagesAt(step, CONTENT.outputMessages, 'reply'));
  return textAt(step, step.kind === 'tool' ? CONTENT.toolResult : CONTENT.output);
}

/** Why a step failed, as fully as was recorded. */
export function errorOf(step: Step): string | undefined {
  if (step.status !== 'failed') return undefined;
  return textAt(step, CONTENT.errorDetail) ?? step.span.status.message ?? textAt(step, ATTR.errorType) ?? 'failed';
}

function passagesOf(step: Step): [string, string | undefined][] {
  const comment = textAt(step, CONTENT.comment);
  switch (step.kind) {
    case 'llm':
      return [
        ['system', sentInstructionsOf(step)],
        ...messagesAt(step, CONTENT.inputMessages, 'user').map(({ label, text }): [string, string] => [label, text]),
        ['reply', outputOf(step)],
      ];
    case 'tool':
      return [
        ['arguments', inputOf(step)],
        ['result', outputOf(step)],
      ];
    case 'review':
      return [
        ['task', textAt(step, CONTENT.task)],
        ['judged', inputOf(step)],
        ['comment', comment],
      ];
    case 'decision':
      return [
        ['reason', comment],
        ['disputed', textAt(step, CONTENT.unresolvedPoints)],
      ];
    default: {
      const goal = textAt(step, CONTENT.goal);
      return [
        ['goal', goal === inputOf(step) ? undefined : goal],
        ['task', textAt(step, CONTENT.task)],
        ['input', inputOf(step)],
        ['feedback', comment],
        ['output', outputOf(step)],
      ];
    }
  }
}

/** All the text of a step, in the order in which it was written. */
export function exchangeOf(step: Step): Passage[] {
  return [...passagesOf(step), ['error', errorOf(step)] as const].flatMap(([label, text]) =>
    text === undefined ? [] : [{ label, text }],
  );
}

export function goalOf({ steps }: Run): string | undefined {
  const stating = steps.find((step) => step.span.attributes[CONTENT.goal] !== undefined);
  return stating && textAt(stating, CONTENT.goal);
}

export const hasContent = ({ steps }: Run): boolean =>
  steps.some(({ span }) => Object.keys(span.attributes).some(isContent));

export const noContentIn = ({ summary }: Run): string =>
  summary.sampled === false
    ? 'This trace has no prompts or replies, since it was not sampled.'
    : "This trace has no prompts or replies. They stay in the local store unless telemetry has content: 'all'.";
