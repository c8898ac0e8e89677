// Writes the summary of a conversation's dropped turns, once for a run, and hands it to the run's `messages`.
import { ModelError } from '../../errors/errors.js';
import { newCall } from '../../model/call.js';
import { callModel } from '../../model/chain.js';
import type { Model } from '../../model/model.js';
import type { ModelSettings } from '../../model/settings.js';
import { joined, said, type Worded, withWording } from '../../model/wording.js';
import { summaryInstructions, toSummarize, transcriptOf } from '../../prompts/context.js';
import { callMember } from '../../scope/member.js';
import { markDegraded } from '../../scope/run-state.js';
import { currentScope, type RunState, type Scope } from '../../scope/scope.js';
import { shared } from '../../scope/shared.js';
import { throwIfAborted, unlessAborted } from '../../scope/signals.js';
import { decide } from '../../telemetry/decision.js';
import { ATTR } from '../../telemetry/names.js';
import { entryOf } from '../../values/collections.js';
import type { Message } from '../../values/message.js';
import { withoutTools } from '../tool-choice.js';
import type { ContextOptions } from './options.js';
import { NOTE_TOKENS, type Scale } from './scale.js';
import { conversationOf, summaryMessage, type Turn } from './turns.js';

/** Shares of the limit: for a summary as it is asked for, for the turns that one call condenses, and for a summary beside those. */
export const SUMMARY_SHARE = 0.2;
const PIECE_SHARE = 0.5;
const CARRIED_SHARE = 0.4;
/** By the scale, which errs high, and with room for a model that counts badly. */
const TOKENS_PER_WORD = 3;
const NAME = 'summarizer';

/** The `ask` whose request is being fitted. */
export interface Asker {
  readonly scope: Scope;
  readonly model: Model;
  readonly settings: ModelSettings;
  readonly context: ContextOptions;
  readonly scale: Scale;
}

interface Summary {
  readonly writing: Promise<string>;
  readonly history: Scope['history'];
  text?: string;
}

/** For each run, by the first message of the last turn that they cover, or by the text that they shorten. */
const summaries = shared('summaries', () => new WeakMap<RunState, Map<Message | string | undefined, Summary>>());

/** `texts` in pieces that each fit into one request. */
function piecesOf(texts: readonly string[], { scale, context }: Asker): string[] {
  const tokens = context.maxTokens * PIECE_SHARE;
  const pieces: string[][] = [];
  let room = 0;
  for (let rest of texts) {
    while (rest) {
      const line = scale.clip(rest, tokens);
      rest = line === rest ? '' : rest.slice(Math.max(1, line.length - 1));
      if (scale.text(line) > room) {
        pieces.push([]);
        room = tokens;
      }
      room -= scale.text(line);
      pieces.at(-1)?.push(line);
    }
  }
  return pieces.map((lines) => lines.join('\n'));
}

async function replyTo(prompt: Worded, asker: Asker, tokens: number | undefined): Promise<unknown> {
  const { model, settings, context } = asker;
  const instructions = summaryInstructions(Math.ceil((tokens ?? context.maxTokens * SUMMARY_SHARE) / TOKENS_PER_WORD));
  if (typeof context.summarize !== 'boolean' && context.summarize) {
    // A member has its own instructions, and hears of a length only once it has been too long.
    return callMember(context.summarize, said(tokens ? joined([instructions, prompt], '\n\n') : prompt));
  }
  const messages = [
    withWording({ role: 'system', content: instructions.text }, [instructions]),
    withWording({ role: 'user', content: prompt.text }, [prompt]),
  ];
  const role = {
    agent: NAME,
    name: NAME,
    input: undefined,
    instructions: instructions.text,
    settings,
    tools: undefined,
  };
  // The asker's limit on output is for its own answers.
  const own = { ...withoutTools(settings), maxTokens: undefined };
  const { text, finishReason } = await callModel(newCall({ ...currentScope(), role }, model, own, { messages }));
  if (finishReason === 'length') noteCut(asker);
  return finishReason === 'stop' || finishReason === 'length' ? text : undefined;
}

async function condense(prompt: Worded, asker: Asker, tokens?: number): Promise<string> {
  const text = await replyTo(prompt, asker, tokens);
  if (typeof text === 'string' && text.trim()) return text.trim();
  throw new ModelError(
    'INVALID_REPLY',
    'The summary for `context` has no text. Give context.summarize a member that writes one.',
  );
}

/** It hangs from the run's own path, so that a replay finds it whichever member needs it first. */
function scopeApart(scope: Scope): Scope {
  let { step } = scope;
  while (step && !step.isRun) step = step.parent;
  const path = step?.around?.path ?? scope.path;
  return { ...scope, path, role: undefined, brief: undefined, history: undefined, goal: false, inputs: [], voice: '' };
}

/** What is lost here may have been the one fact that the answer needed. */
function noteCut({ scope }: Asker): void {
  scope.step?.span?.set({ [ATTR.summaryCut]: true });
  markDegraded(scope);
}

/** Asks for `summary` again in about `tokens`, where it weighs more than `room`. */
async function shortened(summary: string, room: number, tokens: number, asker: Asker): Promise<string> {
  if (asker.scale.text(summary) <= room) return summary;
  const pieces = piecesOf([summary], asker);
  const texts: string[] = [];
  for (const piece of pieces) texts.push(await condense(toSummarize(undefined, piece), asker, tokens / pieces.length));
  return texts.join('\n');
}

function cutTo(summary: string, room: number, asker: Asker): string {
  if (asker.scale.text(summary) <= room) return summary;
  noteCut(asker);
  return room > NOTE_TOKENS ? asker.scale.cut(summary, room).text : '';
}

async function inSpan(choice: string, { scope }: Asker, writing: () => Promise<string>): Promise<string> {
  return (await decide(scopeApart(scope), 'summary', async () => ({ choice, by: 'model', reason: await writing() })))
    .reason;
}

/** It goes by the limit alone, and not by one member's room, since they all share it. */
function write(earlier: string | undefined, dropped: readonly Turn[], asker: Asker): Promise<string> {
  const { maxTokens } = asker.context;
  const room = Math.floor(maxTokens * CARRIED_SHARE);
  const fitted = (text: string): Promise<string> => shortened(text, room, maxTokens * SUMMARY_SHARE, asker);
  return inSpan(`${dropped.length} turns`, asker, async () => {
    let summary = earlier && (await fitted(earlier));
    for (const piece of piecesOf(dropped.flat().map(transcriptOf), asker)) {
      summary = await fitted(await condense(toSummarize(summary && cutTo(summary, room, asker), piece), asker));
    }
    return summary ?? '';
  });
}

/** What `make` gives. Members that need the same share it. */
async function once(key: Message | string | undefined, { scope }: Asker, make: () => Promise<string>): Promise<string> {
  const { run, history, signal } = scope;
  const ofRun = entryOf(summaries, run as RunState, () => new Map());
  // What has stopped another member, such as its own timeout, need not stop this one.
  for (let other = ofRun.get(key); other; other = ofRun.get(key)) {
    const text = await unlessAborted(other.writing, signal).catch(() => throwIfAborted(signal));
    if (text !== undefined) return text;
  }
  const forget = (error: unknown): never => {
    ofRun.delete(key);
    throw error;
  };
  const summary: Summary = { history, writing: make().catch(forget) };
  ofRun.set(key, summary);
  summary.text = await summary.writing;
  return summary.text;
}

/** The summary of `dropped`, and of the `earlier` one. */
export const summaryFor = (earlier: string | undefined, dropped: readonly Turn[], asker: Asker): Promise<string> =>
  once(dropped.at(-1)?.[0], asker, () => write(earlier, dropped, asker));

/** `summary` for a request that has `room` for it: whole, else written shorter, else cut. */
export async function summaryWithin(summary: string, room: number, asker: Asker): Promise<string> {
  const { scale, context } = asker;
  if (!context.summarize || room <= NOTE_TOKENS || scale.text(summary) <= room) return cutTo(summary, room, asker);
  const tokens = Math.min(room, Math.floor(context.maxTokens * SUMMARY_SHARE));
  const shorten = (): Promise<string> => inSpan('shorter', asker, () => shortened(summary, room, tokens, asker));
  return cutTo(await once(`${tokens} ${summary}`, asker, shorten), room, asker);
}

/** What a run's `messages` begin with: the widest summary that it has made of `history`, if any. */
export function summaryOf(run: RunState, history: Scope['history']): Message[] {
  const made = [...(summaries.get(run) ?? [])].flatMap(([key, { text, history: own }]) => {
    // A resumed run has its history from its recording.
    const { turns } = conversationOf(history ?? own ?? []);
    const last = turns.findLastIndex(([first]) => first === key);
    return text === undefined || last < 0 ? [] : [{ text, keeps: turns.length - last - 1 }];
  });
  const [widest] = made.sort((a, b) => a.keeps - b.keeps);
  return widest ? [summaryMessage(widest.text, widest.keeps)] : [];
}
