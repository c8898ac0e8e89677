// Writes the summary of a conversation's dropped turns, once for a run, and hands it to the run's `messages`.
import { ModelError } from '../../errors/errors.js';
import { newCall } from '../../model/call.js';
import { callModel } from '../../model/chain.js';
import type { Model } from '../../model/model.js';
import type { ModelSettings } from '../../model/settings.js';
import { said, type Worded, withWording } from '../../model/wording.js';
import { summaryInstructions, toSummarize, transcriptOf } from '../../prompts/context.js';
import { callMember } from '../../scope/member.js';
import { currentScope, type RunState, type Scope } from '../../scope/scope.js';
import { shared } from '../../scope/shared.js';
import { throwIfAborted, unlessAborted } from '../../scope/signals.js';
import { decide } from '../../telemetry/decision.js';
import { entryOf } from '../../values/collections.js';
import type { Message } from '../../values/message.js';
import { withoutTools } from '../tool-choice.js';
import type { ContextOptions } from './options.js';
import type { Scale } from './scale.js';
import { conversationOf, summaryMessage, type Turn } from './turns.js';

/** Shares of the limit: for a summary, and for the turns that one call condenses. */
export const SUMMARY_SHARE = 0.2;
const PIECE_SHARE = 0.5;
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

/** For each run, by the first message of the last turn that they cover. */
const summaries = shared('summaries', () => new WeakMap<RunState, Map<Message | undefined, Summary>>());

/** The transcript of `turns`, in pieces that each fit into one request. */
function piecesOf(turns: readonly Turn[], scale: Scale, tokens: number): string[] {
  const pieces: string[][] = [];
  let room = 0;
  for (let rest of turns.flat().map(transcriptOf)) {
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

async function condense(prompt: Worded, { model, settings, context }: Asker): Promise<unknown> {
  if (typeof context.summarize !== 'boolean' && context.summarize) return callMember(context.summarize, said(prompt));
  const instructions = summaryInstructions(Math.floor((context.maxTokens * SUMMARY_SHARE) / TOKENS_PER_WORD));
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
  return finishReason === 'stop' || finishReason === 'length' ? text : undefined;
}

/** It hangs from the run's own path, so that a replay finds it whichever member needs it first. */
function scopeApart(scope: Scope): Scope {
  let { step } = scope;
  while (step && !step.isRun) step = step.parent;
  const path = step?.around?.path ?? scope.path;
  return { ...scope, path, role: undefined, brief: undefined, history: undefined, goal: false, inputs: [], voice: '' };
}

async function write(earlier: string | undefined, dropped: readonly Turn[], asker: Asker): Promise<string> {
  const { scope, scale, context } = asker;
  const { reason } = await decide(scopeApart(scope), 'summary', async () => {
    let summary = earlier;
    for (const piece of piecesOf(dropped, scale, context.maxTokens * PIECE_SHARE)) {
      const text = await condense(toSummarize(summary, piece), asker);
      if (typeof text !== 'string' || !text.trim()) {
        throw new ModelError(
          'INVALID_REPLY',
          'The summary for `context` has no text. Give context.summarize a member that writes one.',
        );
      }
      summary = scale.clip(text.trim(), Math.floor(context.maxTokens * SUMMARY_SHARE));
    }
    return { choice: `${dropped.length} turns`, by: 'model', reason: summary ?? '' };
  });
  return reason;
}

/** The summary of `dropped`, and of the `earlier` one. Members that need the same share it. */
export async function summaryFor(earlier: string | undefined, dropped: readonly Turn[], asker: Asker): Promise<string> {
  const { run, history, signal } = asker.scope;
  const ofRun = entryOf(summaries, run as RunState, () => new Map());
  const key = dropped.at(-1)?.[0];
  // What has stopped another member, such as its own timeout, need not stop this one.
  for (let other = ofRun.get(key); other; other = ofRun.get(key)) {
    const text = await unlessAborted(other.writing, signal).catch(() => throwIfAborted(signal));
    if (text !== undefined) return text;
  }
  const forget = (error: unknown): never => {
    ofRun.delete(key);
    throw error;
  };
  const summary: Summary = { history, writing: write(earlier, dropped, asker).catch(forget) };
  ofRun.set(key, summary);
  summary.text = await summary.writing;
  return summary.text;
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
