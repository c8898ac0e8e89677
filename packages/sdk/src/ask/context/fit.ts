// Decides what a request keeps of a conversation. It depends on the messages alone, so every process cuts alike.
import { detailOf, ModelError } from '../../errors/errors.js';
import { memory } from '../../model/feature.js';
import type { ModelRequest } from '../../model/model.js';
import { ATTR } from '../../telemetry/names.js';
import type { Message } from '../../values/message.js';
import { Scale, sum } from './scale.js';
import { type Asker, SUMMARY_SHARE, summaryFor, summaryWithin } from './summary.js';
import { conversationOf, messagesOf, storedSummary, type Turn } from './turns.js';

/** The share of the limit that earlier turns keep after a cut: the first that leaves room to grow. */
const KEPT_SHARES = [0.4, 0.2, 0];
const FULL_SHARE = 0.8;
const RESULTS_SHARE = 0.5;
/** For a chat template, and for the words around the tools and a summary. */
const ALLOWANCE = { request: 16, tools: 100, summary: 48 };

/** Makes a request's messages fit. It serves for a fallback's too, which differ only in their briefing. */
export type Fit = (messages: readonly Message[]) => readonly Message[];

/** With no limit, a stored summary still stands for its turns. */
export const unlimited: Fit = (messages) =>
  messages.some(storedSummary) ? messagesOf(conversationOf(messages)) : messages;

/** The first turn to keep when turn `at` does not fit. The shares are few, so that a team's members mostly cut alike. */
function cutBefore(at: number, from: number, weights: readonly number[], fixed: number, limit: number): number {
  for (const share of KEPT_SHARES) {
    let [start, kept] = [at, 0];
    while (start > from && kept + (weights[start - 1] as number) <= share * limit) kept += weights[--start] as number;
    if (fixed + kept <= FULL_SHARE * limit && fixed + kept + (weights[at] as number) <= limit) return start;
  }
  return at;
}

/** Where no summary notes the last cut, it is found again by making each cut that the conversation has had. */
function startOf(weights: readonly number[], fixed: number, limit: number): number {
  let [start, kept] = [0, 0];
  for (const [at, weight] of weights.entries()) {
    kept += weight;
    if (fixed + kept <= limit) continue;
    start = cutBefore(at, start, weights, fixed, limit);
    kept = sum(weights.slice(start, at + 1));
  }
  return start;
}

function shapesWeight({ tools = [], output }: ModelRequest, scale: Scale): number {
  const shapes = tools.map(({ name, description, input }) =>
    JSON.stringify({ name, description, parameters: input.strict ?? input.schema }),
  );
  const texts = [...shapes, ...(output ? [output.instruction(true)] : [])];
  return ALLOWANCE.request + (tools.length > 0 ? ALLOWANCE.tools : 0) + sum(texts.map((text) => scale.text(text)));
}

export async function fitFor(request: ModelRequest, given: Omit<Asker, 'scale'>): Promise<Fit> {
  const { maxTokens: limit } = given.context;
  // A refused turn must cost only its guard, and what a guard does is no part of the run's messages.
  const summarize = !given.scope.inGuard && given.context.summarize;
  const { name } = given.model;
  const scale = await Scale.open(memory()?.modelName(given.scope, name) ?? name, limit);
  const { head, summary: stored, turns } = conversationOf(request.messages);
  const fixed = shapesWeight(request, scale) + scale.whole(head);
  const trimmed = (turn: Turn): Turn => {
    const said = scale.words(turn.filter(({ role }) => role !== 'tool'));
    return scale.withResultsCut(turn, Math.min(said + RESULTS_SHARE * limit, limit - fixed));
  };
  const whole = turns.map(trimmed);
  const needed = fixed + scale.words(whole.at(-1) ?? []);
  if (needed > limit) {
    throw new ModelError(
      'CONTEXT_TOO_LONG',
      `The instructions, tools and current turn of "${given.scope.role?.name}" alone are over context.maxTokens, which is ` +
        `${limit}. Raise it, or shorten them. Outside OpenAI's models the count errs high, unless configure() has countTokens.`,
    );
  }

  const weights = whole.map((turn) => scale.whole(turn));
  const withStored = fixed + (stored ? ALLOWANCE.summary + scale.text(stored) : 0);
  let start = 0;
  if (!summarize) start = startOf(weights, withStored, limit);
  else if (withStored + sum(weights) > limit && turns.length > 1) {
    start = cutBefore(turns.length - 1, 0, weights, fixed + ALLOWANCE.summary + SUMMARY_SHARE * limit, limit);
  }
  if (start > 0) given.scope.step?.span?.set({ [ATTR.droppedTurns]: start });
  const asker = { ...given, context: { ...given.context, summarize }, scale };
  const written = summarize && start > 0 ? await summaryFor(stored, whole.slice(0, start), asker) : stored;
  const room = limit - fixed - ALLOWANCE.summary - sum(whole.slice(start).map((turn) => scale.words(turn)));
  const summary = written && (await summaryWithin(written, room, asker));
  return (messages) => messagesOf({ head, summary, turns: conversationOf(messages).turns.slice(start).map(trimmed) });
}

/** A server's refusal of a long request, with the setting that prevents it. */
export function namingContext(error: unknown, limit: number | undefined): unknown {
  if (!(error instanceof ModelError) || error.code !== 'CONTEXT_TOO_LONG') return error;
  const fix = limit
    ? `Or lower context.maxTokens, which is ${limit}.`
    : 'For a long conversation or long tool results, set context: { maxTokens }.';
  const { code, summary, cause, status, providerCode, retryable } = error;
  const detail = detailOf(error);
  return new ModelError(code, `${summary} ${fix}`, { cause, detail, status, providerCode, retryable });
}
