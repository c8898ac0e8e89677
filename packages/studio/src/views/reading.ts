// The texts of one step, as they are read and as a fork may change them.
import { ATTR, CONTENT, listOf, parseJson } from '../../../sdk/src/internal.js';
import {
  exchangeOf,
  inputOf,
  instructionsOf,
  isChat,
  movesOf,
  numberAt,
  outputOf,
  type Passage,
  type Row,
  type Step,
  textAt,
} from '../../../traces/src/internal.js';
import type { Editable, Section } from '../shapes.js';

const ANSWERS = ['reply', 'error'];

const section = (title: string, passages: readonly Passage[], folded?: true): Section<string>[] =>
  passages.length > 0 ? [{ title, passages: passages.map(({ label, text }) => [label, text]), folded }] : [];

function toolsOf(call: Step): Passage[] {
  const text = textAt(call, CONTENT.toolDefinitions);
  if (text === undefined) return [];
  const tools = parseJson(text);
  if (!Array.isArray(tools)) return [{ label: 'tools', text }];
  return listOf(tools).map(({ name, description, parameters }) => ({
    label: String(name),
    text: [description, JSON.stringify(parameters, null, 2)].filter(Boolean).join('\n\n'),
  }));
}

function requestOf(call: Step, title: string): Section<string>[] {
  const sent = exchangeOf(call).filter(({ label }) => !ANSWERS.includes(label));
  return [...section(title, sent), ...section('Tools offered', toolsOf(call), true)];
}

const callsOf = (step: Step): Step[] =>
  isChat(step) ? [step] : step.kind === 'agent' ? movesOf(step).filter(isChat) : [];

/**
 * What came of the step stands first, since a prompt may be long. An agent's input is not what its model was sent.
 * `question` and `answer` are the whole run's, for a root that has none of its own.
 */
export function sectionsOf({ step, message }: Row, question?: string, answer?: string): Section<string>[] {
  const own = exchangeOf(step);
  if (step.kind === 'llm') {
    const answers = own.filter(({ label }) => ANSWERS.includes(label));
    return [...section('', answers), ...requestOf(step, 'Prompt, as sent')];
  }
  const briefing = message ? exchangeOf(message).filter(({ label }) => !own.some((one) => one.label === label)) : [];
  const asked =
    step.kind === 'decision' ? inputOf(step) : own.some(({ text }) => text === question) ? undefined : question;
  const isAnswered = answer === undefined || own.some(({ text }) => text === answer);
  const calls = callsOf(step);
  const last = calls.at(-1);
  return [
    ...section('', [
      ...(asked === undefined ? [] : [{ label: 'asked', text: asked }]),
      ...briefing,
      ...own,
      ...(isAnswered ? [] : [{ label: 'answer', text: answer }]),
    ]),
    ...(last ? requestOf(last, calls.length > 1 ? `Last of ${calls.length} prompts, as sent` : 'Prompt, as sent') : []),
  ];
}

export function editableOf(step: Step): Editable<string> | undefined {
  if (step.kind === 'tool')
    return { name: textAt(step, ATTR.toolName), instructions: undefined, output: outputOf(step) ?? '' };
  const last = callsOf(step).at(-1);
  if (!last) return undefined;
  // A prompt's own system turn follows the role's instructions, and a fork keeps it.
  const instructions = instructionsOf(last)?.slice(0, numberAt(last, ATTR.instructionsLength)) ?? '';
  const { agent, role } = step.actor ?? {};
  return { name: role && agent !== role ? `${agent}.${role}` : role, instructions, output: outputOf(last) ?? '' };
}
