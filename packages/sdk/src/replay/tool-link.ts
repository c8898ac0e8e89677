// The link that runs a tool after its approval, with its idempotency key, and not if its effect stands already.

import { messageOf } from '../errors/message.js';
import type { NextTool, ToolCall } from '../model/call.js';
import { effectBegins } from '../model/effects.js';
import type { OwnCall } from '../model/tool.js';
import { reportFault } from '../scope/faults.js';
import { markSideEffect } from '../scope/retry.js';
import { throwIfAborted } from '../scope/signals.js';
import { mayHaveEffect } from '../scope/trial.js';
import { ATTR } from '../telemetry/names.js';
import { canonical, digest, parseJson } from '../values/json.js';
import { toText } from '../values/text.js';
import { afterAbandoned } from './abandoned.js';
import { admitApart } from './apart.js';
import { untilApproved } from './approval.js';
import { type Claim, claimEffect, idempotencyKey } from './effects.js';
import { type Fork, hasAgentIn, namesOf } from './fork.js';
import { checkHasTenant } from './fork-link.js';
import { journalOf } from './journal.js';
import { Place } from './recorded.js';
import { recorderOf } from './recorder.js';
import { effectsSeen, Rechecked, Repeatable } from './reworks.js';
import { decode, type Encoded, encode } from './values.js';

interface SavedResult extends Encoded {
  /** What the model was told where the value does not give it again or, with nothing `lost`, why it was told nothing. */
  readonly text?: string;
}

/** The result of an effect that a trial leaves out. */
const STAND_IN = undefined;

/** How many effects the run had had when a reply's first call began. Its calls know nothing of each other. */
const seenByTurn = new WeakMap<object, number>();

/** As the model wrote them, since a schema's defaults may differ from run to run, unless a link has changed them. */
function requestOf({ args, written }: ToolCall): unknown {
  return args === written.args ? (parseJson(written.text) ?? written.text) : encode(args).value;
}

function save(result: unknown): SavedResult {
  try {
    const text = toText(result);
    const encoded = encode(result);
    return encoded.lost ? { ...encoded, text } : encoded;
  } catch (error) {
    return { ...encode(undefined), text: messageOf(error) };
  }
}

function restore({ value, lost, text }: SavedResult, { name, notes }: ToolCall): unknown {
  const result = decode(value);
  const warn = (): void => {
    const message =
      `A check read the recorded result of "${name}", of which a recording holds only the data (${lost?.join(', ')}). ` +
      'Return plain data from the tool.';
    reportFault(new Error(message), `replaying ${name}`);
  };
  if (text !== undefined) notes.shown = { result, text, isData: lost !== undefined, onRead: lost && warn };
  return result;
}

/** Takes the call off the recording where a fork must make it. Gives the result that the change has for it, if any. */
export function changeOfFork(
  { tool, span }: ToolCall | OwnCall,
  place: Place,
  fork: Fork,
): { isPassedOver: boolean; replaced?: { result: unknown } } {
  const isAimedAt = fork.aimAtTool(place.asked, tool) !== undefined;
  const { recorded } = place;
  // Answered as a whole, it would hide a change to the agent inside.
  const hidesAgent = recorded && hasAgentIn(recorded, fork.recording);
  const isPassedOver = isAimedAt || Boolean(hidesAgent && tool.readOnly);
  if (isPassedOver) place.passOver();
  else if (hidesAgent) fork.unseen.add(tool.name);
  fork.hasLeft ||= isAimedAt;
  if (!isAimedAt || fork.change.output === undefined) return { isPassedOver };
  span.set({ [ATTR.source]: 'fork' });
  return { isPassedOver, replaced: { result: fork.change.output } };
}

async function runClaimed(
  call: ToolCall,
  next: NextTool,
  claim: Claim,
  asked: { hash: string; request: unknown },
): Promise<unknown> {
  const { tool, args, scope, span, turn } = call;
  const recorder = recorderOf(scope);
  const fork = recorder?.player?.fork;
  const isLeftOut = !tool.readOnly && !mayHaveEffect(scope, tool.name);
  const repeatable = tool.readOnly ? undefined : new Repeatable(scope, claim.path, tool);
  const id = idempotencyKey(scope, claim, repeatable?.moved);
  const effect = tool.readOnly || isLeftOut ? undefined : { id, idempotent: tool.idempotent };
  // A live agent may look up what the recorded one did not.
  const mayRun = tool.readOnly ? namesOf(call) : fork ? true : [];
  // Taken before the approval, whose timing varies.
  const place = recorder && new Place(recorder, { kind: 'tool', scope, ...asked, names: [tool.name], mayRun, effect });
  const rechecked = tool.readOnly ? undefined : new Rechecked(turn, `${tool.name} ${asked.hash}`);
  const checked = rechecked?.earlier;
  const earlier = place?.recorded ? undefined : (checked ?? repeatable?.takeEarlier(seenByTurn.get(turn) as number));
  if (earlier) {
    span.set({ [ATTR.source]: 'rework' });
    // To a retry and to a failed check it is an effect of this round, or they would have it again.
    markSideEffect(scope);
    if (!checked) rechecked?.ran(earlier.result);
    return earlier.result;
  }

  if (isLeftOut) span.set({ [ATTR.source]: 'trial' });
  // A fork keeps to a recorded refusal.
  if (!isLeftOut || fork) await untilApproved(tool, args, scope);
  const replaced = fork && place && changeOfFork(call, place, fork).replaced;
  if (isLeftOut) fork?.wouldRun.push({ name: tool.name, args, recorded: place?.recorded !== undefined });
  throwIfAborted(scope.signal);
  // Also where the result is recorded, so that a resumed body is not run again either.
  if (!tool.readOnly) markSideEffect(scope);
  if (effect) effectBegins({ name: tool.name, use: scope.toolUse }, scope);
  const perform = async (): Promise<unknown> => {
    if (replaced) return replaced.result;
    if (isLeftOut) return STAND_IN;
    checkHasTenant(scope);
    const given = tool.readOnly ? undefined : await admitApart(call);
    return given ? given.result : next({ ...call, scope: { ...scope, path: claim.path }, idempotencyKey: () => id });
  };
  const performer = { span, perform, save, settle: (given: unknown) => given };
  const result = await (place?.fill({ ...performer, restore: (saved) => restore(saved as SavedResult, call) }) ??
    perform());
  repeatable?.ran({ name: tool.name, args, result });
  rechecked?.ran(result);
  return result;
}

export async function recordedToolCall(call: ToolCall, next: NextTool): Promise<unknown> {
  const { tool, scope, turn } = call;
  const recorder = recorderOf(scope);
  if (!seenByTurn.has(turn)) {
    seenByTurn.set(turn, effectsSeen(scope));
    for (const { name, readOnly } of turn.tools) if (readOnly) recorder?.guard?.harmless.add(name);
  }
  const request = requestOf(call);
  // A run that is not recorded hashes nothing, unless a tool that only reads asks for its key.
  if (tool.readOnly && !tool.approval && !recorder) {
    let key: string | undefined;
    const keyIfRead = (): string => {
      key ??= idempotencyKey(scope, claimEffect(journalOf(scope), scope.path, digest(canonical(request))));
      return key;
    };
    return next({ ...call, idempotencyKey: keyIfRead });
  }

  const hash = digest(canonical(request));
  // Claimed after the wait, so that it gets the key of an abandoned call that fails.
  const work = async (): Promise<unknown> => {
    const claim = claimEffect(journalOf(scope), scope.path, hash);
    try {
      return await runClaimed(call, next, claim, { hash, request });
    } catch (error) {
      claim.release();
      throw error;
    }
  };
  return tool.readOnly ? work() : afterAbandoned(scope, work);
}
